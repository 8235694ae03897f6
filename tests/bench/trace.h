#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bench/objects.h"
#include "model/time.h"

// A made-up fleet, and what happens to it. Times count from the start of the replay.
namespace slicepack::bench {

inline constexpr int32_t kBatch = 0;
inline constexpr int32_t kNormal = 100;
inline constexpr int32_t kUrgent = 1000;

struct Job {
  Workload workload;
  Duration arrival;
  Duration length;  // Of its work, if nothing interrupts it.
  Duration checkpoint_interval;
  Duration grace_period;

  [[nodiscard]] int hosts() const { return workload.gangs * hosts_in(workload.topology); }
};

struct Failure {
  size_t node = 0;
  Duration at;
  Duration repaired_at;
};

struct TraceOptions {
  uint64_t seed = 1;
  double load = 1.1;  // Work that arrives, over what each kind of pool could do.
  bool priorities = true;
  Duration warm_up = std::chrono::days(1);  // Replayed, but not measured.
  Duration measured = std::chrono::days(7);
};

struct Trace {
  Duration warm_up;
  Duration end;
  std::vector<Node> nodes;
  std::vector<Job> jobs;  // By arrival.
  std::vector<Failure> failures;
};

Trace make_trace(const TraceOptions& options);

}  // namespace slicepack::bench
