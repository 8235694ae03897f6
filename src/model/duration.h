#pragma once

#include <optional>
#include <string_view>

#include "model/time.h"

namespace slicepack {

// Go's spelling, which Kubernetes uses: "90s", "1.5h", "1h30m". Days are allowed too.
std::optional<Duration> parse_duration(std::string_view text);

// Removes the decimal number at the start of `text` and returns it. Negative numbers are refused.
std::optional<double> take_number(std::string_view& text);

}  // namespace slicepack
