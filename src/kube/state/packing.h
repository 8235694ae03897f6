#pragma once

#include <cstddef>
#include <expected>
#include <string>
#include <string_view>

#include "engine/state.h"

// The bytes that are stored: the State's JSON in one Zstandard frame, with a checksum.
namespace slicepack::state {

// Half of what a ConfigMap holds.
inline constexpr size_t kMaxPackedBytes = size_t{512} << 10;

struct Packed {
  std::string bytes;
  size_t dropped = 0;  // The parts that did not fit; shedding.h has their order.
};

Packed pack(const State& state, size_t limit = kMaxPackedBytes);

// Safe on any bytes.
std::expected<State, std::string> unpack(std::string_view bytes);

}  // namespace slicepack::state
