#pragma once

#include <set>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// The slices that other waiters hold, where the group may pass the hold. Empty unless the group
// wants whole slices too.
struct PassedRoom {
  PassedRoom(const Turn& turn, const Placement& placement);

  [[nodiscard]] bool is_taken() const { return chips > 0; }

  std::set<HostId> hosts;
  // The chips and the highest tier of the holds that the placement takes room from.
  int64_t chips = 0;
  Tier highest{.priority = INT32_MIN};
};

}  // namespace slicepack::engine
