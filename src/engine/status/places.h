#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/schedule/queue.h"

namespace slicepack::engine {

struct PlaceInLine {
  int number = 0;               // From 1.
  std::string_view fair_share;  // Set if fair share, and not the waiter's age, decides the place.

  // "2nd in line"
  [[nodiscard]] std::string text() const;
};

// Waiters are in one line if they want the same shape, or else the same nodes.
std::unordered_map<GroupId, PlaceInLine> places_in_line(const Queue& queue);

}  // namespace slicepack::engine
