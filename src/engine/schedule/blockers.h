#pragma once

#include <optional>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// Names what keeps a group out, where the numbers in its reason would not explain it: a pod that
// does not end, that may not be deleted, or that is another scheduler's; a gang that keeps empty
// room; a teammate that only its guarantee protects; or borrowers that it may not evict.
std::optional<why::PodInTheWay> find_blocker(const Turn& turn, const Request& request,
                                             const Reason& reason);

// Names a stuck pod as the blocker.
why::PodInTheWay stuck_in_the_way(const PodRecord& record);

}  // namespace slicepack::engine
