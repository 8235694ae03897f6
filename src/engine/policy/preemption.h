#pragma once

#include <vector>

#include "engine/policy/backoff.h"
#include "engine/policy/holds.h"
#include "engine/policy/shortfall.h"
#include "engine/policy/victims.h"

namespace slicepack::engine {

// Takes room from those that a waiter may displace, if that gives it all that it needs.
class Preemption {
 public:
  enum class Outcome {
    kNone,
    kChecking,  // Room is held for the waiter while a dry run shows whether its victims can go.
    kDraining,  // Room is held, and the waiter gets it once that has drained.
  };

  Preemption(const PolicyRooms& rooms, const Victims& victims, Holds& holds,
             const Backoffs& backoffs)
      : rooms_(rooms), victims_(victims), holds_(holds), backoffs_(backoffs) {}

  // `hopeless` is shared by waiters that are alike: where one finds no victims, nor will those
  // behind.
  Outcome make_room(const Shortfall& shortfall, bool& hopeless);

  [[nodiscard]] bool has_evicted(GroupId group) const { return evicted_.contains(group); }
  void forget(GroupId group) { evicted_.erase(group); }

 private:
  // An earlier victim of the same preemptor that is stuck, if there is one.
  struct Straggler {
    const PodRecord* pod = nullptr;
    bool of_second_try = false;
  };

  [[nodiscard]] bool may_preempt(const Shortfall& shortfall) const;
  [[nodiscard]] bool victims_drain(GroupId group) const;
  [[nodiscard]] Straggler straggler_of(const GangGroup& preemptor) const;
  [[nodiscard]] std::optional<Clearing> clear_for(const Shortfall& shortfall,
                                                  const Request& request) const;
  [[nodiscard]] std::optional<Clearing> clear_as_proven(const Shortfall& shortfall,
                                                        const Request& request) const;
  [[nodiscard]] Pods pods_of(const Clearing& clearing) const;
  void displace(const GangGroup& preemptor, const std::vector<OwnerId>& victims,
                const PodRecord* straggler);

  const PolicyRooms& rooms_;
  const Victims& victims_;
  Holds& holds_;
  const Backoffs& backoffs_;
  Table<GroupId, std::vector<PodId>> evicted_;  // The pods last evicted for it.
};

// Whether every unbound member is known not to be rejected outright. Until then an eviction could
// be in vain.
bool is_vetted(const Cache& cache, const GangGroup& group);

}  // namespace slicepack::engine
