#pragma once

#include <span>

#include "engine/cache/cache.h"
#include "engine/schedule/single_fit.h"

namespace slicepack::engine {

// The best of some hosts that all take a single pod: by slicepack's score, then without a
// PreferNoSchedule taint, then away from its controller's other pods, then the emptiest. All but
// the first stand in for kube-scheduler's scores.
const Host& choose_host(const Cache& cache, const PodRecord& single, const SingleFit& fit,
                        std::span<const Host* const> hosts);

}  // namespace slicepack::engine
