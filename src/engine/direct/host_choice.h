#pragma once

#include <span>

#include "engine/cache/cache.h"
#include "engine/schedule/single_fit.h"

namespace slicepack::engine {

// Chooses the best of these hosts, which all fit the single pod: by slicepack's score, then without
// a PreferNoSchedule taint, then away from its controller's other pods, then the emptiest. All
// criteria but the first stand in for kube-scheduler's scores.
const Host& choose_host(const Cache& cache, const PodRecord& single, const SingleFit& fit,
                        std::span<const Host* const> hosts);

}  // namespace slicepack::engine
