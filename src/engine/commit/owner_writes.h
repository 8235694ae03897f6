#pragma once

#include "engine/cache/cache.h"

namespace slicepack::engine {

// The writes to the victims' workloads that make the controllers delete the victims. A controller
// then counts no failure, as it would for pods that we delete. A write is chosen only if every
// bound pod that it would end is a victim.
std::vector<Evict::ThroughOwner> owner_writes_for(const Config& config, const Cache& cache,
                                                  const Pods& victims);

}  // namespace slicepack::engine
