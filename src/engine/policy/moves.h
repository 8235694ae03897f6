#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/restarts.h"
#include "engine/policy/shortfall.h"
#include "engine/policy/teams.h"
#include "engine/policy/victims.h"

namespace slicepack::engine {

// Room elsewhere for the pods that will replace a group's.
struct Move {
  const GangGroup* group = nullptr;
  Request request;
  Placement placement;
};

// A clearing, some of whose victims are only moved.
struct Clearance {
  Clearing clearing;
  std::vector<Move> moves;
};

// Makes slices whole for a starving waiter, by moving interruptible gangs to room that is free.
class Moves {
 public:
  Moves(const PolicyRooms& rooms, const Queue& queue, const Standings& standings,
        const Teams& teams, const Victims& victims, Holds& holds, Restarts& restarts)
      : rooms_(rooms),
        queue_(queue),
        standings_(standings),
        teams_(teams),
        victims_(victims),
        holds_(holds),
        restarts_(restarts) {}

  void review(const GangGroup& group);
  void forget(GroupId group) { willing_.erase(group); }

  // Only the waiter whose turn it is to hold room has others moved.
  [[nodiscard]] bool may_help(const GangGroup& waiter) const;
  [[nodiscard]] std::optional<Clearance> plan_for(const Shortfall& shortfall) const;
  // Holds the new room. The group must then be evicted.
  void begin(const Move& move);

 private:
  [[nodiscard]] bool may_move(const GangGroup& group, const GangGroup& waiter) const;
  [[nodiscard]] std::optional<Move> find_room(const View& view, const GangGroup& group) const;

  const PolicyRooms& rooms_;
  const Queue& queue_;
  const Standings& standings_;
  const Teams& teams_;
  const Victims& victims_;
  Holds& holds_;
  Restarts& restarts_;
  std::set<GroupId> willing_;
  std::map<std::string, Time> moved_at_;  // By lineage.
};

}  // namespace slicepack::engine
