#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>

namespace slicepack {

// Larger amounts are clamped to this, so that sums over a node's pods cannot overflow.
inline constexpr int64_t kMaxAmount = int64_t{1} << 50;

// Parses any spelling of a Kubernetes quantity ("250m", "1.5Gi", "12e6") into the unit in which
// kube-scheduler counts `resource`: millicores for cpu, whole units otherwise, rounded up.
// Negative amounts are errors.
std::expected<int64_t, std::string> parse_amount(std::string_view resource, std::string_view text);

// The inverse, for messages: "1500m", "4Gi".
std::string format_amount(std::string_view resource, int64_t amount);

}  // namespace slicepack
