#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/core/table.h"
#include "engine/ledger/loads.h"
#include "engine/ledger/room.h"

namespace slicepack::engine {

using state::HoldKind;

// Room that is kept for a workload. Unlike a reservation it plans no pod, and may still be in use.
struct Hold {
  HoldKind kind = HoldKind::kWait;
  GroupId group{};   // The holder. A restart's or a move's room has none.
  std::string name;  // NAMESPACE/NAME
  Room room;
  std::vector<std::string> slices;  // Names, if the room comes from a plan.
  Time since;
  bool was_reserved = false;  // The hold stands for a reservation, through a restart or a pause.
  // For kWait: whether the holder could evict guests, and the owners in its way that it cannot
  // evict.
  bool lendable = false;
  std::vector<OwnerId> waits_for;

  // Holds::take sets the fields below.
  HoldId id{};
  std::set<HostId> hosts;
  std::vector<LoadRef> loads;

  static Hold from(const Fleet& fleet, const state::Hold& stored) {
    return {.kind = stored.kind,
            .room = Room::of(fleet, stored.room),
            .slices = stored.slices,
            .since = stored.since,
            .was_reserved = stored.was_reserved};
  }
  [[nodiscard]] state::Hold stored(const Fleet& fleet) const {
    return {kind, room.stored(fleet), slices, since, was_reserved};
  }
};

// Records held room as loads on the fleet. Whoever uses that room now is not displaced.
class Holds {
 public:
  explicit Holds(Loads& loads) : loads_(loads) {}

  // Replaces the holder's previous hold. Nothing is held if all the hosts have vanished.
  void take(HoldId id, Hold hold);
  void drop(HoldId id);
  void drop(GroupId holder);
  void set_terms(HoldId id, bool lendable, std::vector<OwnerId> waits_for) {
    holds_.at(id).lendable = lendable;
    holds_.at(id).waits_for = std::move(waits_for);
  }

  // Keeps the spots that a group's members or reservations have left, until its next turn. The
  // loads are the group's own, so they go only with the whole group. An empty `room` releases the
  // spots.
  void keep_vacated(GroupId group, const Room& room);
  [[nodiscard]] const Hold& vacated_by(GroupId group) const { return vacated_.get(group); }

  // Null if there is none.
  [[nodiscard]] const Hold* find(HoldId id) const;
  [[nodiscard]] const Hold* of(GroupId holder) const;
  [[nodiscard]] const std::map<HoldId, Hold>& all() const { return holds_; }
  // Changes whenever a hold comes or goes.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  [[nodiscard]] size_t load_count() const;

 private:
  void add_loads(Hold& hold, OwnerId owner);

  Loads& loads_;
  std::map<HoldId, Hold> holds_;
  Table<GroupId, HoldId> by_holder_;
  Table<GroupId, Hold> vacated_;
  uint64_t edition_ = 0;
};

}  // namespace slicepack::engine
