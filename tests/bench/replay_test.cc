#include "bench/replay.h"
#include "bench/history.h"

#include <gtest/gtest.h>

#include <gmock/gmock.h>
#include <numeric>
#include <sstream>

namespace slicepack::bench {
namespace {

using namespace std::chrono_literals;

Job job(std::string name, std::string_view topology, Duration arrival, Duration length,
        int32_t priority = kNormal) {
  return {.workload = {.name = std::move(name),
                       .topology = topology,
                       .pool_topology = "8x8",
                       .priority = priority},
          .arrival = arrival,
          .length = length,
          .checkpoint_interval = 20min,
          .grace_period = 1min};
}

Trace one_pool(Duration end) { return {.end = end, .nodes = tpu_pool(0, "8x8", {"4x4"})}; }

TEST(Replay, BooksAnEviction) {
  Trace trace = one_pool(200min);
  trace.jobs = {job("victim", "8x8", 0min, 60min, kBatch), job("urgent", "8x8", 50min, 30min)};
  const Outcome outcome = replay(trace, Policy::kSlicepack);
  EXPECT_EQ(outcome.evictions, 1);
  EXPECT_EQ(outcome.jobs[1].wait, 1min);
  EXPECT_NEAR(outcome.shares[kUseful], (60 + 30) / 200.0, 1e-9);
  // Since the checkpoint, the grace period, and the restore.
  EXPECT_NEAR(outcome.shares[kEviction], (10 + 1 + 2) / 200.0, 1e-9);
}

TEST(Replay, BooksAFailure) {
  Trace trace = one_pool(200min);
  trace.jobs = {job("unlucky", "8x8", 0min, 60min)};
  trace.failures = {{.node = 3, .at = 25min, .repaired_at = 57min}};
  const Outcome outcome = replay(trace, Policy::kSlicepack);
  EXPECT_NEAR(outcome.shares[kUseful], 60 / 200.0, 1e-9);
  // Since the checkpoint, 15 of 16 hosts waiting for the repair, and the restore.
  EXPECT_NEAR(outcome.shares[kFailure], (5 + (32 * 15 / 16.0) + 2) / 200, 1e-9);
}

Trace two_pools(Duration end) {
  Trace trace = one_pool(end);
  trace.nodes.append_range(tpu_pool(1, "8x8", {"4x4"}));
  return trace;
}

TEST(Replay, AStoppedJobWorksAgainAfterRelocateAfterAndItsGracePeriod) {
  Trace trace = two_pools(200min);
  trace.jobs = {job("unlucky", "8x8", 0min, 60min)};
  trace.failures = {{.node = 3, .at = 25min, .repaired_at = 100min}};
  EXPECT_THAT(replay(trace, Policy::kSlicepack).recoveries, testing::ElementsAre(2min + 1min));
  EXPECT_THAT(replay(trace, Policy::kSlicepack, {.relocate_after = {}}).recoveries,
              testing::ElementsAre(75min));
}

TEST(Replay, AnElasticJobWorksOnAtHalfItsSpeed) {
  Trace trace = two_pools(200min);
  trace.jobs = {job("elastic", "8x8", 0min, 1000min)};
  trace.jobs[0].workload.gangs = 2;
  trace.jobs[0].workload.job_set = true;
  trace.jobs[0].workload.min_gangs = 1;
  trace.failures = {{.node = 3, .at = 102min, .repaired_at = 1000min}};
  // Its second gang costs it one restore, and the failure a grace period and another.
  EXPECT_EQ(replay(trace, Policy::kSlicepack).jobs[0].progress, 100min + 47min + 30s);
}

TEST(Replay, SmallJobsStarveALargeOneOnlyUnderFirstFit) {
  Trace trace = one_pool(24h);
  trace.jobs = {job("first", "4x4", 0min, 50min), job("large", "8x8", 1min, 1h)};
  for (Duration at = 2min; at < trace.end; at += 20min) {
    trace.jobs.push_back(job("small-" + std::to_string(at.count()), "4x4", at, 50min));
  }
  EXPECT_EQ(replay(trace, Policy::kStrictFifo).jobs[1].wait, 49min);
  // One small job passes it before the timeout.
  EXPECT_EQ(replay(trace, Policy::kSlicepack).jobs[1].wait, 51min);
  EXPECT_FALSE(replay(trace, Policy::kFirstFit).jobs[1].started);
}

TEST(Replay, AJobWithinItsGuaranteeWaitsOnlyForTheGracePeriod) {
  Trace trace = one_pool(200min);
  trace.teams = {{.name = "a", .namespaces = {"a"}, .guaranteed = {{std::string(kTpu), 0}}},
                 {.name = "b", .namespaces = {"b"}, .guaranteed = {{std::string(kTpu), 16}}}};
  trace.jobs = {job("borrower", "8x8", 0min, 100min), job("owner", "4x4", 10min, 30min),
                job("greedy", "4x4", 11min, 30min)};
  for (Job& each : trace.jobs) each.workload.team = &each == trace.jobs.data() ? "a" : "b";
  const Outcome outcome = replay(trace, Policy::kSlicepack);
  EXPECT_TRUE(outcome.jobs[1].entitled);
  EXPECT_FALSE(outcome.jobs[2].entitled);
  EXPECT_EQ(outcome.jobs[1].wait, 1min);
  EXPECT_EQ(replay(trace, Policy::kFirstFit).jobs[1].wait, 90min);
}

TEST(History, IsReadAsSpreadsheetsSaveIt) {
  std::istringstream csv(
      "\xEF\xBB\xBF\"gpus\",submitted,seconds\r\n3,2026-01-02 00:00:00,60\r\n100, "
      "2026-01-01T23:00:00,5\r\n,,\r\n");
  const Trace trace = make_trace({}, read_history(csv).value());
  ASSERT_EQ(trace.jobs.size(), 2);
  EXPECT_EQ(trace.jobs[0].hosts(), 128);
  EXPECT_EQ(trace.jobs[1].hosts(), 4);
  EXPECT_EQ(trace.jobs[1].arrival, 1h);
}

TEST(History, NamesTheLineAndTheCause) {
  for (const auto& [text, cause] :
       {std::pair("submitted;seconds;hosts\n", "with commas"),
        {"submitted,seconds,hosts\n", "no job"},
        {"submitted,seconds,hosts\n1/2/26,5,4\n", "line 2: \"1/2/26\" is not a time"},
        {"submitted,seconds,hosts\n2026-01-02 00:00:00,5\n", "2 cells for 3 columns"}}) {
    std::istringstream csv(text);
    EXPECT_THAT(read_history(csv).error(), testing::HasSubstr(cause));
  }
}

TEST(Replay, AccountsAddUpUnderEveryPolicy) {
  const Trace trace = make_trace({.warm_up = 0h, .measured = 12h});
  for (const Policy policy : {Policy::kSlicepack, Policy::kStrictFifo, Policy::kFirstFit}) {
    SCOPED_TRACE(static_cast<int>(policy));
    const Outcome outcome = replay(trace, policy);
    const auto& shares = outcome.shares;
    EXPECT_NEAR(shares[kUseful] + shares[kEviction] + shares[kFailure], outcome.occupied, 1e-9);
    // Idle time is sampled.
    EXPECT_NEAR(std::reduce(shares.begin(), shares.end()), 1, 0.01);
    Duration work{};
    for (size_t j = 0; j < trace.jobs.size(); ++j) {
      const Outcome::Fate& fate = outcome.jobs[j];
      work += fate.progress * trace.jobs[j].hosts();
      EXPECT_EQ(fate.finished, fate.progress == trace.jobs[j].length);
    }
    EXPECT_NEAR(shares[kUseful], 1.0 * work / (trace.end * trace.nodes.size()), 1e-9);
  }
}

TEST(Replay, TheLargestJobsStartWhileDemandExceedsSupply) {
  const Trace trace = make_trace({.priorities = false, .warm_up = 0h, .measured = 48h});
  const Outcome outcome = replay(trace, Policy::kSlicepack);
  int large = 0;
  for (size_t j = 0; j < trace.jobs.size(); ++j) {
    if (trace.jobs[j].hosts() < 128 || trace.jobs[j].arrival > 12h) continue;
    ++large;
    EXPECT_TRUE(outcome.jobs[j].started) << trace.jobs[j].workload.name;
  }
  EXPECT_GT(large, 0);
}

}  // namespace
}  // namespace slicepack::bench
