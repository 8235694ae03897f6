// When room that is kept for a workload moves, is lent, or goes to another.

#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::set<std::string> kept_for(const Rig& rig, const std::string& name) {
  std::set<std::string> nodes;
  for (const KeptRoom& room : rig.engine->kept_room()) {
    if (!room.owner.ends_with("/" + name)) continue;
    for (const KeptRoom::Spot& spot : room.spots) nodes.insert(spot.node);
  }
  return nodes;
}

void fail(Rig& rig, const std::string& uid) {
  Pod pod = rig.pods.at(uid);
  pod.phase = PodPhase::kFailed;
  rig.add(pod);
}

PodBuilder on_gpus(const std::string& name, int size, int gpus) {
  return PodBuilder(name)
      .gang(name.substr(0, name.find('-')), size)
      .wants(kGpu, std::to_string(gpus));
}

TEST(KeptRoom, AHoldOutlastsTheDryRunOfAnEvictionThatIsRefused) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "8"), NodeBuilder("b").has(kGpu, "8")});
  rig.add(PodBuilder("peer").wants(kGpu, "4").priority(1).on("a"));
  rig.undeletable = {"guarded-0", "guarded-1"};
  for (const std::string& name : rig.undeletable)
    rig.add(PodBuilder(name).wants(kGpu, "4").on("b"));
  rig.add(PodBuilder("large").wants(kGpu, "8").priority(1));
  rig.schedule();
  rig.advance(10min);
  ASSERT_THAT(kept_for(rig, "large"), ElementsAre("a"));
  rig.add(PodBuilder("small").wants(kGpu, "4").priority(1));
  rig.advance(10min);
  EXPECT_EQ(rig.nominated("small"), 0);
  EXPECT_THAT(kept_for(rig, "large"), ElementsAre("a"));
}

TEST(KeptRoom, RoomThatWaitsOnlyForASlowVictimIsNotLentAtOnce) {
  SharedFleet fleet({.starvation_timeout = 1s}, 2);
  fleet.grace = 30s;
  fleet.submit("slow", {.slices = 2});
  fleet.submit("high", {.priority = 1, .slices = 2});
  fleet.remove("slow-0");
  fleet.remove("slow-1");
  fleet.submit("filler", {});
  for (int minutes = 0; minutes < 10; ++minutes) fleet.pass(1min);
  EXPECT_EQ(fleet.bound("filler"), 0);
  fleet.pass(5min);
  EXPECT_EQ(fleet.bound("filler"), 2);
}

TEST(KeptRoom, ARestartsRoomIsNotTakenForPodsThatDoNotExist) {
  SharedFleet fleet({}, 2);
  fleet.submit("set", {.priority = 1, .slices = 2});
  fleet.add(tpu_pool("spare", "2x4"));
  fleet.submit("job", {});
  const std::string lost = fleet.pods.at("set-2").node;
  for (const char* uid : {"set-2", "set-3"}) fleet.remove(uid);
  fleet.remove_node(lost);
  fail(fleet, "job-0");
  fleet.remove_all("job-");
  fleet.pass(5s);
  fleet.submit("job", {});
  EXPECT_EQ(fleet.bound("job"), 2);
}

TEST(KeptRoom, AGangThatRestartsWholeReturnsToItsOwnNodes) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "8"), NodeBuilder("b").has(kGpu, "8")});
  const auto member = [](const char* name) { return on_gpus(name, 2, 8).owner("Job", "g"); };
  for (const char* name : {"g-0", "g-1"}) rig.add(member(name));
  rig.schedule();
  rig.add(NodeBuilder("c").has(kGpu, "8"));
  Pod leaving = rig.pods.at("g-0");
  leaving.terminating = true;
  leaving.grace_ends = rig.now + 30s;
  rig.add(leaving);
  fail(rig, "g-1");
  EXPECT_THAT(kept_for(rig, "g"), ElementsAre("a", "b"));
}

TEST(KeptRoom, AReplacementWaitsOnlyAMomentForItsOwnNodeToDrain) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "8"), NodeBuilder("b").has(kGpu, "8")});
  for (const char* name : {"g-0", "g-1"}) rig.add(on_gpus(name, 2, 8));
  rig.schedule();
  rig.add(NodeBuilder("c").has(kGpu, "8"));
  Pod leaving = rig.pods.at("g-0");
  leaving.terminating = true;
  leaving.grace_ends = rig.now + 1h;
  rig.add(leaving);
  rig.add(on_gpus("g-2", 2, 8));
  rig.advance(2s);
  rig.schedule();
  EXPECT_EQ(rig.pods.at("g-2").node, "c");
}

TEST(KeptRoom, ARestartThatHasLostRoomIsGuaranteedOnlyIfAllOfItFits) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 3);
  fleet.submit("set", {.ns = "red", .priority = 2, .slices = 2});
  fleet.submit("small", {.ns = "red", .priority = 1});
  const std::array lost{fleet.pods.at("set-0").node, fleet.pods.at("set-1").node};
  for (const std::string& node : lost) fleet.remove_node(node);
  fleet.remove_all("set-");
  fleet.submit("set", {.ns = "red", .priority = 2, .slices = 2});
  fleet.pass(10min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(KeptRoom, AStartedGangKeepsTheRoomThatAStuckVictimBars) {
  Rig rig;
  rig.grace = 30s;
  for (const char* name : {"a", "b", "c"}) rig.add(NodeBuilder(name).has(kGpu, "8"));
  rig.add(PodBuilder("low").wants(kGpu, "4").on("c"));
  for (const char* name : {"g-0", "g-1"}) rig.add(on_gpus(name, 2, 8).priority(1));
  rig.schedule();
  const std::string lost = rig.pods.at("g-1").node;
  rig.remove("g-1");
  rig.remove_node(lost);
  rig.add(on_gpus("g-2", 2, 8).priority(1));
  rig.schedule();
  ASSERT_EQ(rig.terminating("low"), 1);
  rig.add(PodBuilder("again").wants(kGpu, "4"));
  rig.advance(3min);
  rig.schedule();
  EXPECT_EQ(rig.bound("again"), 0);
}

TEST(KeptRoom, ASinglePodWhoseNominatedNodeIsTakenJoinsTheQueue) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "8"), NodeBuilder("b").has(kGpu, "8")});
  rig.add(PodBuilder("low").wants(kGpu, "8").on("a"));
  rig.add(PodBuilder("peer").wants(kGpu, "8").priority(1).on("b"));
  Pod pod = PodBuilder("high").wants(kGpu, "8").priority(1);
  pod.nominated_node = "b";
  rig.add(pod);
  rig.schedule();
  EXPECT_EQ(rig.terminating("low"), 1);
}

TEST(KeptRoom, AGangDoesNotReturnToASliceThatItsSiblingHasTaken) {
  SharedFleet fleet({}, 2);
  fleet.submit("set", {.slices = 2});
  Node successor = fleet.nodes.at(fleet.pods.at("set-0").node);
  const std::string sibling_host = fleet.pods.at("set-2").node;
  fleet.remove_node(successor.name);
  successor.name += "-new";
  fleet.add(successor);
  for (const char* uid : {"set-1", "set-2", "set-3"}) fleet.remove(uid);
  fleet.remove_node(sibling_host);
  for (const int index : {2, 3}) fleet.add(SharedFleet::pod_of("set", index, {.slices = 2}));
  fleet.schedule();
  fleet.add(SharedFleet::pod_of("set", 1, {.slices = 2}));
  fleet.remove("set-3");
  fleet.schedule();
  EXPECT_TRUE(fleet.pods.at("set-1").node.empty() || fleet.pods.at("set-2").node.empty());
}

TEST(KeptRoom, AStartedSetStartsNoGangInASliceThatIsStillDraining) {
  SharedFleet fleet({}, 3);
  fleet.submit("set", {.priority = 1, .slices = 2});
  fleet.submit("low", {});
  const std::string lost = fleet.pods.at("set-2").node;
  for (const char* uid : {"set-2", "set-3"}) fleet.remove(uid);
  fleet.remove_node(lost);
  for (const int index : {2, 3})
    fleet.add(SharedFleet::pod_of("set", index, {.priority = 1, .slices = 2}));
  fleet.schedule();
  ASSERT_EQ(fleet.terminating("low"), 2);
  fleet.remove("low-0");
  fleet.schedule();
  EXPECT_EQ(fleet.bound("set"), 2);
  fleet.let_victims_go();
  EXPECT_EQ(fleet.bound("set"), 4);
}

TEST(KeptRoom, RoomBehindAStuckVictimMayLoseANodeDuringARestart) {
  SharedFleet fleet({}, 2);
  fleet.grace = 30s;
  fleet.submit("top", {.priority = 2});
  fleet.submit("low", {});
  fleet.submit("high", {.priority = 1});
  fleet.pass(2min);
  fleet.nodes.erase(fleet.pods.at("low-1").node);
  fleet.restart();
  EXPECT_NO_THROW(fleet.engine->check_invariants());
  EXPECT_EQ(fleet.bound("high"), 0);
}

TEST(KeptRoom, APreemptorKeepsItsRoomBehindAStuckPodThatWasNotItsVictim) {
  Rig rig;
  for (const char* name : {"a", "b"}) rig.add(NodeBuilder(name).has(kGpu, "8"));
  Pod leaving = PodBuilder("leaving").wants(kGpu, "8").on("a");
  leaving.terminating = true;
  leaving.grace_ends = rig.now;
  rig.add(leaving);
  rig.add(PodBuilder("low").wants(kGpu, "8").on("b"));
  for (const char* name : {"g-0", "g-1"}) rig.add(on_gpus(name, 2, 8).priority(1));
  rig.schedule();
  ASSERT_EQ(rig.terminating("low"), 1);
  rig.advance(1min);
  rig.remove("low");
  rig.add(PodBuilder("again").wants(kGpu, "8"));
  rig.schedule();
  EXPECT_EQ(rig.bound("again"), 0);
}

TEST(KeptRoom, AGangWithAnUnknownRuleEvictsAnIncompleteOneThoughPreemptionIsOff) {
  SharedFleet fleet({.preemption = false, .incomplete_timeout = 1min}, 1);
  fleet.submit("part", {});
  fleet.remove("part-1");
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("job", i, {.priority = 1});
    pod.rules.edit().unmodelled = {Unmodelled::Cause::kUnknownField, "it has an unknown field"};
    fleet.add(pod);
  }
  fleet.pass(2min);
  EXPECT_EQ(fleet.terminating("part"), 1);
}

TEST(KeptRoom, APreemptorThatTwiceMetStuckPodsTakesNoMoreRoomThatIsDraining) {
  SharedFleet fleet({}, 3);
  fleet.grace = 30s;
  for (const char* name : {"a", "b", "c"}) fleet.submit(name, {.priority = *name == 'c' ? 0 : 9});
  const auto delete_slowly = [&fleet](const std::string& job) {
    for (const char* rank : {"-0", "-1"}) {
      Pod pod = fleet.pods.at(job + rank);
      pod.terminating = true;
      pod.grace_ends = fleet.now + 30s;
      fleet.add(pod);
    }
    fleet.pass(1s);
    return std::set{fleet.pods.at(job + "-0").node, fleet.pods.at(job + "-1").node};
  };
  fleet.submit("urgent", {.priority = 5});
  fleet.pass(90s);
  const auto second = delete_slowly("a");
  ASSERT_EQ(kept_for(fleet, "urgent"), second);
  fleet.pass(90s);
  delete_slowly("b");
  EXPECT_EQ(kept_for(fleet, "urgent"), second);
  fleet.remove_all("b-");
  fleet.schedule();
  EXPECT_EQ(fleet.bound("urgent-"), 2);
}

TEST(KeptRoom, APreemptorThatLostItsRoomAndThenMetStuckPodsEvictsNoMore) {
  SharedFleet fleet({}, 3);
  fleet.grace = 30s;
  for (const char* name : {"a", "b", "c"}) fleet.submit(name, {.priority = *name - 'a'});
  fleet.submit("urgent", {.priority = 5});
  fleet.submit("top", {.priority = 9});
  fleet.remove_all("a-");
  fleet.schedule();
  ASSERT_THAT(fleet.running(), ElementsAre("c", "top"));
  fleet.pass(10min);
  EXPECT_EQ(fleet.terminating("c-"), 0);
  fleet.let_victims_go();
  EXPECT_EQ(fleet.bound("urgent-"), 2);
}

TEST(KeptRoom, AHigherTierThatOnlyWaitsLeavesAPreemptorTheRoomThatItEvictedFor) {
  SharedFleet fleet({.starvation_timeout = 1s}, 2);
  fleet.submit("top", {.priority = 9});
  fleet.submit("low", {});
  fleet.submit("middle", {.priority = 1, .terms = {{"interruptible", "false"}}});
  fleet.submit("high", {.priority = 2, .slices = 2});
  fleet.pass(5s);
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("middle", "top"));
  fleet.finish("top");
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("high"));
}

TEST(KeptRoom, OfVictimsThatComeBackTogetherTheOlderHolds) {
  SharedFleet fleet({}, 2);
  for (const char* name : {"older", "younger"}) fleet.submit(name, {});
  fleet.pass(1h);
  fleet.submit("urgent", {.priority = 1, .slices = 2});
  fleet.let_victims_go();
  for (const std::string name : {"younger", "older"}) {
    fleet.advance(10ms);
    for (int i = 0; i < 2; ++i) {
      Pod pod = SharedFleet::pod_of(name, i, {});
      pod.ref.uid += "-again";
      fleet.add(pod);
    }
  }
  fleet.pass(1s);
  EXPECT_THAT(kept_for(fleet, "older"), testing::SizeIs(2));
  EXPECT_THAT(kept_for(fleet, "younger"), IsEmpty());
}

TEST(KeptRoom, NoGuestCrowdsOutAPreemptorThatHasClearedTheRestOfTheHost) {
  Rig rig({.starvation_timeout = 0s});
  for (const char* name : {"a", "b"}) rig.add(NodeBuilder(name).has(kGpu, "4"));
  rig.add(PodBuilder("peer").wants(kCpu, "8").priority(9).on("b"));
  rig.add(PodBuilder("low").wants(kGpu, "3").on("a"));
  for (const char* name : {"large-0", "large-1"})
    rig.add(PodBuilder(name).gang("large", 2).wants(kCpu, "7").wants(kGpu, "1").priority(9));
  rig.advance(1s);
  rig.schedule();
  rig.add(PodBuilder("mid").wants(kCpu, "1").wants(kGpu, "2").priority(5));
  rig.schedule();
  ASSERT_EQ(rig.terminating("low"), 1);
  for (const char* name : {"guest-0", "guest-1"})
    rig.add(PodBuilder(name)
                .gang("guest", 2)
                .wants(kCpu, "1")
                .annotate("slicepack.io/interruptible", "true"));
  rig.schedule();
  EXPECT_EQ(rig.bound("guest"), 0);
  rig.drain();
  rig.schedule();
  EXPECT_EQ(rig.bound("mid"), 1);
}

TEST(Loans, AWorkloadThatRestartsWaitsForItsOwnRoom) {
  SharedFleet fleet({.teams = {team("red", 2)}}, 4);
  const SharedFleet::Job willing{.ns = "red", .slices = 3, .terms = {{"interruptible", "true"}}};
  fleet.submit("short", {});
  fleet.submit("job", willing);
  fleet.finish("short");
  fleet.submit("set", {.ns = "red", .slices = 2});
  fleet.pass(10min);
  Pod failed = fleet.pods.at("job-0");
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  Pod leaving = fleet.pods.at("job-5");
  leaving.terminating = true;
  leaving.grace_ends = fleet.now + 30s;
  fleet.add(leaving);
  for (int rank = 0; rank < 5; ++rank) fleet.remove("job-" + std::to_string(rank));
  for (int rank = 0; rank < 6; ++rank) {
    Pod again = SharedFleet::pod_of("job", rank, willing);
    again.ref.uid = again.ref.name = "again-" + std::to_string(rank);
    fleet.add(again);
  }
  fleet.schedule();
  EXPECT_EQ(fleet.bound("again"), 0);
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), testing::ElementsAre("again"));
  EXPECT_EQ(fleet.evictions, 0);
}

}  // namespace
}  // namespace slicepack::test
