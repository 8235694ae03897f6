#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "engine/ledger/chip_counts.h"
#include "engine/policy/holds.h"
#include "engine/policy/standings.h"

namespace slicepack::engine {

// Counts each team's chips against its guarantee and its limit.
//
// Those that have room are counted by priority, then by start. Each that still fits the guarantee
// is guaranteed, and the rest are borrowed. Room that is reserved counts, and so does room that is
// held after an eviction or for a restart. A waiter stands where it would if it started now. All of
// this follows from the pods, so a new leader counts the same.
class Teams {
 public:
  Teams(const PolicyRooms& rooms, Standings& standings, Queue& queue, Holds& holds)
      : rooms_(rooms), standings_(standings), queue_(queue), holds_(holds) {}

  // The group's members or its room have changed.
  void touch(GroupId group);
  void forget(GroupId group);
  void note_fleet_change() { fleet_changed_ = !rooms_.config().teams.empty(); }
  void note_victim(const GangGroup& taker, const GangGroup& victim);

  [[nodiscard]] bool is_stale() const;
  // Puts the waiters whose standing has changed in their new places. Returns whether any waiter may
  // now fare differently.
  bool recount();
  // In steps, for the count that giving the group room would cause.
  [[nodiscard]] int64_t cost_of_recount(const GangGroup& group) const;

  // Why the waiter is past its team's limit: on every accelerator that it accepts, or on any.
  enum class Where { kEverywhere, kAnywhere };
  [[nodiscard]] std::optional<why::TeamLimit> over_limit(const GangGroup& waiter,
                                                         Where where) const;
  // The same for this placement, once those owners have gone.
  [[nodiscard]] std::optional<why::TeamLimit> over_limit(const GangGroup& waiter,
                                                         const Request& request,
                                                         const Placement& placement,
                                                         std::span<const OwnerId> gone = {}) const;

  // The request, kept off the accelerators on which the group would be past the limit. Nothing if
  // there are none, or if it wants more than slices, which alone can be told apart beforehand.
  [[nodiscard]] std::optional<Request> within_limit(const GangGroup& group,
                                                    const Request& request) const;
  [[nodiscard]] bool is_teammate(const GangGroup& group, OwnerId other) const {
    const auto id = other.as<GroupId>();
    return id && standings_.of(*id).team == standings_.of(group.id).team;
  }

  // Nothing for a waiter that needs no chips, or if there are no teams.
  [[nodiscard]] std::optional<why::TeamShare> share_of(const GangGroup& waiter) const;
  [[nodiscard]] const Chips& overcommitted() const { return overcommitted_; }

 private:
  struct Account {
    std::set<GroupId> groups;
    Chips used;
    Chips borrowed;
  };
  // A group, a hold that has outlived one, or such a hold with its heir.
  struct Entry {
    int32_t priority = 0;
    Time start;  // Time::max() before it has started.
    const GangGroup* group = nullptr;
    std::vector<HoldId> holds;
    bool has_room = false;
    ChipCounts chips;  // What must fit the guarantee.
    ChipCounts own;    // What it takes up of its team's count.
    // Its room is only held. The queue's order decides who keeps a hold, so a hold must not decide
    // that order.
    bool awaits_room = false;
  };
  struct Counted {
    const Team* team = nullptr;
    ChipCounts chips;  // All that it has, and lacks.
    ChipCounts backed;
    ChipCounts own;  // As in its entry.
  };

  void add_kept_room(const Team& team, std::vector<Entry>& entries) const;
  [[nodiscard]] std::vector<Entry> entries_of(const Team& team, const Account& account);
  bool recount(const Team& team);
  bool publish(const GangGroup& group, Standing standing, bool counts_changed);
  void compare_with_fleet();
  [[nodiscard]] Chips used_by_others(const GangGroup& waiter) const;

  const PolicyRooms& rooms_;
  Standings& standings_;
  Queue& queue_;
  Holds& holds_;
  std::map<const Team*, Account> accounts_;
  Table<GroupId, Counted> groups_;
  std::set<GroupId> touched_;
  std::set<const Team*> stale_;
  uint64_t holds_edition_ = 0;
  bool fleet_changed_ = false;
  Chips overcommitted_;
};

}  // namespace slicepack::engine
