#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Lifecycle : public testing::Test, public Rig {
 protected:
  Lifecycle() { add(tpu_pool("a", "4x4")); }
};

TEST_F(Lifecycle, OnePodReservesTheSliceAndOnlyItsHostIsAllowed) {
  add_job("j", "4x4", 1);
  EXPECT_EQ(pods["j-0"].nominated_node, "a-0");
  EXPECT_THAT(filter("j-0"), ElementsAre("a-0"));
  EXPECT_EQ(engine->slices()[0].state, SliceState::kReserved);
}

TEST_F(Lifecycle, NobodyIsBoundUntilTheLastCallArrives) {
  add_job("j", "4x4", 4);
  ignored = {"j-2"};
  schedule();
  EXPECT_EQ(bound("j"), 0);
  EXPECT_THAT(answers, IsEmpty());
  ignored.clear();
  schedule();
  EXPECT_EQ(bound("j"), 4);
  EXPECT_THAT(slices("j"), ElementsAre("a"));
  EXPECT_EQ(nominations, 4);
  EXPECT_EQ(gang("j").state, Phase::kRunning);
}

TEST_F(Lifecycle, BindNeedsTheUidAndNodeThatFilterAllowed) {
  add_job("j", "4x4", 4);
  EXPECT_THAT(answers[bind("j-0", "a-0")], HasSubstr("no filter reply"));
  filter("j-0");
  EXPECT_THAT(answers[bind("j-0", "a-1")], HasSubstr("no filter reply"));
  engine->bind(99, {{"default", "j-0", "other-uid"}, "a-0"}, now);
  settle();
  EXPECT_THAT(answers[99], HasSubstr("other-uid"));
}

TEST_F(Lifecycle, ASecondCallTakesThePlaceOfTheFirst) {
  add_job("j", "4x4", 4);
  filter("j-0");
  const CallId first = bind("j-0", "a-0");
  const CallId second = bind("j-0", "a-0");
  schedule();
  EXPECT_THAT(answers.at(first), HasSubstr("later bind call"));
  EXPECT_EQ(answers.at(second), "");
}

TEST_F(Lifecycle, WaitersGoByPriorityThenAge) {
  for (const char* name : {"run", "old", "new"}) {
    add_job(name, "4x4", 4);
    schedule();
  }
  for (int i = 0; i < 4; ++i) {
    Pod pod = PodBuilder("vip-" + std::to_string(i)).job("vip", i).tpu("4x4").priority(9);
    pod.may_preempt = false;
    add(pod);
  }
  EXPECT_EQ(gang("old").reason,
            "needs one whole v6e 4x4 slice; of 1, 1 is in use (a); 2nd in line");
  for (const auto& [done, next] : {std::pair("run", "vip"), {"vip", "old"}, {"old", "new"}}) {
    remove_all(done);
    EXPECT_EQ(nominated(next), 4) << next;
    schedule();
    EXPECT_EQ(bound(next), 4) << next;
  }
}

TEST_F(Lifecycle, ATimeoutLetsGoAndTheBackOffDoubles) {
  add_job("j", "4x4", 4);
  ignored = {"j-3"};
  for (const auto pause : {10s, 20s, 40s}) {
    schedule();
    advance(59s);
    EXPECT_EQ(nominated("j"), 4);
    advance(1s);
    EXPECT_EQ(nominated("j"), 0);
    EXPECT_THAT(gang("j").reason, HasSubstr("accepted 3 of the 4 pods"));
    advance(pause - 1ms);
    EXPECT_EQ(gang("j").state, Phase::kBackingOff);
    advance(1ms);
    EXPECT_EQ(gang("j").state, Phase::kReserved);
  }
  EXPECT_EQ(answers.size(), 9U);
}

TEST_F(Lifecycle, EachArrivalRestartsTheTimeout) {
  add_job("j", "4x4", 4);
  for (const char* uid : {"j-0", "j-1", "j-2", "j-3"}) {
    advance(50s);
    bind(uid, filter(uid).at(0));
  }
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Lifecycle, AnIncompleteGangLetsGoOnceAndForAll) {
  add_job("three", "4x4", 3);
  add_job("next", "4x4", 4);
  schedule();
  advance(61s);
  schedule();
  EXPECT_EQ(bound("next"), 4);
  remove_all("next");
  advance(1h);
  EXPECT_EQ(nominated("three"), 0);
  EXPECT_THAT(gang("three").reason, HasSubstr("has 3 of its 4 pods"));
  add_job("three", "4x4", 4);
  schedule();
  EXPECT_EQ(bound("three"), 4);
}

TEST_F(Lifecycle, APodRefusedOutrightCostsNoTimeout) {
  add_job("j", "4x4", 4);
  add_job("next", "4x4", 4);
  Pod pod = pods["j-1"];
  pod.unschedulable_message = R"(0/4 nodes are available: persistentvolumeclaim "x" not found.)";
  add(pod);
  EXPECT_EQ(nominated("next"), 4);
  EXPECT_THAT(gang("j").reason, HasSubstr("persistentvolumeclaim"));
  remove_all("next");
  schedule();
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Lifecycle, ARefusedHostIsRetriedAndThenTheGangGoesWhereItIsWelcome) {
  add(tpu_pool("b", "4x4"));
  add(tpu_pool("c", "4x4"));
  add_job("j", "4x4", 4);
  for (int tries = 0; tries < 4; ++tries) {
    EXPECT_EQ(pods["j-0"].nominated_node, "a-0");
    EXPECT_THAT(filter("j-0", {"c-0", "c-1"}), IsEmpty());
    advance(1s);
  }
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("c"));
}

TEST_F(Lifecycle, AGangStaysIncompleteWhileARefusedMemberIsTriedAgain) {
  add_job("j", "4x4", 4);
  schedule();
  remove("j-3");
  add(PodBuilder("j-again").job("j", 3).tpu("4x4"));
  const auto is_tried = [this] { return !pods["j-again"].nominated_node.empty(); };
  for (const Time end = now + 1h; now < end || !is_tried(); advance(1s)) {
    if (is_tried()) filter("j-again", {"a-0"});
  }
  ignored = {"j-again"};
  add_job("next", "4x4", 4);
  schedule();
  EXPECT_GE(terminating("j"), 3);
}

TEST_F(Lifecycle, ARefusedSliceIsTriedAgainOnceKubeSchedulerOffersIt) {
  add(tpu_pool("b", "4x4"));
  for (const std::string job : {"first", "j"}) {
    for (int i = 0; i < 4; ++i) {
      PodBuilder pod(job + "-" + std::to_string(i));
      pod.job(job, i).tpu("4x4").annotate("slicepack.io/gang-set", "s");
      pod.annotate("slicepack.io/gang-set-size", "2");
      add(job == "first" ? pod.on("b-" + std::to_string(i)) : pod);
    }
  }
  for (int tries = 0; tries < 4; ++tries) {
    filter("j-0", {"b-0"});
    advance(1s);
  }
  ASSERT_THAT(gang("j").reason, HasSubstr("kube-scheduler refuses"));
  schedule();
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Lifecycle, ALostHostDropsTheReservation) {
  add_job("j", "4x4", 4);
  const CallId call = bind("j-0", filter("j-0").at(0));
  remove_node("a-3");
  EXPECT_THAT(answers.at(call), HasSubstr("a has 3 of 4"));
  EXPECT_EQ(nominated("j"), 0);
  EXPECT_EQ(gang("j").state, Phase::kInfeasible);
}

TEST_F(Lifecycle, ARivalSchedulersPodMovesTheReservation) {
  add(tpu_pool("b", "4x4"));
  add_job("j", "4x4", 4);
  Pod rival = PodBuilder("rival").tpu("4x4").on("a-2");
  rival.scheduler_name = "default-scheduler";
  add(rival);
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("b"));
}

TEST_F(Lifecycle, AReplacementReturnsToItsSliceOnceItsHostHasDrained) {
  add(tpu_pool("b", "4x4"));
  add_job("j", "4x4", 4);
  schedule();
  Pod old = pods["j-2"];
  old.terminating = true;
  add(old);
  add(PodBuilder("j-2b").job("j", 2).tpu("4x4"));
  advance(1h);
  EXPECT_THAT(filter("j-2b"), IsEmpty());
  EXPECT_THAT(rejection, HasSubstr("terminate"));
  drain();
  schedule();
  EXPECT_EQ(pods["j-2b"].node, "a-2");
}

TEST_F(Lifecycle, SucceededMembersCountAsArrived) {
  add_job("j", "4x4", 4);
  schedule();
  for (const char* uid : {"j-0", "j-1", "j-2", "j-3"}) {
    Pod pod = pods[uid];
    pod.phase = pod.ref.uid == "j-3" ? PodPhase::kFailed : PodPhase::kSucceeded;
    add(pod);
  }
  advance(Config().restart_grace + 1s);
  EXPECT_EQ(engine->slices()[0].state, SliceState::kFree);
  add(PodBuilder("j-3b").job("j", 3).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j-3b"), 1);
}

TEST_F(Lifecycle, AfterARestartAStartedGangComesBeforeAnyPriority) {
  add_job("j", "4x4", 4);
  binding_results = {WriteResult::kDone, WriteResult::kUnknown, WriteResult::kUnknown,
                     WriteResult::kUnknown};
  schedule();
  ASSERT_EQ(bound("j"), 1);
  Pod stray = PodBuilder("k-0").job("k", 0).tpu("4x4").priority(5);
  stray.nominated_node = "a-3";
  pods["k-0"] = stray;
  restart();
  EXPECT_EQ(nominated("k"), 0);
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Lifecycle, ABindingOfUnknownFateIsRepeatedBeforeItIsAnswered) {
  add_job("j", "4x4", 4);
  binding_results.assign(6, WriteResult::kUnknown);
  schedule();
  EXPECT_THAT(answers, IsEmpty());
  advance(5s);
  EXPECT_EQ(bound("j"), 4);
  EXPECT_EQ(engine->bindings_in_progress(), 0U);
}

TEST_F(Lifecycle, NothingIsAdmittedWhileStale) {
  add_job("j", "4x4", 4);
  const CallId call = bind("j-0", filter("j-0").at(0));
  engine->set_mode(Mode::kStale, now);
  schedule();
  EXPECT_THAT(answers.at(call), HasSubstr("out of reach"));
  EXPECT_THAT(rejection, HasSubstr("out of reach"));
  engine->set_mode(Mode::kActive, now);
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Lifecycle, SelfAffinityWaitsForTerminatingPredecessors) {
  add(tpu_pool("b", "4x4"));
  Pod old = PodBuilder("old").label("key", "k").tpu("4x4").on("a-0");
  old.terminating = true;
  add(old);
  Pod pod = PodBuilder("j-0").job("j", 0).label("key", "k").tpu("4x4");
  pod.rules.edit().affinity = {{{{"key", Operator::kIn, {"k"}}}, std::string(keys::kNodePool)}};
  add(pod);
  EXPECT_EQ(gang("j").reason_code, "predecessors");
  EXPECT_EQ(nominated("j"), 0);
  drain();
  EXPECT_EQ(nominated("j"), 1);
}

TEST_F(Lifecycle, AGangOfTheSameNameInAnotherNamespaceIsAnother) {
  for (int i = 0; i < 4; ++i) {
    PodBuilder pod = PodBuilder("p" + std::to_string(i)).gang("g", 4).tpu("4x4");
    add(i == 3 ? pod.in("other").annotate(keys::kAssignedGang, "g") : pod);
  }
  schedule();
  EXPECT_EQ(bound(""), 0);
  EXPECT_EQ(engine->gangs().size(), 2U);
}

TEST_F(Lifecycle, AnAcceleratorsShortNameGetsTheLabelsValue) {
  for (int i = 0; i < 4; ++i) {
    add(PodBuilder("j-" + std::to_string(i))
            .job("j", i)
            .tpu("4x4")
            .selects(keys::kTpuAccelerator, "v6e"));
  }
  schedule();
  EXPECT_THAT(gang("j").reason,
              HasSubstr("gke-tpu-accelerator=v6e; the nodes have the value tpu-v6e-slice"));
}

TEST_F(Lifecycle, AWaitGetsOneEventOnTheFirstMember) {
  add_job("j", "8x8", 16);
  advance(1h);
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].pod.name, "j-0");
  EXPECT_THAT(events[0].message,
              HasSubstr("no node is in a v6e 8x8 slice at present; the nearest: v6e 4x4"));
}

TEST(Barrier, AdmitsNoMoreMembersThanItHasConnections) {
  Rig rig({.barrier_capacity = 6});
  for (const char* name : {"a", "b"}) {
    rig.add(tpu_pool(name, "4x4"));
    rig.add_job(name, "4x4", 4);
  }
  EXPECT_EQ(rig.gang("b").reason_code, "barrier_full");
  rig.schedule();
  EXPECT_EQ(rig.bound(""), 8);
}

TEST(Barrier, AShortTimeoutOutlastsKubeSchedulersOwnBackOff) {
  Rig rig({.assemble_timeout = 1s});
  rig.add(tpu_pool("a", "2x4"));
  rig.add_job("j", "2x4", 2);
  rig.advance(10s);
  EXPECT_EQ(rig.nominations, 2);
  rig.schedule();
  EXPECT_EQ(rig.bound("j"), 2);
}

TEST_F(Lifecycle, AGangOutlastsKubeSchedulersRetryOfALongQueue) {
  for (int i = 0; i < 2000; ++i) {
    const std::string number = std::to_string(i);
    engine->put_node(NodeBuilder("n" + number));
    engine->put_pod(PodBuilder("waiter" + number).wants(kCpu, "100"), now);
    // kube-scheduler does not try these.
    Pod gated = PodBuilder("gated" + number);
    gated.gated = true;
    engine->put_pod(gated, now);
  }
  add_job("j", "4x4", 4);
  advance(85s);
  EXPECT_EQ(nominated("j"), 4);
  advance(10s);
  EXPECT_EQ(gang("j").state, Phase::kBackingOff);
}

TEST(Barrier, HoldsNoCallPastItsLimit) {
  Rig rig;
  rig.add(tpu_pool("a", "4x8"));
  rig.add_job("j", "4x8", 8);
  for (int i = 0; i < 6; ++i) {
    const std::string uid = "j-" + std::to_string(i);
    rig.bind(uid, rig.filter(uid).at(0));
    rig.advance(50s);
  }
  ASSERT_EQ(rig.answers.size(), 1U);
  rig.schedule();
  EXPECT_EQ(rig.bound("j"), 8);
}

TEST(Departures, TheFirstMembersToLeaveALargeGangAreNoticedSoonThoughNobodyWaits) {
  Rig rig;
  rig.add(tpu_pool("pool", "16x16"));
  rig.add_job("large", "16x16", 64);
  rig.schedule();
  rig.engine->remove_pod("large-0", rig.now);
  rig.engine->put_node(NodeBuilder("unrelated"));
  rig.engine->settle(rig.now);
  EXPECT_LE(rig.engine->next_deadline().value_or(Time::max()), rig.now + 50ms);
}

}  // namespace
}  // namespace slicepack::test
