#pragma once

#include <string>
#include <vector>

#include "engine/policy/backoff.h"
#include "engine/policy/holds.h"
#include "placement/victims.h"

namespace slicepack::engine {

// A feasible request that has no room now.
struct Shortfall {
  const GangGroup& group;
  const Request& request;
  const Owners& passed;  // The holds that do not bind it.
  // Whether it would start once it had room: it has the members that it needs, and no limit other
  // than room would stop it.
  bool could_start = false;
};

// Takes room from those that a waiter may displace, if that gives it all that it needs.
class Preemption {
 public:
  Preemption(const PolicyRooms& rooms, Holds& holds, const Backoffs& backoffs)
      : rooms_(rooms), holds_(holds), backoffs_(backoffs) {}

  // Returns whether room is now held for the waiter, which it gets once that has drained.
  //
  // `hopeless` is shared by waiters that are alike: where one finds no victims, nor will those
  // behind.
  bool make_room(const Shortfall& shortfall, bool& hopeless);

  // Whether any pod at all could be a victim of this one.
  [[nodiscard]] bool could_evict_anyone(Contender taker) const;
  [[nodiscard]] bool has_evicted(GroupId group) const { return victims_.contains(group); }
  void forget(GroupId group) { victims_.erase(group); }

 private:
  [[nodiscard]] bool may_preempt(const Shortfall& shortfall) const;
  [[nodiscard]] bool victims_drain(GroupId group) const;
  [[nodiscard]] Pods pods_of(OwnerId owner) const;
  [[nodiscard]] int budget_violations(const Pods& pods) const;
  [[nodiscard]] std::optional<Cost> cost_of(const GangGroup& preemptor, OwnerId owner) const;
  void displace(const GangGroup& preemptor, const std::vector<OwnerId>& victims);

  const PolicyRooms& rooms_;
  Holds& holds_;
  const Backoffs& backoffs_;
  Table<GroupId, std::vector<std::string>> victims_;  // UIDs of the pods last evicted for it.
};

// Whether every unbound member is known not to be rejected outright. Until then an eviction could
// be in vain.
bool is_vetted(const GangGroup& group);

}  // namespace slicepack::engine
