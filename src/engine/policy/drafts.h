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

 private:
  const PolicyRooms& rooms_;
  const Backoffs& backoffs_;
};

// Whether a change on this host could matter to the request.
bool concerns(const Request& request, const Host& host);

}  // namespace slicepack::engine
