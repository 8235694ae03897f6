#pragma once

#include <optional>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// A hold on room that the waiter can have once the verdict's victims, and the pods that are
// terminating, have gone. Victims free room, and their team's quota. Nothing if that would not be
// enough.
std::optional<Verdict> clear_room(const Turn& turn);
// As above, for what a started group lacks, which its team is charged for already.
std::optional<Verdict> clear_room(const Turn& turn, const Request& request,
                                  std::span<const Draft> drafts, Scope scope);

}  // namespace slicepack::engine
