// Faults in who gets room, and in the reasons given.

#include "chaos/regression.h"

namespace slicepack::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

TEST_F(Regression, AReplacementJoinsAGangWhoseOtherMembersHaveSucceeded) {
  add(tpu_pool("a", "2x4"));
  add(member("g-0", "g"));
  add(member("g-1", "g"));
  schedule();
  Pod done = pods.at("g-0");
  done.phase = PodPhase::kSucceeded;
  add(done);
  add(member("g-2", "g"));
  remove("g-1");
  schedule();
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, TwoStartedGangsInOneSliceDoNotDisplaceEachOther) {
  add(tpu_pool("a", "4x4"));
  add(PodBuilder("x-0").tpu("4x4").gang("x", 2).on("a-0"));
  add(PodBuilder("y-0").tpu("4x4").gang("y", 2).on("a-1"));
  add(PodBuilder("x-1").tpu("4x4").gang("x", 2));
  add(PodBuilder("y-1").tpu("4x4").gang("y", 2));
  schedule();
  EXPECT_EQ(bound(""), 4);
}

TEST_F(Regression, AStartedGangTakesAPodFromAWaitingGangOfItsWorkload) {
  add(tpu_pool("a", "2x4"));
  for (const char* name : {"g-0", "g-1", "g-2", "g-3"}) add(member(name, "g"));
  schedule();
  remove("g-0");
  schedule();
  EXPECT_EQ(bound("g-"), 2);
}

TEST_F(Regression, AStartedGangExchangesAPodThatLacksItsVolume) {
  add(tpu_pool("a", "2x4"));
  add(member("g-0", "g").annotate(keys::kAssignedGang, "g").on("a-0"));
  for (const char* name : {"g-1", "g-2"}) {
    Pod refused = member(name, "g");
    refused.unschedulable_message = "0/2 nodes are available: persistentvolumeclaim not found.";
    add(refused);
  }
  // The second pod's claim appears, so kube-scheduler calls for it.
  ignored.insert("g-1");
  schedule();
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, AGangWaitsWhileItCannotTellWhichRackItRunsIn) {
  const Node first = NodeBuilder("first").label("rack", "1");
  add(NodeBuilder("other").label("rack", "0"));
  add(NodeBuilder("second").label("rack", "1"));
  const auto in_one_rack = [](const std::string& name) {
    return PodBuilder(name).gang("g", 2).wants(kCpu, "8").annotate("slicepack.io/topology-strategy",
                                                                   "{rack: STRICT_PACK}");
  };
  add(in_one_rack("g-0").annotate(keys::kAssignedGang, "g").on("first"));
  add(in_one_rack("g-1"));
  schedule();
  EXPECT_EQ(bound("g-1"), 0);
  EXPECT_THAT(reason("g-1"), HasSubstr("g-0 is on first, which is not ready or gone"));
  add(first);
  schedule();
  EXPECT_EQ(pods["g-1"].node, "second");
}

TEST_F(Regression, AGangOnSingleHostsNamesTheOneThatItLost) {
  for (const char* name : {"h0", "h1"}) add(NodeBuilder(name).tpu("singles", "2x2"));
  for (const char* name : {"g-0", "g-1"}) add(PodBuilder(name).tpu("2x2").gang("g", 2));
  schedule();
  remove_node("h1");
  EXPECT_THAT(gang("g").reason, HasSubstr("h1 has 0 of 1"));
}

TEST_F(Regression, AMemberThatFellAsleepBeforeItsGangStartedGivesUpItsHost) {
  for (const char* name : {"n0", "n1", "n2"}) add(NodeBuilder(name));
  const auto whole_node = [](const std::string& name) {
    return PodBuilder(name).gang("g", 2).wants(kCpu, "8").annotate("slicepack.io/start",
                                                                   "as-created");
  };
  Pod asleep = whole_node("g-1");
  asleep.unschedulable_message = "0/3 nodes are available: 3 Insufficient cpu.";
  ignored.insert("g-1");
  add(asleep);
  add(whole_node("g-0"));
  const std::string planned = pods["g-1"].nominated_node;
  schedule();
  ASSERT_EQ(bound("g-0"), 1);
  advance(65s);
  EXPECT_THAT(pods["g-1"].nominated_node, testing::AllOf(Not(planned), Not("")));
}

TEST_F(Regression, APreemptionHoldDoesNotChaseTheHoldThatItDisplaces) {
  expect_no_chase(/*preempts=*/true);
}

TEST_F(Regression, AStarvationHoldDoesNotChaseTheHoldThatItDisplaces) {
  expect_no_chase(/*preempts=*/false);
}

TEST_F(Regression, AStartedGangGivesUpAHostOnWhichItsMemberSleeps) {
  for (const char* name : {"n0", "n1", "n2"}) add(NodeBuilder(name));
  add(on_cpus("g-0", 2, 8).annotate(keys::kAssignedGang, "g").on("n0"));
  Pod asleep = on_cpus("g-1", 2, 8);
  asleep.unschedulable_message = "0/3 nodes are available: 3 Insufficient cpu.";
  add(asleep);
  ASSERT_EQ(pods["g-1"].nominated_node, "n1");
  advance(65s);
  EXPECT_EQ(pods["g-1"].nominated_node, "n2");
}

TEST_F(Regression, VictimsThatWereNeverMarkedDoNotCountAsDraining) {
  add(tpu_pool("a", "2x4"));
  add_job("low", "2x4", 2);
  schedule();
  add_job("high", "2x4", 2, 10);
  filter("high-0");
  engine->filter(pods.at("high-1"), {}, now);
  for (const Effect& effect : engine->settle(now)) {
    if (const auto* run = std::get_if<DryRun>(&effect)) {
      engine->dry_run_done(run->id, WriteResult::kDone, {}, now);
    }
  }
  engine->settle(now);
  engine->state_saved(WriteResult::kDone, now);
  // The term ends before any of these writes is sent.
  ASSERT_THAT(engine->settle(now), Contains(testing::VariantWith<Evict>(testing::_)));
  engine->set_mode(Mode::kStandby, now);
  engine->set_mode(Mode::kActive, now);
  settle();
  EXPECT_EQ(terminating("low"), 2);
}

TEST_F(Regression, AStartedGangSaysThatItsMemberIsRefusedOnHostAfterHost) {
  for (const char* name : {"n0", "n1", "n2"}) add(NodeBuilder(name));
  add(on_cpus("g-0", 2, 8).annotate(keys::kAssignedGang, "g").on("n0"));
  Pod asleep = on_cpus("g-1", 2, 8);
  asleep.unschedulable_message = "0/3 nodes are available: 3 node(s) didn't have free ports.";
  add(asleep);
  advance(90s);
  EXPECT_THAT(events, Contains(event_saying("free ports")));
}

TEST_F(Regression, AStartedSetKeepsASliceForAMissingGangWhenOnlyAFollowerIsLeft) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  add(in_set(eager("g-1"))
          .annotate("slicepack.io/rank", "1")
          .selects(keys::kNodePool, "a")
          .annotate(keys::kAssignedSlice, "a")
          .on("a-1"));
  add_job("waiter", "2x4", 2);
  schedule();
  EXPECT_EQ(bound("waiter"), 0);
}

TEST_F(Regression, AStartedGangTakesWhatThereIsUnderAFallback) {
  add(NodeBuilder("n0").label("disk", "ssd"));
  add(NodeBuilder("n1").label("disk", "hdd"));
  const auto prefers_ssd = [](const std::string& name) {
    return on_cpus(name, 3, 8)
        .annotate("slicepack.io/label-selector", "{disk: ssd}")
        .annotate("slicepack.io/fallback-selectors", "[{disk: 'in(ssd,hdd)'}]");
  };
  add(prefers_ssd("g-0").annotate(keys::kAssignedGang, "g").on("n0"));
  for (const char* name : {"g-1", "g-2"}) add(prefers_ssd(name));
  schedule();
  EXPECT_EQ(bound("g-"), 2);
}

TEST_F(Regression, TheNextWaiterHoldsRoomOnceTheHolderHasGone) {
  add(tpu_pool("a", "2x4"));
  add_job("running", "2x4", 2);
  schedule();
  add_job("first", "2x4", 2);
  add_job("second", "2x4", 2);
  advance(10min);
  ASSERT_THAT(gang("first").reason, HasSubstr("keeping room"));
  remove_all("first");
  EXPECT_THAT(gang("second").reason, HasSubstr("keeping room"));
}

TEST_F(Regression, AStartedGangLeavesAPreemptorTheRoomThatItCleared) {
  for (const char* name : {"n0", "n1"}) add(NodeBuilder(name));
  add(PodBuilder("victim").wants(kCpu, "8").on("n1"));
  add(on_cpus("g-0", 2, 8).priority(5).annotate(keys::kAssignedGang, "g").on("n0"));
  Pod meek = on_cpus("g-1", 2, 8).priority(5);
  meek.may_preempt = false;
  add(meek);
  for (const char* name : {"high-0", "high-1"}) {
    add(on_cpus(name, 2, 4).priority(10));
    filter(name);
  }
  ASSERT_EQ(terminating("victim"), 1);
  drain();
  schedule();
  EXPECT_EQ(bound("high-"), 2);
  EXPECT_EQ(bound("g-0"), 1);
}

TEST_F(Regression, AStartedGangSaysThatAMemberLacksItsVolume) {
  add(tpu_pool("a", "2x4"));
  add(eager("g-0"));
  schedule();
  add(eager("g-1"));
  Pod refused = pods.at("g-1");
  refused.nominated_node.clear();
  refused.unschedulable_message = "0/2 nodes are available: persistentvolumeclaim \"v\" not found.";
  add(refused);
  const int written = nominations;
  advance(1h);
  EXPECT_THAT(events, Contains(event_saying("persistentvolumeclaim")));
  EXPECT_EQ(nominations, written);
}

TEST_F(Regression, AReplacedFirstMemberGetsItsOwnEvent) {
  add_job("j", "2x4", 2);
  advance(2min);
  events.clear();
  engine->remove_pod("j-0", now);
  pods.erase("j-0");
  add(PodBuilder("again").job("j", 0).tpu("2x4"));
  advance(2min);
  EXPECT_THAT(events, Contains(Field(&Announce::pod, Field(&PodRef::name, "again"))));
}

TEST_F(Regression, AGangThatStaysIncompleteLeavesTheQueue) {
  add(tpu_pool("a", "2x4"));
  add_job("first", "2x4", 2);
  schedule();
  add_job("short", "2x4", 1);
  advance(2min);
  EXPECT_EQ(gang("short").state, Phase::kIncomplete);
  remove_all("first");
  EXPECT_EQ(nominated("short"), 0);
}

TEST_F(Regression, AnInfeasibleGangStartsWhenADaemonSetsPodGoes) {
  add(NodeBuilder("n"));
  Pod daemon = PodBuilder("daemon").wants(kCpu, "4").on("n");
  daemon.ref.ns = "kube-system";
  daemon.permanent = true;
  add(daemon);
  for (const char* name : {"g-0", "g-1"}) add(PodBuilder(name).gang("g", 2).wants(kCpu, "3"));
  EXPECT_EQ(gang("g").state, Phase::kInfeasible);
  remove("daemon");
  schedule();
  EXPECT_EQ(bound("g-"), 2);
}

TEST_F(Regression, AGangWithoutASliceDoesNotBorrowItsSiblingsReason) {
  add(tpu_pool("a", "2x4"));
  add(in_set(member("x-0", "x")).annotate(keys::kAssignedSlice, "a").on("a-0"));
  remove_node("a-1");
  add(in_set(member("x-1", "x")));
  for (const char* name : {"y-0", "y-1"}) add(in_set(member(name, "y")));
  EXPECT_EQ(gang("x").reason_code, "slice_damaged");
  EXPECT_THAT(gang("y").reason, HasSubstr("needs one whole"));
}

TEST_F(Regression, TheNextWaiterHoldsRoomThatAHoldHasMovedOutOf) {
  for (const char* pool : {"a", "b"}) add(tpu_pool(pool, "2x4"));
  for (const char* name : {"x-0", "x-1"}) add(member(name, "x").selects(keys::kNodePool, "b"));
  for (const char* host : {"a-0", "a-1"}) add(PodBuilder(host).wants(kTpu, "4").on(host));
  schedule();
  add_job("first", "2x4", 2);
  for (const char* name : {"w-0", "w-1"}) add(member(name, "w").selects(keys::kNodePool, "b"));
  advance(20min);
  ASSERT_THAT(gang("w").reason, Not(HasSubstr("keeping room")));
  now += 6min;
  remove("a-0");
  EXPECT_THAT(gang("w").reason, HasSubstr("keeping room"));
}

TEST_F(Regression, ASinglePodQueuesOnceANodeCouldTakeIt) {
  Pod pod = PodBuilder("single").wants(kGpu, "8").priority(1);
  pod.unschedulable_message = "0/0 nodes are available";
  add(pod);
  add(PodBuilder("low-0").gang("low", 1).wants(kGpu, "8").on("gpu"));
  add(NodeBuilder("gpu").has(kGpu, "8"));
  EXPECT_EQ(gang("single").members.size(), 1);
}

TEST_F(Regression, ADeploymentsWaitingPodsFormTheGangsThatANewProcessWould) {
  const auto create = [this](const char* name) {
    advance(1s);
    add(PodBuilder(name).tpu("2x4").owner("ReplicaSet", "web"));
  };
  for (const char* name : {"a", "b", "c", "d"}) create(name);
  remove("a");
  create("e");
  add(tpu_pool("pool", "2x4"));
  schedule();
  EXPECT_EQ(bound(""), 2);
  EXPECT_EQ(bound("b"), bound("c"));
}

TEST_F(Regression, AGangThatLosesItsRoomGivesAPodToAStartedGangOfItsDeployment) {
  const auto create = [this](const char* name) {
    advance(1s);
    add(PodBuilder(name).tpu("2x4").owner("ReplicaSet", "web"));
  };
  add(tpu_pool("home", "2x4"));
  for (const char* name : {"a", "b"}) create(name);
  schedule();
  add(tpu_pool("other", "2x4"));
  for (const char* name : {"c", "d"}) create(name);
  remove("b");
  remove_node("other-0");
  schedule();
  EXPECT_EQ(bound(""), 2);
}

}  // namespace
}  // namespace slicepack::test
