#pragma once

#include "engine/workloads/facts.h"

namespace slicepack::engine {

// For this long, a pod that has outstayed its grace period is still expected to end at any moment.
inline constexpr Duration kStragglerPatience = std::chrono::minutes(10);

inline bool is_expected_to_end(const Facts& facts, const PodRecord& record) {
  return record.pod.grace_ends && !facts.has_come(*record.pod.grace_ends + kStragglerPatience);
}

}  // namespace slicepack::engine
