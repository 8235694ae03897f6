#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace slicepack {

// The chips in a TPU topology, "AxB" or "AxBxC"; nothing if the text is no such shape.
std::optional<int> topology_chips(std::string_view topology);

}  // namespace slicepack
