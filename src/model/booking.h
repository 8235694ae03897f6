#pragma once

#include <optional>
#include <string>

#include "model/time.h"

namespace slicepack {

// A number of slices of one shape that are set aside for one team, for a time or always.
struct Booking {
  std::string name;
  std::string team;
  std::string accelerator;
  std::string topology;
  int slices = 1;
  // Both are set, or neither.
  std::optional<Time> start;
  std::optional<Time> end;

  [[nodiscard]] bool overlaps(const Booking& other) const {
    return !start || !other.start || (start < other.end && other.start < end);
  }
};

}  // namespace slicepack
