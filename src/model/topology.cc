#include "model/topology.h"

#include "model/text.h"

namespace slicepack {

std::optional<int> topology_chips(std::string_view topology) {
  constexpr int64_t kMaxChips = 1 << 24;
  int64_t chips = 1;
  for (int axes = 1; axes <= 3; ++axes) {
    const size_t cross = topology.find('x');
    const auto length = parse_integer(topology.substr(0, cross));
    if (!length || *length < 1 || *length > kMaxChips / chips) return std::nullopt;
    chips *= *length;
    if (cross == std::string_view::npos) {
      return axes == 1 ? std::nullopt : std::optional(static_cast<int>(chips));
    }
    topology.remove_prefix(cross + 1);
  }
  return std::nullopt;
}

}  // namespace slicepack
