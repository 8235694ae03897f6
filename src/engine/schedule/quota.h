#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "engine/ledger/chip_counts.h"
#include "engine/schedule/quota_terms.h"
#include "engine/schedule/rank.h"
#include "engine/workloads/workloads.h"

namespace slicepack::engine {

// Counts each team's chips against its guarantee and its limit, and so gives everyone a tier.
//
// The workloads that have room are counted by priority, then by when they got it. Each workload
// that still fits the guarantee is guaranteed. Room that is reserved or cleared counts, and so does
// a workload that restarts. Spare gangs of elastic sets are counted last, and borrow while their
// set's minimum does, as they go when it goes. A waiter stands where it would if it started now.
//
// Workloads of a shape that their team has booked are counted against the booking in the same way,
// and first. Workloads that fit the booking use no guarantee or limit.
class Quota {
 public:
  explicit Quota(Workloads& workloads) : facts_(workloads.facts), workloads_(workloads) {}

  // The group's members or its room have changed.
  void touch(GroupId group);
  void forget(GroupId group);
  // The teams have changed. Every group must be touched.
  void reset();
  // The chips of the bookings that are open, by team and then by booking_key.
  void set_booked(std::map<const Team*, Chips> booked);
  [[nodiscard]] bool is_stale() const;
  void recount();
  // Throws unless a count from scratch gives the same.
  void check_counts();

  // Null if there are no teams.
  [[nodiscard]] const Team* team_of(GroupId group) const { return groups_.get(group).team; }
  [[nodiscard]] const Team* team_of(const std::string& ns) const;
  // The tier and team of a group with room, a hold, or a single pod.
  [[nodiscard]] Contender contender_of(OwnerId owner) const;
  // Whether the group has room, and chips that count for a team.
  [[nodiscard]] bool is_counted(GroupId group) const {
    return groups_.get(group).has_room && !groups_.get(group).chips.empty();
  }
  // Changes whenever an answer below may, for a group of that team.
  [[nodiscard]] uint64_t edition(const Team* team) const { return account_of(team).edition; }
  // Changes whenever any team's edition does.
  [[nodiscard]] uint64_t edition() const { return last_edition_; }
  // What the team has borrowed of that accelerator, scaled by the team's weight.
  [[nodiscard]] int64_t borrowed(const Team* team, const std::string& accelerator) const;
  [[nodiscard]] int64_t used_in(const Team* team, const std::string& ns,
                                const std::string& resource) const;
  // The chips of the team's booked workloads under that booking_key.
  [[nodiscard]] int64_t booked(const Team* team, const std::string& key) const;
  // The owner's booking_key. Empty unless all its chips are of one shape.
  [[nodiscard]] std::string shape_of(OwnerId owner) const;
  [[nodiscard]] const ChipCounts& chips_of(OwnerId owner) const { return counted_of(owner).chips; }
  [[nodiscard]] bool has_bookings(const Team* team) const { return booked_.contains(team); }
  [[nodiscard]] bool fits_booking(GroupId group, const ChipCounts& chips) const;
  [[nodiscard]] bool fits_guarantee(const GangGroup& waiter, const ChipCounts& chips) const;
  // Why the group cannot have those chips, once the owners in `gone` and all victims have gone.
  [[nodiscard]] std::optional<why::TeamLimit> over_limit(GroupId group, const ChipCounts& chips,
                                                         std::span<const OwnerId> gone = {}) const;
  // Like over_limit, but for a start now. A victim's chips count until its pods are deleted, as its
  // eviction may yet fail.
  [[nodiscard]] std::optional<why::TeamLimit> over_limit_now(GroupId group,
                                                             const ChipCounts& chips) const;
  // The limit that a started group would exceed with all its members. Its start was judged as if
  // the members to come were like the first, so this is only for a group whose members differ.
  [[nodiscard]] std::optional<why::TeamLimit> outgrown_limit(const Workload& started) const;
  // The groups and holds that use the team's quota.
  [[nodiscard]] std::vector<OwnerId> users_of(const Team* team) const;
  // The team's guarantee and use, for a waiter's reason. Nothing if the waiter needs no chips, or
  // if there are no teams.
  [[nodiscard]] std::optional<why::TeamShare> share_of(GroupId waiter, const ChipCounts& wish,
                                                       bool guaranteed) const;
  // The tiers of all that would have room without the owners in `gone`, highest first.
  [[nodiscard]] std::vector<Tier> tiers_without(std::span<const OwnerId> gone) const;
  // The tiers of all that would have room had this group not got its room, highest first.
  [[nodiscard]] std::vector<Tier> tiers_before(GroupId group) const;

 private:
  struct Counted {
    const Team* team = nullptr;
    bool has_room = false;
    bool is_waiter = false;  // The group has pods, and has not started.
    // Its room is only held, so it is left out of Account::borrowed: the queue's order decides who
    // keeps a hold, and not the reverse.
    bool is_only_held = false;
    bool is_overdue = false;  // Anyone may evict it, so it keeps no teammate out of the guarantee.
    bool is_spare = false;
    int32_t priority = 0;
    Time admitted_at;
    state::Place place;
    ChipCounts chips;    // What must fit the guarantee, missing members included.
    ChipCounts charged;  // What is charged to the team.
    ChipCounts covered;  // Chips of stopped gangs, for which the set's extra gangs now count.
    ChipCounts leaving;
    std::string owner;  // Names the object that its pods belong to.
    std::string elastic_set;
    std::string ns;
    std::string topology;
    std::vector<HoldId> restarts;  // Each counts by itself until a group takes it over.

    bool operator==(const Counted&) const = default;
  };
  struct Entry {
    OwnerId id;
    Counted counted;
    Entitlement entitlement = Entitlement::kBorrowed;
    // The guaranteed and booked chips that are counted before this entry, if it has yet to start.
    Chips ahead;

    bool operator==(const Entry&) const = default;
  };
  // A place in the count. More is earlier.
  using Seat = std::pair<bool, int32_t>;
  static Seat seat_of(bool is_spare, int32_t priority) { return {!is_spare, priority}; }
  struct Account {
    std::set<GroupId> groups;  // Only the counted groups.
    std::vector<Entry> entries;
    std::unordered_map<OwnerId, size_t> positions;
    // Booked chips are in these counts too, under their booking_key.
    std::map<Seat, Chips> guaranteed_down_to;
    std::map<std::string, std::pair<Entitlement, int32_t>> guaranteed_owners;
    std::map<std::string, Entitlement> minimums;  // Of the elastic sets.
    std::map<std::string, Chips> used_in;         // By namespace, booked chips included.
    Chips booked;
    Chips used;
    Chips borrowed;
    Chips leaving;
    uint64_t edition = 0;

    [[nodiscard]] Entitlement most_for(bool is_spare, const std::string& elastic_set) const {
      const auto minimum = is_spare ? minimums.find(elastic_set) : minimums.end();
      return minimum != minimums.end() ? minimum->second : Entitlement::kBooked;
    }
  };

  [[nodiscard]] Counted count(Workload& workload);
  [[nodiscard]] const Counted& counted_of(OwnerId owner) const;
  [[nodiscard]] Account tally(const Team& team, std::span<const OwnerId> gone) const;
  [[nodiscard]] bool is_booked(const Team* team, const Chips& taken, const std::string& topology,
                               const ChipCounts& chips) const;
  // What is counted before a group that has not started.
  [[nodiscard]] const Chips& ahead_of(GroupId waiter) const;
  [[nodiscard]] Entitlement most_for(GroupId waiter) const;
  [[nodiscard]] const Account& account_of(const Team* team) const;
  [[nodiscard]] const Entry* entry_of(const Team* team, OwnerId id) const;
  [[nodiscard]] Contender without_chips(const Team* team, std::span<const PodRecord* const> pods,
                                        int32_t priority) const;
  [[nodiscard]] Chips used_by_others(GroupId group, std::span<const OwnerId> gone) const;

  const Facts& facts_;
  Workloads& workloads_;
  std::map<const Team*, Account> accounts_;
  std::map<const Team*, Chips> booked_;
  Table<GroupId, Counted> groups_;
  mutable std::unordered_map<std::string, const Team*> teams_by_namespace_;
  std::set<GroupId> touched_;
  std::set<const Team*> stale_;
  std::set<GroupId> holders_;
  std::map<const Team*, std::vector<HoldId>> restarts_;  // Only the restarts that keep room.
  uint64_t holds_edition_ = 0;
  uint64_t fleet_edition_ = 0;
  uint64_t last_edition_ = 0;
  Time last_admission_;
};

}  // namespace slicepack::engine
