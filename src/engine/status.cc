#include "engine/status.h"

#include <algorithm>
#include <array>
#include <utility>

namespace slicepack {

std::string_view name_of(SliceState state) {
  return std::array{"free", "reserved", "used", "broken"}[std::to_underlying(state)];
}

std::string_view name_of(ChipState state) {
  return std::array{"free", "reserved", "used", "stranded"}[std::to_underlying(state)];
}

std::string_view name_of(Phase state) {
  return std::array{"waiting",  "infeasible", "incomplete", "backing_off",
                    "reserved", "running",    "degraded"}[std::to_underlying(state)];
}

std::optional<Time> SliceStatus::down_at() const {
  std::optional<Time> first;
  for (const HostStatus& host : hosts) {
    if (host.down_at && (!first || host.down_at < first)) first = host.down_at;
  }
  return first;
}

std::vector<std::string> SliceStatus::bookings() const {
  std::vector<std::string> names;
  for (const HostStatus& host : hosts) {
    for (const std::string& booking : host.bookings) {
      if (!std::ranges::contains(names, booking)) names.push_back(booking);
    }
  }
  return names;
}

}  // namespace slicepack
