#pragma once

#include <expected>
#include <optional>
#include <set>
#include <unordered_set>

#include "engine/schedule/turn.h"

// Room for a group that has not started, which nobody has to leave.
namespace slicepack::engine {

// The room that is held for a group. The group prefers it, and may pass waiters' holds there.
struct OwnRoom {
  explicit OwnRoom(const Turn& turn);

  // Hides the loads of waiters' holds on the present `hosts`. If the group's room is only held, it
  // still yields to waiters that could evict the group.
  void pass_waiters(const Turn& turn);
  [[nodiscard]] Scope anywhere() const { return {&hidden}; }
  [[nodiscard]] Scope only_here() const { return {&hidden, &hosts}; }

  // The very spots that the group had, though those hosts may have room for another arrangement.
  [[nodiscard]] Scope as_before() const { return {&hidden, &hosts, &amounts}; }
  const Resources& add(const Fleet& fleet, LoadRef load);  // Returns its amount.

  std::map<HostId, Resources> amounts;
  std::set<HostId> hosts;
  std::unordered_set<uint64_t> hidden;  // Ids of loads.
};

std::expected<Verdict, Reason> start_in_free_room(const Turn& turn);
std::optional<Verdict> start_as_guest(const Turn& turn);

// Whether the turn's tier allows that charge.
bool is_within_tier(const Turn& turn, const ChipCounts& charge);

}  // namespace slicepack::engine
