#pragma once

#include <vector>

#include "engine/policy/backoff.h"
#include "engine/policy/holds.h"
#include "engine/policy/moves.h"
#include "engine/policy/shortfall.h"
#include "engine/policy/teams.h"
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
             const Backoffs& backoffs, Moves& moves, Teams& teams, Incomplete& incomplete)
      : rooms_(rooms),
        victims_(victims),
        holds_(holds),
        backoffs_(backoffs),
        moves_(moves),
        teams_(teams),
        incomplete_(incomplete) {}

  // `hopeless` is shared by waiters that are alike: where one finds no victims, nor will those
  // behind.
  Outcome make_room(const Shortfall& shortfall, bool& hopeless);

  // Whether it could use any room that it cleared.
  [[nodiscard]] bool may_clear(const Shortfall& shortfall) const;
  [[nodiscard]] bool has_evicted(GroupId group) const { return evicted_.contains(group); }
  void forget(GroupId group) { evicted_.erase(group); }

 private:
  // An earlier victim of the same preemptor that is stuck, if there is one.
  struct Straggler {
    const PodRecord* pod = nullptr;
    bool of_second_try = false;
  };

  [[nodiscard]] std::optional<Clearance> choose_victims(const Shortfall& shortfall,
                                                        bool& hopeless) const;
  [[nodiscard]] bool victims_drain(GroupId group) const;
  [[nodiscard]] Straggler straggler_of(const GangGroup& preemptor) const;
  [[nodiscard]] bool waits_for_straggler(const GangGroup& preemptor, const Hold& held) const;
  [[nodiscard]] std::optional<Clearing> clear_for(const Shortfall& shortfall,
                                                  const Request& request) const;
  [[nodiscard]] std::optional<Clearing> clear_as_proven(const Shortfall& shortfall,
                                                        const Request& request) const;
  [[nodiscard]] Pods pods_of(const Clearing& clearing) const;
  void displace(const GangGroup& preemptor, const Clearance& clearance, const PodRecord* straggler);

  const PolicyRooms& rooms_;
  const Victims& victims_;
  Holds& holds_;
  const Backoffs& backoffs_;
  Moves& moves_;
  Teams& teams_;
  Incomplete& incomplete_;
  Table<GroupId, std::vector<PodId>> evicted_;  // The pods last evicted for it.
};

// Whether every unbound member is known not to be rejected outright. Until then an eviction could
// be in vain.
bool is_vetted(const Cache& cache, const GangGroup& group);

}  // namespace slicepack::engine
