#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bench/objects.h"
#include "model/team.h"
#include "model/time.h"

// A fleet, and what happens to it. Times count from the start of the replay.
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

// While a host is flaky it fails most pods within minutes of their start, and stays Ready.
struct FlakySpell {
  size_t node = 0;
  Duration from;
  Duration until;
};

struct Maintenance {
  std::string pool;
  Duration announced_at;
  Duration at;
  Duration until;
};

struct TraceOptions {
  uint64_t seed = 1;
  double load = 1.1;  // Work that arrives, over what each kind of pool could do.
  bool priorities = true;
  // Half the jobs declare a run time, overstated 1.1 to 3 times. Half, drawn apart, are
  // interruptible.
  bool declared = false;
  bool teams = false;
  Duration warm_up = std::chrono::days(1);  // Replayed, but not measured.
  Duration measured = std::chrono::days(7);
};

struct Trace {
  Duration warm_up;
  Duration end;
  std::vector<Node> nodes;
  std::vector<Job> jobs;  // By arrival.
  std::vector<Failure> failures;
  std::vector<Team> teams;
  std::vector<FlakySpell> flaky_spells;
  std::vector<Maintenance> maintenances;
  // These keep from the engine why pods have ended and which machine a node is, and the dates.
  bool hides_history = false;
  bool hides_dates = false;
};

Trace make_trace(const TraceOptions& options);

// Replaces the trace's failures by long ones that recur, flaky hosts and maintenance.
void add_harsh_faults(Trace& trace, uint64_t seed);

// One job of a real cluster's history.
struct PastJob {
  Duration arrival;
  Duration length;
  int hosts = 0;
  std::string tenant;
};

// Runs them, rounded up to a shape, on as many 16x16 pools as give the load. What a history lacks
// is drawn as for make_trace. Each tenant is a team, with a guarantee in proportion to its work.
Trace make_trace(const TraceOptions& options, const std::vector<PastJob>& history);

}  // namespace slicepack::bench
