#pragma once

#include <compare>
#include <cstdint>

namespace slicepack {

// A group takes room only from a strictly lower tier. Tiers are totally ordered, so evictions
// cannot go in a circle.
struct Tier {
  bool guaranteed = false;
  int32_t priority = 0;

  auto operator<=>(const Tier&) const = default;
};

}  // namespace slicepack
