#pragma once

#include <set>

#include "engine/schedule/turn.h"

namespace slicepack::engine {

// The slices that waiters are collecting, and whose holds do not bind the group. It has none unless
// the group wants whole slices too.
struct PassedRoom {
  explicit PassedRoom(const Turn& turn);

  [[nodiscard]] bool overlaps(const Placement& placement) const;

  std::set<HostId> hosts;
  int64_t chips = 0;
  Tier highest{.priority = INT32_MIN};  // Of the holders.
};

}  // namespace slicepack::engine
