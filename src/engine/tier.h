#pragma once

#include <compare>
#include <cstdint>
#include <tuple>

namespace slicepack {

// A group takes room only from a strictly lower tier. Tiers are totally ordered, so evictions
// cannot go in a circle.
struct Tier {
  bool guaranteed = false;
  int32_t priority = 0;

  bool is_spare = false;  // A spare gang that is guaranteed ranks below every other that is.

  std::strong_ordering operator<=>(const Tier& other) const {
    return std::tie(guaranteed, other.is_spare, priority) <=>
           std::tie(other.guaranteed, is_spare, other.priority);
  }
  bool operator==(const Tier&) const = default;
};

inline Tier tier_of(bool guaranteed, int32_t priority, bool is_spare) {
  return {guaranteed, priority, guaranteed && is_spare};
}

}  // namespace slicepack
