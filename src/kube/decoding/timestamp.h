#pragma once

#include <optional>
#include <string_view>

#include "model/time.h"

namespace slicepack {

// Reads RFC 3339: "2025-01-02T03:04:05Z", with or without a fraction or an offset.
std::optional<Time> parse_timestamp(std::string_view text);

Time wall_clock();

}  // namespace slicepack
