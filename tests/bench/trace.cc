#include "bench/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace slicepack::bench {
namespace {

using namespace std::chrono_literals;

struct JobKind {
  std::string_view topology;
  int gangs;
  double share;  // Of the work for its kind of pool.
  Duration median_length;
};

struct PoolKind {
  std::string_view topology;
  int count;
  std::vector<std::string_view> sub_slices;
  std::vector<JobKind> jobs;
};

// Most chips are in pools that jobs of every size share, as that is where policy matters.
std::vector<PoolKind> pool_kinds() {
  return {{"16x16",
           12,
           {"2x4", "4x4", "4x8", "8x8", "8x16"},
           {{"2x4", 1, 0.05, 1h},
            {"4x4", 1, 0.15, 1h},
            {"4x8", 1, 0.10, 1h},
            {"8x8", 1, 0.15, 2h},
            {"8x16", 1, 0.10, 2h},
            {"8x8", 2, 0.05, 2h},
            {"16x16", 1, 0.20, 4h},
            {"16x16", 2, 0.10, 4h},
            {"16x16", 4, 0.10, 4h}}},
          {"8x8", 4, {}, {{"8x8", 1, 0.7, 2h}, {"8x8", 2, 0.3, 2h}}},
          {"4x4", 12, {}, {{"4x4", 1, 0.7, 1h}, {"4x4", 2, 0.2, 1h}, {"4x4", 4, 0.1, 2h}}}};
}

constexpr Duration kShortestJob = 5min;
constexpr Duration kLongestJob = 24h;
constexpr std::array<Duration, 3> kCheckpointIntervals{10min, 20min, 30min};
constexpr std::array<Duration, 3> kGracePeriods{30s, 30s, 120s};
constexpr Duration kTimeBetweenHostFailures = std::chrono::days(200);
constexpr Duration kMedianRepair = 1h;

Duration scaled(Duration duration, double factor) {
  return std::chrono::duration_cast<std::chrono::seconds>(duration * factor);
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : bits_(seed) {}

  double fraction() { return std::uniform_real_distribution()(bits_); }
  Duration one_of(const std::array<Duration, 3>& choices) { return choices[bits_() % 3]; }
  Duration exponential(Duration mean) {
    return scaled(mean, std::exponential_distribution()(bits_));
  }
  Duration log_normal(Duration median, double sigma) {
    return scaled(median, std::lognormal_distribution(0.0, sigma)(bits_));
  }

 private:
  std::mt19937_64 bits_;
};

// Jobs are drawn until they add up to the kind's share, so every seed offers the same load.
void add_jobs(Trace& trace, const TraceOptions& options, const PoolKind& pool, const JobKind& kind,
              Dice& dice) {
  const double hosts = options.load * kind.share * pool.count * hosts_in(pool.topology);
  Duration left = scaled(trace.end, hosts / (kind.gangs * hosts_in(kind.topology)));
  while (left >= kShortestJob) {
    const double rank = dice.fraction();
    const int32_t priority = rank < 0.1 ? kUrgent : rank < 0.7 ? kNormal : kBatch;
    Job job{.workload = {.name = fmt::format("job-{}", trace.jobs.size()),
                         .topology = kind.topology,
                         .pool_topology = pool.topology,
                         .gangs = kind.gangs,
                         .job_set = dice.fraction() < 0.5 || kind.gangs > 1,
                         .priority = options.priorities ? priority : kNormal},
            .arrival = scaled(trace.end, dice.fraction()),
            .length = std::clamp(dice.log_normal(kind.median_length, 1.2), kShortestJob,
                                 std::min(kLongestJob, left)),
            .checkpoint_interval = dice.one_of(kCheckpointIntervals),
            .grace_period = dice.one_of(kGracePeriods)};
    left -= job.length;
    trace.jobs.push_back(std::move(job));
  }
}

}  // namespace

Trace make_trace(const TraceOptions& options) {
  Trace trace{.warm_up = options.warm_up, .end = options.warm_up + options.measured};
  Dice dice(options.seed);
  int pools = 0;
  for (const PoolKind& pool : pool_kinds()) {
    for (int i = 0; i < pool.count; ++i) {
      trace.nodes.append_range(tpu_pool(pools++, pool.topology, pool.sub_slices));
    }
    for (const JobKind& kind : pool.jobs) add_jobs(trace, options, pool, kind, dice);
  }
  std::ranges::stable_sort(trace.jobs, {}, &Job::arrival);
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    for (Duration at = dice.exponential(kTimeBetweenHostFailures); at < trace.end;) {
      trace.failures.push_back({node, at, at + 5min + dice.log_normal(kMedianRepair, 1)});
      at = trace.failures.back().repaired_at + dice.exponential(kTimeBetweenHostFailures);
    }
  }
  return trace;
}

}  // namespace slicepack::bench
