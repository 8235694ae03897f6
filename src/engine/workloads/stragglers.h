#pragma once

#include "engine/workloads/facts.h"
#include "placement/view.h"

namespace slicepack::engine {

// For this long, a pod that has outstayed its grace period is still expected to end at any moment.
inline constexpr Duration kStragglerPatience = std::chrono::minutes(10);

inline bool is_expected_to_end(const Facts& facts, const PodRecord& record) {
  return record.pod.grace_ends && !facts.has_come(*record.pod.grace_ends + kStragglerPatience);
}

// Whether a stuck pod blocks the room that is kept on its host: the pod was evicted for that room,
// or leaves too little of it.
inline bool bars_kept_room(const Facts& facts, const PodRecord& stuck, const Host& host) {
  const Resources& amount = stuck.pod.requests;
  return stuck.pod.marked_for_eviction || amount.tpus() > 0 ||
         !(View(facts.fleet(), Horizon::kDrained).free(host) += amount).covers(amount);
}

}  // namespace slicepack::engine
