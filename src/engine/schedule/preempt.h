#pragma once

#include <optional>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// A hold on room that the waiter can have once these victims, and the pods that are terminating,
// have gone. Victims free room, and their team's quota. Nothing if that would not be enough.
std::optional<Verdict> clear_room(const Turn& turn);
// The same for a guaranteed gang whose `start` is in the room that a waiter is collecting. Nobody
// could evict it from there, so it takes its chips back from borrowers elsewhere, if that is quick.
std::optional<Verdict> clear_room_outside_holds(const Turn& turn, const Verdict& start);
// The same for what a started group lacks, which its team is charged for already.
std::optional<Verdict> clear_room(const Turn& turn, const Request& request,
                                  std::span<const Draft> drafts, Scope scope);

}  // namespace slicepack::engine
