#pragma once

#include <optional>

#include "engine/policy/backoff.h"
#include "engine/policy/holds.h"
#include "engine/policy/preemption.h"
#include "engine/policy/shortfall.h"

namespace slicepack::engine {

// After starvationTimeout, the first waiter for any given room keeps it as it frees up. One holder
// at a time means that two never have half each. A hold that gains nothing for long enough passes
// to the next waiter.
class Starvation {
 public:
  Starvation(const PolicyRooms& rooms, Queue& queue, Holds& holds, const Backoffs& backoffs,
             const Victims& victims, const Preemption& preemption, const Moves& moves)
      : rooms_(rooms),
        queue_(queue),
        holds_(holds),
        backoffs_(backoffs),
        victims_(victims),
        preemption_(preemption),
        moves_(moves) {}

  // `considered` is shared by waiters that are alike, and spares the later ones the work.
  void guard(const Shortfall& shortfall, bool& considered);
  void forget(GroupId group) { progress_.erase(group); }

 private:
  // How keeping room has gone.
  struct Progress {
    std::optional<int> least_blockers;
    Time gained_at;
    Time rests_until;
    int passes = 0;
    Owners outlasted;  // Those that were still in the way when it last passed its hold on.
  };

  [[nodiscard]] bool contested_ahead(const Shortfall& shortfall) const;
  [[nodiscard]] Duration patience_of(GroupId group) const;
  [[nodiscard]] bool may_improve(const Shortfall& shortfall, const Hold& held) const;
  [[nodiscard]] bool could_evict_guests(const Shortfall& shortfall) const;
  void choose_hold(const Shortfall& shortfall);

  const PolicyRooms& rooms_;
  Queue& queue_;
  Holds& holds_;
  const Backoffs& backoffs_;
  const Victims& victims_;
  const Preemption& preemption_;
  const Moves& moves_;
  Table<GroupId, Progress> progress_;
};

}  // namespace slicepack::engine
