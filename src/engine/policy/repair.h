#pragma once

#include <optional>

#include "engine/policy/drafts.h"
#include "engine/policy/restarts.h"
#include "engine/policy/teams.h"

namespace slicepack::engine {

// Started gangs that have lost a host.
class Repair {
 public:
  Repair(const PolicyRooms& rooms, const Drafts& drafts, const Teams& teams, Holds& holds,
         Restarts& restarts)
      : rooms_(rooms), drafts_(drafts), teams_(teams), holds_(holds), restarts_(restarts) {}

  // What is wrong with the gang's slice, if that stops the gang. A cordon alone does not.
  [[nodiscard]] std::optional<why::HomeDamaged> damage_to(const Gang& gang) const;

  // Notes how long each gang has been stopped. Returns whether one is due for relocation.
  bool review(const GangGroup& group);
  // Evicts each gang that is due and for which a healthy slice is free, and holds that slice.
  // Returns whether one is still waiting for such a slice.
  bool relocate(const GangGroup& group, const Owners& passed);
  // A gang that no longer runs is not moved, and nor is any while the engine rests.
  void review_stopped(const GangGroup& group);
  void forget(GangId gang);

 private:
  [[nodiscard]] std::optional<Duration> patience_with(const Gang& gang) const;
  [[nodiscard]] bool is_due(const Gang& gang) const;
  void drop_dry_run_hold(GangId gang);

  const PolicyRooms& rooms_;
  const Drafts& drafts_;
  const Teams& teams_;
  Holds& holds_;
  Restarts& restarts_;
  Table<GangId, Time> broken_since_;
  Table<GangId, HoldId> during_dry_run_;  // Keeps the healthy slice until the answer is in.
};

}  // namespace slicepack::engine
