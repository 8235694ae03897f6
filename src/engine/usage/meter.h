#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/events.h"
#include "engine/schedule/quota.h"

namespace slicepack::engine {

// Tells the accounts which chips are in use: those that each gang is charged for, and those of our
// single pods. Only the leader counts.
class Meter {
 public:
  using TeamTimes = std::map<std::pair<std::string, std::string>, Duration>;

  Meter(Workloads& workloads, const Quota& quota)
      : facts_(workloads.facts), accounts_(workloads.accounts), quota_(quota) {}

  // The chips that the owner uses may have changed.
  void touch(OwnerId owner) { touched_.insert(owner); }
  void on(const EvictionDecided& event);
  // Call this after the quota has been recounted. Returns whether the accounts have changed.
  bool catch_up();
  // Continues from the last leader's count, and covers the time without a leader.
  void restore(const state::Usage& stored);
  void hand_over();

  // By team and accelerator: the chip time that this process has counted while it led.
  [[nodiscard]] TeamTimes seen() const;

 private:
  struct User {
    std::vector<state::ChipsInUse> chips;
    Time since;
  };
  using Sums = std::map<state::ChipsInUse, int64_t>;  // The keys have no chips.

  [[nodiscard]] User measure(OwnerId owner) const;
  static void add(Sums& sums, const User& user, int sign);
  static std::vector<state::ChipsInUse> listed(const Sums& sums);
  [[nodiscard]] std::vector<state::ChipsInUse> in_use() const { return listed(sums_); }
  // The chips of the users that started at or before `since`.
  [[nodiscard]] std::vector<state::ChipsInUse> in_use(Time since) const;
  bool measure_again();
  void count_to_now();

  const Facts& facts_;
  Accounts& accounts_;
  const Quota& quota_;
  std::map<OwnerId, User> users_;
  Sums sums_;  // Over all users.
  std::set<OwnerId> touched_;
  uint64_t quota_edition_ = 0;
  bool is_counting_ = false;
  TeamTimes seen_;
};

}  // namespace slicepack::engine
