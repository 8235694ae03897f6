#include "bench/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include "model/keys.h"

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

int32_t priority_at(double rank) { return rank < 0.1 ? kUrgent : rank < 0.7 ? kNormal : kBatch; }

// Jobs are drawn until they add up to the kind's share, so every seed offers the same load.
void add_jobs(Trace& trace, const TraceOptions& options, const PoolKind& pool, const JobKind& kind,
              Dice& dice) {
  const double hosts = options.load * kind.share * pool.count * hosts_in(pool.topology);
  Duration left = scaled(trace.end, hosts / (kind.gangs * hosts_in(kind.topology)));
  while (left >= kShortestJob) {
    const int32_t priority = priority_at(dice.fraction());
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

void add_failures(Trace& trace, Dice& dice) {
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    for (Duration at = dice.exponential(kTimeBetweenHostFailures); at < trace.end;) {
      trace.failures.push_back({node, at, at + 5min + dice.log_normal(kMedianRepair, 1)});
      at = trace.failures.back().repaired_at + dice.exponential(kTimeBetweenHostFailures);
    }
  }
}

// These two have dice of their own, so that a seed's jobs are the same with and without them.
void add_declarations(Trace& trace, Dice dice) {
  for (Job& job : trace.jobs) {
    const Duration declared = scaled(job.length, 1.1 + (1.9 * dice.fraction()));
    if (dice.fraction() < 0.5)
      job.workload.max_runtime = std::min<Duration>(declared, std::chrono::days(365));
    job.workload.interruptible = dice.fraction() < 0.5;
  }
}

void add_team(Trace& trace, const std::string& name, double share_of_fleet) {
  const double chips = share_of_fleet * kChipsPerHost * static_cast<double>(trace.nodes.size());
  trace.teams.push_back({.name = name,
                         .namespaces = {name},
                         .guaranteed = {{std::string(kTpu), std::llround(chips)}}});
}

// One team wants twice its guarantee, one about as much, and two want less.
void add_teams(Trace& trace, Dice dice) {
  constexpr std::array kDemandUpTo{0.45, 0.7, 0.88, 1.0};
  for (const char* name : {"a", "b", "c", "d"}) add_team(trace, name, 0.25);
  for (Job& job : trace.jobs) {
    job.workload.team =
        trace.teams[std::ranges::lower_bound(kDemandUpTo, dice.fraction()) - kDemandUpTo.begin()]
            .name;
  }
}

}  // namespace

// The outages follow the InfiniteHBD trace of 400 GPU servers (Shou et al., SIGCOMM 2025). The
// other rates are assumptions.
void add_harsh_faults(Trace& trace, uint64_t seed) {
  using std::chrono::days;
  constexpr double kFailsAgainWithinADay = 0.22;
  Dice dice(seed * 31);
  trace.failures.clear();
  std::set<std::string> pools;
  for (size_t node = 0; node < trace.nodes.size(); ++node) {
    pools.emplace(trace.nodes[node].labels.get(keys::kNodePool));
    // With those that follow another, a host fails once in 238 days.
    for (Duration at = dice.exponential(days(305)); at < trace.end;) {
      trace.failures.push_back({node, at, at + 5min + dice.log_normal(20h, 1.5)});
      at = trace.failures.back().repaired_at + (dice.fraction() < kFailsAgainWithinADay
                                                    ? 1min + scaled(24h, dice.fraction())
                                                    : dice.exponential(days(305)));
    }
    for (Duration at = dice.exponential(days(900)); at < trace.end;
         at += days(1) + dice.exponential(days(900)))
      trace.flaky_spells.push_back({node, at, at + days(1)});
  }
  for (const std::string& pool : pools) {
    for (Duration at = scaled(days(30), dice.fraction()); at < trace.end; at += days(30))
      trace.maintenances.push_back({pool, std::max<Duration>(0s, at - days(3)), at, at + 4h});
  }
}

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
  add_failures(trace, dice);
  if (options.declared) add_declarations(trace, Dice(~options.seed));
  if (options.teams) add_teams(trace, Dice(options.seed << 32U));
  return trace;
}

Trace make_trace(const TraceOptions& options, const std::vector<PastJob>& history) {
  const PoolKind pool = pool_kinds().front();
  const int pool_hosts = hosts_in(pool.topology);
  Trace trace{.warm_up = options.warm_up,
              .end = std::max(history.back().arrival, 2 * options.warm_up)};
  Dice dice(options.seed);
  std::map<std::string, double> work;  // By tenant, in hosts kept busy throughout.
  double total = 0;
  int most_gangs = 1;
  for (const PastJob& past : history) {
    const auto shape = std::ranges::find_if(
        pool.sub_slices, [&](std::string_view each) { return hosts_in(each) >= past.hosts; });
    const int gangs = (past.hosts + pool_hosts - 1) / pool_hosts;
    const int32_t priority = priority_at(dice.fraction());
    const Job& job = trace.jobs.emplace_back(
        Job{.workload = {.name = fmt::format("job-{}", trace.jobs.size()),
                         .topology = shape != pool.sub_slices.end() ? *shape : pool.topology,
                         .pool_topology = pool.topology,
                         .gangs = gangs,
                         .job_set = dice.fraction() < 0.5 || gangs > 1,
                         .priority = options.priorities ? priority : kNormal,
                         .team = options.teams ? past.tenant : ""},
            .arrival = past.arrival,
            .length = past.length,
            .checkpoint_interval = dice.one_of(kCheckpointIntervals),
            .grace_period = dice.one_of(kGracePeriods)});
    const double hosts =
        1.0 * job.hosts() * std::min(job.length, trace.end - job.arrival) / trace.end;
    work[past.tenant] += hosts;
    total += hosts;
    most_gangs = std::max(most_gangs, gangs);
  }
  const auto pools = std::max<int64_t>(most_gangs, std::llround(total / options.load / pool_hosts));
  for (int i = 0; i < pools; ++i)
    trace.nodes.append_range(tpu_pool(i, pool.topology, pool.sub_slices));
  add_failures(trace, dice);
  if (options.declared) add_declarations(trace, Dice(~options.seed));
  for (const auto& [tenant, hosts] : work) {
    if (options.teams) add_team(trace, tenant, total > 0 ? hosts / total : 0);
  }
  return trace;
}

}  // namespace slicepack::bench
