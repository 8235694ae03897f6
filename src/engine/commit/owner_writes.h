#pragma once

#include "engine/cache/cache.h"

namespace slicepack::engine {

// The writes to these victims' workloads that make their controllers delete them. Those count no
// failure, as they would for pods that we delete. A write is chosen only if every pod that it would
// end on a node is a victim.
std::vector<Evict::ThroughOwner> owner_writes_for(const Config& config, const Cache& cache,
                                                  const Pods& victims);

}  // namespace slicepack::engine
