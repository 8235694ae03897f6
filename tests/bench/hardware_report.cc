#include "bench/hardware_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <thread>
#include <vector>

#include "bench/replay.h"

namespace slicepack::bench {
namespace {

struct Means {
  std::string_view name;
  bool repair = true;
  bool history = true;
  bool elastic = true;
  bool dates = true;
};

constexpr auto kArms = std::to_array<Means>({{.name = "all on"},
                                             {.name = "no repair", .repair = false},
                                             {.name = "no host history", .history = false},
                                             {.name = "no elastic sets", .elastic = false},
                                             {.name = "no maintenance dates", .dates = false},
                                             {"all off", false, false, false, false}});

Outcome replay_with(const Means& means, const TraceOptions& options) {
  Trace trace = make_trace(options);
  add_harsh_faults(trace, options.seed);
  trace.hides_history = !means.history;
  trace.hides_dates = !means.dates;
  for (Job& job : trace.jobs) job.workload.min_gangs = means.elastic ? job.workload.gangs / 2 : 0;
  Config config;
  if (!means.repair) config.relocate_after = config.incomplete_timeout = std::nullopt;
  return replay(trace, Policy::kSlicepack, config);
}

void print_arm(std::string_view name, const std::vector<Outcome>& outcomes) {
  const auto seeds = static_cast<double>(outcomes.size());
  double useful = 0;
  double lost = 0;
  double attempts = 0;
  double maintenance = 0;
  double sum = 0;
  std::vector<double> minutes;
  for (const Outcome& outcome : outcomes) {
    useful += 100 * outcome.shares[kUseful] / seeds;
    lost += 100 * outcome.shares[kFailure] / seeds;
    attempts += outcome.failed_attempts / seeds;
    maintenance += outcome.stopped_by_maintenance / seeds;
    for (const Duration each : outcome.recoveries)
      sum += minutes.emplace_back(std::chrono::duration<double, std::ratio<60>>(each).count());
  }
  const double failures = static_cast<double>(minutes.size()) / seeds;
  if (minutes.empty()) minutes.push_back(0);
  std::ranges::sort(minutes);
  fmt::println("  {:<22}{:>9.2f}{:>9.2f}{:>10.0f}{:>10.0f}{:>13.1f}{:>9.1f}{:>9.1f}{:>12.0f}", name,
               useful, lost, failures, attempts, maintenance, minutes[minutes.size() / 2],
               minutes[minutes.size() * 95 / 100], sum / 60 / seeds);
}

}  // namespace

void compare_on_failing_hardware(TraceOptions options, int seeds) {
  std::vector outcomes(kArms.size(), std::vector<Outcome>(seeds));
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t run = next++; run < kArms.size() * seeds; run = next++) {
      TraceOptions own = options;
      own.seed += run % seeds;
      outcomes[run / seeds][run % seeds] = replay_with(kArms[run / seeds], own);
    }
  };
  {
    std::vector<std::jthread> threads(std::max(1U, std::thread::hardware_concurrency()));
    for (std::jthread& thread : threads) thread = std::jthread(work);
  }
  fmt::println("  {:<22}{:>18}{:>33}{:>18}{:>12}", "", "% of chip time", "each seed",
               "minutes stopped", "job-hours");
  fmt::println("  {:<22}{:>9}{:>9}{:>10}{:>10}{:>13}{:>9}{:>9}{:>12}", "", "useful", "lost",
               "failures", "on flaky", "maintenance", "median", "p95", "stopped");
  for (size_t arm = 0; arm < kArms.size(); ++arm) print_arm(kArms[arm].name, outcomes[arm]);
}

}  // namespace slicepack::bench
