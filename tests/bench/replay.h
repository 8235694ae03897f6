#pragma once

#include <array>
#include <optional>
#include <vector>

#include "bench/trace.h"
#include "model/config.h"

namespace slicepack::bench {

// All three run on the real engine, with the same packing, priorities and preemption. They differ
// in who may pass a waiter that does not fit, and only the first knows of teams.
enum class Policy {
  kSlicepack,
  kStrictFifo,  // Nobody: the engine is shown only the head of the line for each kind of pool.
  kFirstFit,    // Anybody, for ever: starvationTimeout never comes.
};

// Where chip time goes.
enum Use : size_t {
  kUseful,     // Work that was never rolled back.
  kEviction,   // Work since the last checkpoint, the grace period, and loading the checkpoint.
  kFailure,    // The same after a host failure, and the rest of a gang waiting for its repair.
  kHostDown,   // From here on the chip has no pod.
  kStranded,   // Healthy, but in no slice that is whole.
  kHeld,       // Kept for a waiter.
  kNoneFits,   // Free, and jobs wait for its kind of pool.
  kNoneWaits,  // Free, and none do.
  kUses,
};

struct Outcome {
  // Shares of all chip time after the warm-up, failed hosts included. The first three are exact,
  // from the jobs' records. The rest are sampled from the engine's own status.
  std::array<double, kUses> shares{};
  double occupied = 0;  // The exact share with a pod bound, counted from the pods alone.
  int evictions = 0;
  int failed_attempts = 0;  // On flaky hosts.
  int stopped_by_maintenance = 0;
  std::vector<Duration> recoveries;  // From each failure until the job works again, or the end.

  struct Fate {
    Duration wait{};  // Until its first start, or the end of the replay.
    bool started = false;
    bool finished = false;
    bool entitled = false;  // When it arrived. See is_entitled.
    Duration progress{};
  };
  std::vector<Fate> jobs;  // As in the trace.
};

// Throws if two pods get one host, or a gang is split or starts in part.
Outcome replay(const Trace& trace, Policy policy, Config config = {});

}  // namespace slicepack::bench
