#pragma once

#include <optional>

#include "engine/schedule/drain_time.h"
#include "engine/schedule/turn.h"

// Nobody can evict a guaranteed gang from the room that a waiter is collecting. So a guaranteed
// gang that would start there makes a detour instead, if that is quick: it takes its chips back
// from borrowers elsewhere.
namespace slicepack::engine {

// Both count from the beginning of a detour. The first is the time for the members to come and for
// the dry runs. After the second, the gang starts wherever it can.
inline constexpr Duration kDetourEvictsWithin = std::chrono::seconds(30);
inline constexpr Duration kDetourEndsWithin = kDetourEvictsWithin + kShortDrain + kClockSkew;

// The verdict for a detour, or nothing if `start` should stand. The verdict has no hold while the
// gang cannot evict yet.
std::optional<Verdict> detour_from(const Turn& turn, const Verdict& start);

}  // namespace slicepack::engine
