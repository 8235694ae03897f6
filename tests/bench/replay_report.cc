#include "bench/replay_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace slicepack::bench {
namespace {

constexpr std::array<std::string_view, 3> kPolicyNames{"slicepack", "strict FIFO", "first fit"};
constexpr std::array<std::string_view, kUses> kUseNames{"useful",
                                                        "lost to eviction",
                                                        "lost to failures",
                                                        "idle: host down",
                                                        "idle: slice broken",
                                                        "idle: held for a waiter",
                                                        "idle: no waiter fits",
                                                        "idle: no waiter"};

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

using Hours = std::chrono::duration<double, std::ratio<3600>>;

// Over the seeds that have such jobs, the mean of that percentile of their waits.
std::optional<Hours> mean_wait(const std::vector<Week>& weeks, size_t policy, size_t percentile,
                               auto chosen) {
  Hours sum{};
  int seeds = 0;
  for (const Week& week : weeks) {
    std::vector<Duration> waits;
    for (size_t j = 0; j < week.trace.jobs.size(); ++j) {
      const Outcome::Fate& fate = week.outcomes[policy].jobs[j];
      if (chosen(week.trace.jobs[j], fate)) waits.push_back(fate.wait);
    }
    if (waits.empty()) continue;
    std::ranges::sort(waits);
    sum += waits[std::min(waits.size() * percentile / 100, waits.size() - 1)];
    ++seeds;
  }
  return seeds > 0 ? std::optional(sum / seeds) : std::nullopt;
}

struct Headline {
  std::string_view key;
  std::string_view label;
  std::optional<double> value;
};

std::vector<Headline> headlines(const std::vector<Week>& weeks, size_t policy) {
  const auto figure = [&](size_t percentile, double per_hour, auto chosen) {
    return mean_wait(weeks, policy, percentile, chosen).transform([=](Hours wait) {
      return wait.count() * per_hour;
    });
  };
  using Fate = Outcome::Fate;
  const auto large = [](const Job& job, const Fate&) {
    return job.hosts() >= 128 && job.workload.priority > kBatch;
  };
  const auto whole_pool = [](const Job& job, const Fate&) {
    return job.hosts() == 64 && job.workload.priority > kBatch;
  };
  const auto entitled = [](const Job&, const Fate& fate) { return fate.entitled; };
  return {{"longestLargeWaitHours", "128+ hosts, longest wait (h)", figure(100, 1, large)},
          {"median64HostWaitHours", "64 hosts, median wait (h)", figure(50, 1, whole_pool)},
          {"guaranteedWaitP95Minutes", "within guarantee, p95 (min)", figure(95, 60, entitled)}};
}

}  // namespace

void print_tables(const std::vector<Week>& weeks) {
  const size_t policies = weeks[0].outcomes.size();
  print_chip_time(weeks, policies);
  fmt::print("\n  Means of the seeds; the first two are of urgent and normal jobs\n");
  const std::vector<Headline> rows = headlines(weeks, 0);
  for (size_t row = 0; row < rows.size(); ++row) {
    if (!rows[row].value) continue;
    print_row(rows[row].label, policies, [&](size_t p) {
      return fmt::format("{:.1f}", headlines(weeks, p)[row].value.value_or(0));
    });
  }
  fmt::print("\n  Hours to first start: median/p95/longest (jobs not started by the end)\n");
  print_waits(weeks, policies, "Urgent and normal priority",
              [](const Job& job) { return job.workload.priority > kBatch; });
  print_waits(weeks, policies, "Batch priority, which bears the excess demand",
              [](const Job& job) { return job.workload.priority == kBatch; });
}

void print_json(const std::vector<Week>& weeks) {
  using Json = nlohmann::ordered_json;
  constexpr std::array kPolicyKeys{"slicepack", "strictFifo", "firstFit"};
  constexpr std::array<std::string_view, kUses> kUseKeys{
      "useful",      "lostToEviction", "lostToFailures", "hostDown",
      "sliceBroken", "held",           "noWaiterFits",   "noWaiter"};
  const auto seeds = static_cast<double>(weeks.size());
  Json policies;
  for (size_t p = 0; p < weeks[0].outcomes.size(); ++p) {
    Json& figures = policies[kPolicyKeys[p]];
    for (size_t use = 0; use < kUses; ++use) {
      double percent = 0;
      for (const Week& week : weeks) percent += 100 * week.outcomes[p].shares[use] / seeds;
      figures[fmt::format("{}Percent", kUseKeys[use])] = percent;
    }
    for (const auto& [key, label, value] : headlines(weeks, p))
      figures[key] = value ? Json(*value) : Json();
    for (const Week& week : weeks) {
      figures["usefulPercentBySeed"].push_back(100 * week.outcomes[p].shares[kUseful]);
      figures["evictionsBySeed"].push_back(week.outcomes[p].evictions);
    }
  }
  const Json report{{"seeds", weeks.size()},
                    {"chips", weeks[0].trace.nodes.size() * kChipsPerHost},
                    {"policies", policies}};
  fmt::println("{}", report.dump(2));
}

}  // namespace slicepack::bench
