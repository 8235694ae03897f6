#pragma once

#include <optional>
#include <vector>

#include "engine/schedule/turn.h"

// Evictions after which the victim has new room.
namespace slicepack::engine {

struct Clearance {
  Placement placement;
  std::vector<Victim> victims;
};

// Makes slices whole for a waiter that holds room, by moving interruptible gangs to free room.
std::optional<Clearance> plan_moves(const Turn& turn, const Request& request);

// Whether the started group has agreed to be moved, and has not been moved within kBetweenMoves. If
// it has, it is reviewed when that time ends.
bool is_willing_to_move(const Workloads& workloads, const Workload& workload);

// How long a workload stays where it was moved to.
inline constexpr Duration kBetweenMoves = std::chrono::hours(1);

}  // namespace slicepack::engine
