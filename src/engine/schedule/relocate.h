#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_set>

#include "engine/schedule/parts.h"
#include "engine/schedule/turn.h"

// Moves gangs that cannot run where they are.
namespace slicepack::engine {

// Free room for the first of the group's stopped or failing gangs that can have some.
std::optional<Verdict> plan_relocation(const Turn& turn);

// Room for all the group's stopped gangs and for the gangs that are `left` without any, once some
// victims have gone. The stopped gangs stay where they are until then. The loads in `hidden` do not
// count.
std::optional<Verdict> clear_for_relocation(const Turn& turn, std::span<const Draft> left,
                                            std::unordered_set<uint64_t> hidden);

// Gives free room to a restart whose own hosts have gone down as announced. Returns whether a
// restart was moved.
bool move_restart_off_downed_hosts(ScheduleParts& parts);

}  // namespace slicepack::engine
