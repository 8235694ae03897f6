#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

FailingFleet::Job elastic(int slices, int min, const std::string& ns = "default") {
  return {.ns = ns, .slices = slices, .terms = {{"gang-set-min", std::to_string(min)}}};
}

TEST(ElasticSet, StartsWithItsMinimumAndGrowsAsRoomComes) {
  FailingFleet fleet(1);
  fleet.run("set", elastic(4, 2));
  EXPECT_EQ(fleet.bound("set-"), 0);
  EXPECT_THAT(fleet.reason("set-7"), HasSubstr("waits for that set to start with 2 gangs"));
  for (int slices = 2; slices <= 5; ++slices) {
    fleet.add(tpu_pool("new" + std::to_string(slices), "2x4"));
    fleet.schedule();
    EXPECT_EQ(fleet.slices_of("set").size(), std::min(slices, 4));
  }
}

TEST(ElasticSet, KeepsFreeRoomForItsFurtherGangsWhileTheFirstAreBound) {
  for (const int priority : {0, 10}) {
    FailingFleet fleet(0);
    FailingFleet::Job set = elastic(2, 1);
    set.priority = priority;
    fleet.run("set", set);
    fleet.run("later", {});
    for (const char* pool : {"a", "b"}) fleet.add(tpu_pool(pool, "2x4"));
    fleet.schedule();
    EXPECT_THAT(fleet.slices_of("set"), ElementsAre("a", "b"));
    EXPECT_THAT(fleet.victims(), IsEmpty());
  }
}

TEST(ElasticSet, CountsAsStoppedOnlyFromWhenNoGangMakesUpForALostOne) {
  FailingFleet fleet(4);
  fleet.run("earlier", {});
  fleet.run("set", elastic(3, 2));
  for (const char* uid : {"earlier-0", "set-0"}) fleet.set_ready(fleet.pods.at(uid).node, false);
  fleet.pass(10min);
  fleet.fail_pod_on(fleet.pods.at("set-5").node);
  fleet.pass(119s);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("set", EvictionCause::kDeadlock)));
}

TEST(ElasticSet, GivesUpSpareGangsOneAtATimeBeforeAnyWholeWorkloadGoes) {
  FailingFleet fleet(5);
  fleet.run("set", elastic(4, 2));
  fleet.run("whole", {});
  for (const auto& [name, left] : {std::pair("a", 6), {"b", 4}}) {
    fleet.run(name, {.priority = 10});
    fleet.replace_pods("set");
    EXPECT_EQ(fleet.bound("set-"), left);
    EXPECT_TRUE(fleet.running().contains(name));
  }
  fleet.run("c", {.priority = 10});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("whole", EvictionCause::kPreemption)));
  fleet.erase("whole");
  fleet.finish("whole");
  fleet.erase("a");
  fleet.finish("a");
  fleet.pass(2s);
  EXPECT_EQ(fleet.bound("set-"), 6);
}

TEST(ElasticSet, GoesWholeIfItWouldFallBelowItsMinimum) {
  FailingFleet fleet(3);
  fleet.run("set", elastic(3, 2));
  fleet.run("urgent", {.priority = 10, .slices = 2});
  EXPECT_EQ(fleet.terminating("set-"), 6);
  EXPECT_TRUE(fleet.workloads.at("set").suspended);
}

TEST(ElasticSet, RunsOnWhicheverSliceItLoses) {
  for (const std::string pool : {"pool0", "pool2"}) {
    FailingFleet fleet(3, {.stores_state = true});
    fleet.run("set", elastic(3, 2));
    for (const std::string& node : {pool + "-0", pool + "-1"}) {
      fleet.remove(fleet.pod_on(node).ref.uid);
      fleet.remove_node(node);
    }
    fleet.replace_pods("set");
    fleet.run("waiter", {});
    fleet.pass(1h);
    fleet.restart();
    fleet.pass(1h);
    EXPECT_EQ(fleet.bound("set-"), 4);
    for (const GangStatus& gang : fleet.engine->gangs()) EXPECT_FALSE(gang.spare && gang.bound > 0);
  }
}

TEST(ElasticSet, BelowItsMinimumItsRoomGoesToAWaiterInTime) {
  FailingFleet fleet(3);
  fleet.run("set", elastic(3, 2));
  for (const char* node : {"pool0-0", "pool0-1", "pool1-0", "pool1-1"}) {
    fleet.remove(fleet.pod_on(node).ref.uid);
    fleet.remove_node(node);
  }
  fleet.replace_pods("set");
  fleet.run("waiter", {});
  fleet.pass(31min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("set", EvictionCause::kIncomplete)));
}

TEST(ElasticSet, KeepsAllItsRoomThroughARestart) {
  FailingFleet fleet(3);
  fleet.run("set", elastic(3, 1));
  fleet.run("waiter", {});
  fleet.crash("set", "pool1-0");
  EXPECT_EQ(fleet.bound("set-"), 6);
}

TEST(ElasticSet, ItsSpareGangsAreCountedLast) {
  FailingFleet fleet(3, {.teams = {team("a", 2), team("b", 1)}});
  fleet.run("set", elastic(2, 1, "a"));
  fleet.run("later", {.ns = "a"});
  EXPECT_EQ(fleet.gang("later").standing, "guaranteed");
  fleet.run("owner", {.ns = "b"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("set", EvictionCause::kReclaim)));
  EXPECT_EQ(fleet.bound("set-"), 2);
}

// Otherwise the further gang would evict, go with its set, and evict again.
TEST(ElasticSet, AFurtherGangBorrowsWhileTheMinimumDoes) {
  FailingFleet fleet(3, {.teams = {team("a", 1), team("b", 0)}});
  fleet.run("borrower", {.ns = "b"});
  fleet.run("set", elastic(3, 2, "a"));
  EXPECT_EQ(fleet.bound("set-"), 4);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(ElasticSet, AFurtherGangHasNoHigherPriorityThanTheMinimum) {
  FailingFleet fleet(2);
  fleet.run("mid", {.priority = 5});
  for (const auto& [name, priority] : {std::pair<std::string, int>("a", 0), {"b", 10}}) {
    for (const char* rank : {"-0", "-1"}) {
      fleet.add(PodBuilder(name + rank)
                    .tpu("2x4")
                    .priority(priority)
                    .gang(name, 2)
                    .annotate("slicepack.io/gang-set", "set")
                    .annotate("slicepack.io/gang-set-size", "2")
                    .annotate("slicepack.io/gang-set-min", "1"));
    }
    fleet.schedule();
  }
  EXPECT_EQ(fleet.bound("a-"), 2);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(ElasticSet, OfNamedGangsHasItsMinimumInAnyOrderOfArrival) {
  std::vector<std::string> names{"a", "b", "c"};
  do {
    FailingFleet fleet(2);
    for (const std::string& name : names) {
      for (const char* rank : {"-0", "-1"}) {
        fleet.add(PodBuilder(name + rank)
                      .tpu("2x4")
                      .gang(name, 2)
                      .annotate("slicepack.io/gang-set", "set")
                      .annotate("slicepack.io/gang-set-size", "3")
                      .annotate("slicepack.io/gang-set-min", "2"));
      }
      fleet.schedule();
      EXPECT_EQ(fleet.running().size(), name == names[0] ? 0 : 2);
    }
    fleet.add(tpu_pool("new", "2x4"));
    fleet.schedule();
    EXPECT_EQ(fleet.running().size(), 3);
    fleet.run("urgent", {.priority = 10});
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("c", EvictionCause::kPreemption)));
  } while (std::ranges::next_permutation(names).found);
}

TEST(ElasticSet, AMinimumAboveTheSizeIsAMistake) {
  FailingFleet fleet(3);
  fleet.run("set", elastic(2, 3));
  EXPECT_THAT(fleet.reason("set-0"), HasSubstr("3 is more than the set's 2 gangs"));
}

TEST(ElasticSet, AGangThatStandsInForALostOneUsesNoMoreOfTheGuarantee) {
  FailingFleet fleet(4, {.teams = {team("a", 3), team("b", 1)}});
  fleet.run("set", elastic(3, 2, "a"));
  fleet.run("later", {.ns = "a"});
  fleet.set_ready("pool0-1", false);
  fleet.run("owner", {.ns = "b"});
  EXPECT_EQ(fleet.gang("later").standing, "guaranteed");
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(ElasticSet, ALostGangThatAnotherStandsInForReclaimsNothing) {
  FailingFleet fleet(4, {.teams = {team("a", 2), team("b", 0)}});
  fleet.run("set", elastic(3, 2, "a"));
  fleet.run("borrower", {.ns = "b", .priority = 100});
  fleet.set_ready("pool0-1", false);
  fleet.pass(10min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(ElasticSet, GivesUpTheSliceOfAFirstGangWhosePodsNeverReturn) {
  FailingFleet fleet(3);
  fleet.run("set", elastic(3, 2));
  for (const char* uid : {"set-0", "set-1"}) fleet.remove(uid);
  fleet.run("waiter", {});
  fleet.pass(29min);
  EXPECT_EQ(fleet.bound("waiter-"), 0);
  for (const GangStatus& gang : fleet.engine->gangs()) EXPECT_NE(gang.state, Phase::kDegraded);
  fleet.pass(1min);
  EXPECT_EQ(fleet.bound("waiter-"), 2);
  EXPECT_EQ(fleet.bound("set-"), 4);
}

TEST(ElasticSet, AStandInOfThePreemptorsOwnTierIsNotEvictedWithItsSet) {
  FailingFleet fleet(
      4, {.teams = {team("a", 0)}, .bookings = {{"two", "a", std::string(kV6e), "2x4", 2}}});
  fleet.run("set", elastic(4, 3, "a"));
  fleet.set_ready("pool0-1", false);
  fleet.run("mate", {.ns = "a"});
  EXPECT_EQ(fleet.terminating("set-2"), 1);
  EXPECT_EQ(fleet.terminating("set-6"), 0);
}

}  // namespace
}  // namespace slicepack::test
