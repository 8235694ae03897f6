#pragma once

#include "engine/state.h"

// Turns gangs into requests for the planner: default strategies, stand-ins for members that do not
// exist yet, and what bound members fix.
namespace slicepack::engine {

// Whom each member of a GangRequest stands for.
struct Sitter {
  PodRecord* pod = nullptr;  // Null for a stand-in.
  std::optional<int> rank;
};

struct Draft {
  GangRequest request;
  std::vector<Sitter> sitters;
  Gang* gang = nullptr;  // Null for a gang of the set that does not exist yet.
  Spec spec;
};

// For the gang's unbound and missing members.
Draft draft_rest(State& s, Gang& gang);
// For a whole gang like this one, wherever it is now.
Draft draft_like(State& s, const Gang& gang);
// For every gang of the unit, present or not, that lacks a berth and needs one.
std::vector<Draft> draft_unit(State& s, Unit& unit);

Request request_of(State& s, const Unit& unit, const std::vector<Draft>& drafts);

// Whether one pod tells what the whole gang needs.
bool is_tpu_gang(const Gang& gang);
// Whether the member may sit outside its gang's slice.
bool sits_outside(const PodRecord& record, const Spec& spec);

// The slice that a bound member keeps for its gang; null if none, or if it no longer exists.
const Slice* slice_of(const State& s, const PodRecord& record);

}  // namespace slicepack::engine
