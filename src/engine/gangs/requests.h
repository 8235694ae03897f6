#pragma once

#include <optional>
#include <vector>

#include "engine/cache/cache.h"
#include "engine/gangs/gang.h"
#include "placement/request.h"

// Turns gangs into requests for the planner: default strategies, stand-ins for members that do not
// exist yet, and the constraints that bound members impose.
namespace slicepack::engine {

// A request for one gang, and the pod that each of the request's members stands for.
struct Draft {
  struct Member {
    const PodRecord* pod = nullptr;  // Null for a stand-in.
    std::optional<int> rank;
  };

  GangRequest request;
  std::vector<Member> members;
  const Gang* gang = nullptr;  // Null for a gang of the set that does not exist yet.
  GangSpec spec;
};

// Whether the member selects another pool than the one that its gang has started in.
bool is_stale_follower(const Fleet& fleet, const Gang& gang, const PodRecord& member);

// A draft for the gang's unbound and missing members.
Draft draft_rest(const Cache& cache, const Gang& gang);
// A draft for a whole gang like this one, regardless of where this one runs.
Draft draft_like(const Cache& cache, const Gang& gang);
// A draft for a gang of a JobSet that has no pod yet.
Draft draft_from_template(const Cache& cache, const workload::Role& role);
// A draft for the gang's replacement, whose members will request as much, and mount the same
// claims.
Draft draft_successor(const Cache& cache, const Gang& gang);

// Whether one pod tells what the whole gang needs.
bool is_tpu_gang(const Gang& gang);
// What each member that is yet to come will request.
Resources stand_in_requests(const Gang& gang);
// Whether this bound member entitles its gang to room that the pod does not use itself. Anyone can
// write a nodeName and our annotations, so the member must be on a real node, and in a TPU gang it
// must use TPUs or be a leader that was scheduled.
bool is_anchor(const Fleet& fleet, const PodRecord& record);
bool is_anchored(const Fleet& fleet, const Gang& gang);
// Whether members to come will be pinned to hosts that are not known yet. A plan for them is a
// guess.
bool awaits_pins(const GangGroup& group);
// Whether the gang's pods would be recreated, and could then go elsewhere. Nothing would bring back
// a pod that has no controller, and a pinned pod would return to its host.
bool can_be_replaced(const Gang& gang);
// Whether the member may sit outside its gang's slice.
bool sits_outside(const PodRecord& record, const GangSpec& spec);

// The slice that a bound member keeps for its gang; null if there is none, or it no longer exists.
const Slice* slice_of(const Fleet& fleet, const PodRecord& record);

}  // namespace slicepack::engine
