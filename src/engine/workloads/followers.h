#pragma once

#include "engine/workloads/restarts.h"

namespace slicepack::engine {

// With exclusive topology, a JobSet's followers select the pool of the leader that they were made
// for. If a new leader is bound elsewhere they can never run, and JobSet 0.12 only logs that. So
// once JobSet has had time to react, the Job is evicted whole. Its new pods return to the same
// room.
void evict_jobs_with_stale_followers(const Facts& facts, Restarts& restarts,
                                     const Workload& workload);

}  // namespace slicepack::engine
