#pragma once

#include <optional>

#include "engine/schedule/drain_time.h"
#include "engine/schedule/turn.h"

// Nobody can evict a guaranteed gang from the room that a waiter is collecting. So a gang that
// would start there takes its chips back from borrowers elsewhere instead, if that is quick.
namespace slicepack::engine {

// From the beginning of a detour: the time for the members to come and for the dry runs, and the
// time until the gang starts where it can.
inline constexpr Duration kDetourEvictsWithin = std::chrono::seconds(30);
inline constexpr Duration kDetourEndsWithin = kDetourEvictsWithin + kShortDrain + kClockSkew;

// Nothing if the gang should have `start`. The verdict has no hold while the gang cannot evict yet.
std::optional<Verdict> detour_from(const Turn& turn, const Verdict& start);

}  // namespace slicepack::engine
