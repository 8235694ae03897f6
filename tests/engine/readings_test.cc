#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// A full slice, and 500 small nodes.
struct Readings : SharedFleet, testing::Test {
  Readings() : SharedFleet({.steps_per_quantum = kStepsPerQuantum}, 1) {
    for (int i = 0; i < 500; ++i) engine->put_node(NodeBuilder("cpu" + std::to_string(i)));
    submit("running", {});
  }

  // Too large for any node.
  static Pod misfit(const std::string& name, int terms) {
    Pod pod = PodBuilder(name).wants(kCpu, "1000");
    for (int i = 0; i < terms; ++i) {
      pod.rules.edit().anti_affinity.push_back(
          {.selector = {{.key = "app", .values = {name}}}, .topology_key = std::to_string(i)});
    }
    return pod;
  }

  // The most steps of planning in one piece.
  int64_t longest_piece(Reading reading) const {
    int64_t most = 0;
    int64_t before = engine->planning_steps();
    const auto count = [&] {
      const int64_t steps = engine->planning_steps();
      most = std::max(most, steps - std::exchange(before, steps));
    };
    for (auto piece = reading.begin(); piece != reading.end(); ++piece) count();
    count();
    return most;
  }
};

TEST_F(Readings, APieceDoesNotGrowWithTheNumberOfPods) {
  add(misfit("first", 2));
  std::vector<PodStatus> one;
  const int64_t alone = longest_piece(engine->read_pending_singles(one));
  EXPECT_GT(alone, 0);

  for (int i = 0; i < 50; ++i) add(misfit("pod" + std::to_string(i), 2));
  std::vector<PodStatus> many;
  EXPECT_EQ(longest_piece(engine->read_pending_singles(many)), alone);
  ASSERT_EQ(many.size(), 51);
  EXPECT_EQ(many.back().reason, one.at(0).reason);
}

TEST_F(Readings, APodWithTooManyRulesIsNotCheckedAndQuotesKubeScheduler) {
  Pod pod = misfit("heavy", 1000);
  pod.unschedulable_message = "0/502 nodes are available: 502 Insufficient cpu.";
  add(pod);
  std::vector<PodStatus> singles;
  EXPECT_EQ(longest_piece(engine->read_pending_singles(singles)), 0);
  EXPECT_THAT(singles.at(0).reason, HasSubstr("kube-scheduler says: 0/502 nodes"));
}

TEST_F(Readings, SurviveAChangeAfterAnyPiece) {
  for (int last = 0, pieces = 1; last < pieces; ++last) {
    submit("first", {});
    submit("second", {.slices = 2});
    add(misfit("single", 0));
    std::vector<GangStatus> gangs;
    std::vector<StatusSummary> summaries;
    std::vector<PodStatus> singles;
    std::vector<ChipUsage> usage;
    Totals totals;
    pieces = 0;
    std::array all{engine->read_gangs(gangs), engine->read_summaries(summaries),
                   engine->read_totals(totals), engine->read_usage(usage),
                   engine->read_pending_singles(singles)};
    for (Reading& reading : all) {
      for (auto piece = reading.begin(); piece != reading.end(); ++piece) {
        if (pieces++ != last) continue;
        remove("single");
        finish("second");
        finish("running");
      }
    }
    EXPECT_EQ(std::ranges::count(gangs, "first", &GangStatus::name), 1) << last;
    for (const GangStatus& gang : gangs) {
      if (gang.state == Phase::kRunning) {
        EXPECT_THAT(gang.reason, Not(HasSubstr("in line")));
      }
    }
    remove("single");
    for (const char* name : {"second", "first", "running"}) finish(name);
    pass(std::chrono::minutes(5));
    submit("running", {});
  }
}

}  // namespace
}  // namespace slicepack::test
