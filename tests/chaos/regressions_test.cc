// Faults that the seeded simulation has found, each in its smallest form.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

class Regression : public testing::Test, public Rig {
 protected:
  // A member of a gang without ranks, on a two-host slice.
  static PodBuilder member(const std::string& name, const std::string& gang) {
    return PodBuilder(name).tpu("2x4").gang(gang, 2);
  }
  static PodBuilder eager(const std::string& name) {
    return member(name, "g").annotate("slicepack.io/start", "as-created");
  }
  // A gang runs whole beside a free slice, and a third pod comes in calls alone.
  CallId call_ahead_of_the_watch() {
    add(tpu_pool("a", "2x4"));
    add(tpu_pool("b", "2x4"));
    add(eager("g-0"));
    add(eager("g-1"));
    schedule();

    pods["g-2"] = eager("g-2");
    return bind("g-2", filter("g-2").at(0));
  }
  static PodBuilder on_cpus(const std::string& name, int size, int cpus) {
    return PodBuilder(name)
        .gang(name.substr(0, name.find('-')), size)
        .wants(kCpu, std::to_string(cpus));
  }
  static PodBuilder in_set(PodBuilder pod) {
    return pod.annotate("slicepack.io/gang-set", "s").annotate("slicepack.io/gang-set-size", "2");
  }
  // Two pools of four sub-slices each. In every sub-slice, a pod of priority 0 terminates.
  void add_draining_pools() {
    for (const std::string pool : {"a", "b"}) {
      for (int host = 0; host < 8; ++host) {
        const std::string name = fmt::format("{}-{}", pool, host);
        add(NodeBuilder(name)
                .tpu(pool, "2x4x4")
                .label(keys::kTpuAccelerator, "tpu7x")
                .label("cloud.google.com/gke-tpu-partition-2x2x2-id",
                       fmt::format("{}{}", pool, host / 2))
                .label("cloud.google.com/gke-tpu-partition-2x2x2-state", "HEALTHY"));
        Pod leaving = PodBuilder("old-" + name).wants(kTpu, "4").on(name);
        leaving.terminating = true;
        if (host % 2 == 0) add(leaving);
      }
    }
  }
  static PodBuilder on_tpus(const std::string& gang, int rank, int size) {
    return PodBuilder(fmt::format("{}-{}", gang, rank))
        .gang(gang, size)
        .wants(kTpu, "4")
        .tolerates(kTpu);
  }
  // "small" is drawn to the pool of which most is held. It outranks "large", which holds a whole
  // one and so must move to the other. If "small" followed, settle would never end.
  void expect_no_chase(bool preempts) {
    add_draining_pools();
    for (int rank = 0; rank < 8; ++rank) {
      add(on_tpus("large", rank, 8).selects(keys::kTpuTopology, "2x4x4").priority(10));
    }
    for (int rank = 0; rank < 2; ++rank) {
      // A hold is worth choosing again at every event if the gang has a fallback.
      Pod pod = on_tpus("small", rank, 2)
                    .annotate(keys::kSliceTopology, "2x2x2")
                    .annotate("slicepack.io/label-selector", "{disk: '!hdd'}")
                    .annotate("slicepack.io/fallback-selectors", "[{disk: hdd}]")
                    .priority(20);
      pod.may_preempt = preempts;
      add(pod);
    }
    advance(10min);
    EXPECT_EQ(engine->kept_room().size(), 2);
    drain();
    schedule();
    EXPECT_EQ(bound("small") + bound("large"), 10);
  }
  static auto event_saying(const std::string& words) {
    return Field(&Announce::message, HasSubstr(words));
  }
};

TEST_F(Regression, AReplacementThatIsAheadOfTheWatchStartsNoSecondGang) {
  call_ahead_of_the_watch();
  EXPECT_EQ(bound("g-2"), 0);
  remove("g-1");
  add(eager("g-2"));
  schedule();
  EXPECT_EQ(bound("g-"), 2);
  EXPECT_EQ(slices("g-").size(), 1);
}

TEST_F(Regression, AFurtherGangStartsOnceTheWatchShowsIt) {
  call_ahead_of_the_watch();
  add(eager("g-2"));
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, AGangThatTheWatchNeverShowsTimesOut) {
  const CallId call = call_ahead_of_the_watch();
  advance(65s);
  EXPECT_THAT(answers[call], HasSubstr("dropped"));
}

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
  EXPECT_THAT(reason("g-1"), HasSubstr("a bound member's node has vanished"));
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

TEST_F(Regression, AReplacementThatIsAheadOfTheWatchStartsNoFurtherGangOfAStartedSet) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  for (const char* name : {"g-0", "g-1"}) add(in_set(eager(name)));
  schedule();
  pods["g-2"] = in_set(eager("g-2"));
  bind("g-2", filter("g-2").at(0));
  EXPECT_EQ(bound("g-2"), 0);
}

TEST_F(Regression, AGangThatIsAheadOfTheWatchEvictsOnlyOnceTheWatchShowsIt) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  for (const char* name : {"g-0", "g-1"}) add(eager(name).priority(10));
  add_job("low", "2x4", 2);
  schedule();
  pods["g-2"] = eager("g-2").priority(10);
  filter("g-2");
  EXPECT_EQ(terminating("low"), 0);
  add(eager("g-2").priority(10));
  EXPECT_EQ(terminating("low"), 2);
}

TEST_F(Regression, APodDealtIntoAGangMakesWayForOneThatAnotherLeaderBound) {
  add(tpu_pool("a", "2x4"));
  engine->set_mode(Mode::kStandby, now);
  const auto running = [](const std::string& name, const std::string& node) {
    return member(name, "g").annotate(keys::kAssignedGang, "g").on(node);
  };
  add(running("g-0", "a-0"));
  for (const char* name : {"g-1", "g-2", "g-3"}) add(member(name, "g"));
  add(running("g-3", "a-1"));
  engine->set_mode(Mode::kActive, now);
  add(tpu_pool("b", "2x4"));
  schedule();
  EXPECT_EQ(bound("g-"), 4);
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

TEST_F(Regression, ANewLeaderDoesNotAnnounceThatAnotherLeads) {
  add_job("j", "2x4", 2);
  engine->set_mode(Mode::kStandby, now);
  advance(1min);
  engine->set_mode(Mode::kActive, now);
  settle();
  advance(1min);
  EXPECT_THAT(events, Contains(event_saying("2x4")));
  EXPECT_THAT(events, Each(Not(event_saying("another replica"))));
}

TEST_F(Regression, AWaitingCallEndsWithItsTermEvenIfTheNextHasBegun) {
  add(tpu_pool("a", "2x4"));
  add_job("j", "2x4", 2);
  const CallId call = bind("j-0", filter("j-0").at(0));
  engine->set_mode(Mode::kStandby, now);
  engine->set_mode(Mode::kActive, now);
  advance(2s);
  EXPECT_THAT(answers[call], HasSubstr("another replica"));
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

TEST_F(Regression, APodThatOnlyCallsHaveShownHoldsBackAnIncompleteGangBehindIt) {
  add(tpu_pool("c", "2x4"));
  call_ahead_of_the_watch();
  for (const char* name : {"g-3", "g-4"}) add(eager(name));
  schedule();
  EXPECT_EQ(bound("g-4"), 0);
  add(eager("g-2"));
  schedule();
  EXPECT_EQ(bound("g-4"), 1);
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

TEST_F(Regression, ARelocationThatAwaitsItsDryRunHoldsNothingOnStandby) {
  for (const char* pool : {"a", "b"}) add(tpu_pool(pool, "2x4"));
  for (int i = 0; i < 2; ++i) {
    add(PodBuilder(fmt::format("j-{}", i))
            .job("j", i)
            .tpu("2x4")
            .annotate("slicepack.io/relocate-after", "1m"));
  }
  schedule();
  remove_node("a-1");
  now += 2min;
  ASSERT_THAT(engine->settle(now), Contains(testing::VariantWith<DryRun>(testing::_)));
  engine->set_mode(Mode::kStandby, now);
  EXPECT_THAT(engine->kept_room(),
              Not(Contains(Field(&KeptRoom::kind, KeptRoom::Kind::kRelocationHold))));
}

// The bound pod may be the replacement for the one that the watch then shows.
TEST_F(Regression, NoFurtherGangStartsWhileTheWatchHasNotShownABoundMember) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  add(eager("g-0"));
  schedule();
  bindings_lag = true;
  pods["g-2"] = eager("g-2");
  bind("g-2", filter("g-2").at(0));
  ASSERT_EQ(bound("g-2"), 1);
  add(eager("g-1"));
  schedule();
  EXPECT_EQ(slices("g-").size(), 1);
}

TEST_F(Regression, ASinglePodQueuesOnceANodeCouldTakeIt) {
  Pod pod = PodBuilder("single").wants(kGpu, "8").priority(1);
  pod.unschedulable_message = "0/0 nodes are available";
  add(pod);
  add(PodBuilder("low-0").gang("low", 1).wants(kGpu, "8").on("gpu"));
  add(NodeBuilder("gpu").has(kGpu, "8"));
  EXPECT_EQ(gang("single").members.size(), 1);
}

}  // namespace
}  // namespace slicepack::test
