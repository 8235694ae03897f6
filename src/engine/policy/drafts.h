#pragma once

#include <vector>

#include "engine/policy/backoff.h"
#include "engine/policy/rooms.h"

namespace slicepack::engine {

// What a group still has to ask the planner for.
class Drafts {
 public:
  Drafts(const PolicyRooms& rooms, const Backoffs& backoffs) : rooms_(rooms), backoffs_(backoffs) {}

  // For every gang of the group, present or not, that lacks a reservation and needs one.
  [[nodiscard]] std::vector<Draft> of(const GangGroup& group) const;
  [[nodiscard]] Request request(const GangGroup& group, const std::vector<Draft>& drafts) const;

  // A started group gets room for pods that do not exist only through a member that is an anchor.
  [[nodiscard]] bool wants_room(const Gang& gang) const;
  [[nodiscard]] bool wants_room_for_more_gangs(const GangGroup& group) const;

 private:
  const PolicyRooms& rooms_;
  const Backoffs& backoffs_;
};

bool wants_only_slices(const Request& request);

// Whether a change on this host could matter to the request.
bool concerns(const Request& request, const Host& host);

}  // namespace slicepack::engine
