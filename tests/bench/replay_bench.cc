// Replays a week of a full fleet through the engine, beside two baselines. docs/performance.md
// describes the workload.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <span>
#include <thread>

#include "bench/replay.h"
#include "model/text.h"

namespace slicepack::bench {
namespace {

constexpr std::string_view kUsage =
    "usage: replay_bench [--seeds 3] [--first-seed 1] [--days 7] [--load PERCENT] [--priorities "
    "0|1]\n"
    "                    [--starvation-timeout MINUTES] [--preemption 0|1] [--baselines 0|1]\n";

constexpr std::array<std::string_view, 3> kPolicyNames{"slicepack", "strict FIFO", "first fit"};
constexpr std::array<std::string_view, kUses> kUseNames{"useful",
                                                        "lost to eviction",
                                                        "lost to failures",
                                                        "idle: host down",
                                                        "idle: slice broken",
                                                        "idle: held for a waiter",
                                                        "idle: no waiter fits",
                                                        "idle: no waiter"};

struct Week {
  Trace trace;
  std::vector<Outcome> outcomes;  // By policy.
};

// One line of a table: a label, and a cell for each policy.
void print_row(std::string_view label, size_t policies, auto cell) {
  fmt::print("  {:<30}", label);
  for (size_t p = 0; p < policies; ++p) fmt::print("{:>26}", cell(p));
  fmt::print("\n");
}

void print_chip_time(const std::vector<Week>& weeks, size_t policies) {
  const auto mean = [&](size_t p, auto figure) {
    double sum = 0;
    for (const Week& week : weeks) sum += figure(week.outcomes[p]);
    return sum / static_cast<double>(weeks.size());
  };
  print_row("% of all chip time", policies, [](size_t p) { return kPolicyNames[p]; });
  for (size_t use = 0; use < kUses; ++use) {
    print_row(kUseNames[use], policies, [&](size_t p) {
      return fmt::format("{:.1f}", mean(p, [&](const Outcome& o) { return 100 * o.shares[use]; }));
    });
  }
  print_row("useful, worst to best seed", policies, [&](size_t p) {
    const auto useful = [p](const Week& week) { return 100 * week.outcomes[p].shares[kUseful]; };
    return fmt::format("{:.1f} to {:.1f}", useful(std::ranges::min(weeks, {}, useful)),
                       useful(std::ranges::max(weeks, {}, useful)));
  });
  print_row("jobs evicted, each seed", policies, [&](size_t p) {
    return fmt::format("{:.0f}", mean(p, [](const Outcome& o) { return o.evictions; }));
  });
}

// A job that never started counts with its wait so far, so that starving a job cannot look good.
void print_waits(const std::vector<Week>& weeks, size_t policies, std::string_view title,
                 auto chosen) {
  constexpr std::array<std::pair<int, int>, 4> kSizes{{{2, 8}, {16, 32}, {64, 64}, {128, 256}}};
  for (const auto& [least, most] : kSizes) {
    std::vector<std::vector<double>> hours(policies);
    std::vector<int> never(policies);
    for (const Week& week : weeks) {
      for (size_t j = 0; j < week.trace.jobs.size(); ++j) {
        const Job& job = week.trace.jobs[j];
        if (job.hosts() < least || job.hosts() > most || !chosen(job)) continue;
        for (size_t p = 0; p < policies; ++p) {
          const Outcome::Fate& fate = week.outcomes[p].jobs[j];
          hours[p].push_back(std::chrono::duration<double, std::ratio<3600>>(fate.wait).count());
          never[p] += fate.started ? 0 : 1;
        }
      }
    }
    if (hours[0].empty()) continue;
    if (least == kSizes[0].first) fmt::print("\n  {}\n", title);
    const std::string size =
        least == most ? fmt::to_string(most) : fmt::format("{}-{}", least, most);
    print_row(fmt::format("{} hosts, {} jobs", size, hours[0].size()), policies, [&](size_t p) {
      std::vector<double>& all = hours[p];
      std::ranges::sort(all);
      return fmt::format("{:.1f}/{:.1f}/{:.1f} ({})", all[all.size() / 2],
                         all[all.size() * 95 / 100], all.back(), never[p]);
    });
  }
}

int run(std::span<char*> arguments) {
  std::map<std::string_view, int64_t> flags{
      {"--seeds", 3},      {"--days", 7},       {"--first-seed", 1}, {"--load", 110},
      {"--priorities", 1}, {"--preemption", 1}, {"--baselines", 1},  {"--starvation-timeout", 5}};
  for (size_t i = 0; i < arguments.size(); i += 2) {
    const auto value = i + 1 < arguments.size() ? parse_integer(arguments[i + 1]) : std::nullopt;
    if (!flags.contains(arguments[i]) || !value || *value < 0) {
      fmt::print(stderr, "cannot use {}\n{}", quote(arguments[i]), kUsage);
      return 2;
    }
    flags[arguments[i]] = *value;
  }
  const Config config{.starvation_timeout = std::chrono::minutes(flags["--starvation-timeout"]),
                      .preemption = flags["--preemption"] != 0};
  const size_t policies = flags["--baselines"] != 0 ? kPolicyNames.size() : 1;
  std::vector<Week> weeks(std::max<int64_t>(flags["--seeds"], 1));
  for (auto seed = static_cast<uint64_t>(flags["--first-seed"]); Week& week : weeks) {
    week.trace = make_trace({.seed = seed++,
                             .load = static_cast<double>(flags["--load"]) / 100,
                             .priorities = flags["--priorities"] != 0,
                             .measured = std::chrono::days(std::max<int64_t>(flags["--days"], 1))});
    week.outcomes.resize(policies);
  }
  for (Week& week : weeks) {
    std::vector<std::jthread> threads;
    threads.reserve(policies);
    for (size_t p = 0; p < policies; ++p) {
      threads.emplace_back(
          [&, p] { week.outcomes[p] = replay(week.trace, static_cast<Policy>(p), config); });
    }
  }
  fmt::print("  {} chips, demand {}% of supply, {} of {} after a day's warm-up\n\n",
             weeks[0].trace.nodes.size() * kChipsPerHost, flags["--load"],
             count_of(std::ssize(weeks), "seed"), count_of(flags["--days"], "day"));
  print_chip_time(weeks, policies);
  fmt::print("\n  Hours to first start: median/p95/longest (jobs not started by the end)\n");
  print_waits(weeks, policies, "Urgent and normal priority",
              [](const Job& job) { return job.workload.priority > kBatch; });
  print_waits(weeks, policies, "Batch priority, which bears the excess demand",
              [](const Job& job) { return job.workload.priority == kBatch; });
  return 0;
}

}  // namespace
}  // namespace slicepack::bench

int main(int argc, char** argv) {
  return slicepack::bench::run(std::span(argv, argv + argc).subspan(1));
}
