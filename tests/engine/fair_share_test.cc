#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

Config sharing_by(Duration half_life, double weight_of_a = 1) {
  return {.teams = {team("a", 0, {}, weight_of_a), team("b", 0), team("c", 0)},
          .half_life = half_life,
          .stores_state = true};
}

void run_for(FailingFleet& fleet, const std::string& ns, Duration time) {
  fleet.submit("past", {.ns = ns});
  fleet.pass(time);
  fleet.finish("past");
}

// Which of the two starts first, if they come in this order.
std::string first_to_start(FailingFleet& fleet, const std::string& older,
                           const std::string& newer) {
  fleet.submit("busy", {.ns = "c"});
  fleet.submit("older", {.ns = older});
  fleet.submit("newer", {.ns = newer});
  fleet.finish("busy");
  return *fleet.running().begin();
}

TEST(FairShare, AHeavyUserYieldsToALightOneThroughARestart) {
  for (const auto& [heavy, light] : {std::pair("a", "b"), {"a-1", "a-2"}}) {
    FailingFleet fleet(1, sharing_by(7 * 24h));
    run_for(fleet, light, 1h);
    run_for(fleet, heavy, 2h);
    fleet.pass(5s);
    fleet.restart();
    EXPECT_EQ(first_to_start(fleet, heavy, light), "newer");
  }
}

TEST(FairShare, UseFadesByItsHalfLife) {
  for (const auto& [pause, first] : {std::pair(60min, "newer"), {180min, "older"}}) {
    FailingFleet fleet(1, sharing_by(1h));
    run_for(fleet, "a", 4min);
    fleet.pass(pause);
    run_for(fleet, "b", 1min);
    EXPECT_EQ(first_to_start(fleet, "a", "b"), first);
  }
}

TEST(FairShare, GoesByWeight) {
  FailingFleet fleet(1, sharing_by(7 * 24h, 3));
  run_for(fleet, "a", 20min);
  run_for(fleet, "b", 10min);
  EXPECT_EQ(first_to_start(fleet, "b", "a"), "newer");
}

TEST(FairShare, WithoutAHalfLifeThePastIsForgotten) {
  FailingFleet fleet(1, sharing_by(0s));
  run_for(fleet, "a", 1h);
  EXPECT_EQ(first_to_start(fleet, "a", "b"), "older");
}

TEST(FairShare, ALongQueueDoesNotKeepATeammateWaitingAndTheReasonSaysSo) {
  for (const int guaranteed : {0, 9}) {
    FailingFleet fleet(1, {.preemption = false, .teams = {team("a", guaranteed)}});
    for (int job = 0; job < 5; ++job) fleet.submit("sweep" + std::to_string(job), {.ns = "a-1"});
    fleet.submit("mate", {.ns = "a-2"});
    // A guaranteed waiter holds room at once, and a hold binds its tier.
    const int ahead = guaranteed > 0 ? 1 : 0;
    EXPECT_EQ(fleet.gang("mate").place_in_line, 1 + ahead);
    EXPECT_THAT(fleet.gang("mate").reason,
                HasSubstr("ahead of older gangs by fair share, as its namespace has used less"));
    EXPECT_THAT(fleet.gang("sweep4").reason, HasSubstr("behind newer gangs by fair share"));
    for (int job = 0; job <= ahead; ++job) fleet.finish("sweep" + std::to_string(job));
    EXPECT_THAT(fleet.running(), ElementsAre("mate"));
  }
}

Config with_max_runtime(int guaranteed) {
  Config config{.teams = {team("a", guaranteed), team("b", 0)}, .stores_state = true};
  config.teams[0].max_runtime = 1h;
  return config;
}

TEST(MaxRuntime, AGangGivesWayOnlyToAWaiterThatCanUseItsRoom) {
  FailingFleet fleet(1, with_max_runtime(1));
  fleet.run("endless", {.ns = "a"});
  fleet.pass(2h);
  fleet.run("too-large", {.ns = "a", .slices = 2});
  fleet.restart();
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.run("next", {.ns = "a"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("endless", EvictionCause::kMaxRuntime)));
}

TEST(MaxRuntime, AGangThatGivesWayQueuesAgainAsNew) {
  FailingFleet fleet(1, with_max_runtime(1));
  for (const char* name : {"endless", "next", "third"}) fleet.run(name, {.ns = "a"});
  fleet.pass(1h);
  fleet.replace_pods("endless");
  EXPECT_THAT(fleet.running(), ElementsAre("next"));
  EXPECT_GT(fleet.gang("endless").place_in_line, fleet.gang("third").place_in_line);
}

TEST(MaxRuntime, StrikesOnTimeAndOnlyABorrowerYieldsToAnotherTeam) {
  for (const int guaranteed : {0, 1}) {
    FailingFleet fleet(1, with_max_runtime(guaranteed));
    fleet.run("endless", {.ns = "a"});
    fleet.run("lower", {.ns = "a", .priority = -1});
    fleet.run("other", {.ns = "b"});
    fleet.pass(59min);
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fleet.pass(1min);
    EXPECT_EQ(fleet.victims().size(), 1 - guaranteed);
  }
}

TEST(MaxRuntime, TheGangsOfOneJobDoNotEvictEachOther) {
  FailingFleet fleet(1, with_max_runtime(0));
  fleet.run("wide", {.ns = "a", .hosts = 4});
  fleet.pass(2h);
  EXPECT_EQ(fleet.slices_of("wide").size(), 1);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(MaxRuntime, ARestartDoesNotResetIt) {
  FailingFleet fleet(1, with_max_runtime(0));
  fleet.run("endless", {.ns = "a"});
  fleet.run("next", {.ns = "a"});
  fleet.pass(50min);
  fleet.crash("endless", "pool0-0");
  fleet.pass(10min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("endless", EvictionCause::kMaxRuntime)));
}

}  // namespace
}  // namespace slicepack::test
