#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Fairness : public testing::Test, public Rig {
 protected:
  Fairness() : Rig({.relocate_after = 10min}) {}

  void run(const std::string& name, int priority = 0) {
    add(tpu_pool("pool-" + name, "2x4"));
    add_job(name, "2x4", 2, priority);
    schedule();
  }

  void add_set(const std::string& name, int priority) {
    for (int i = 0; i < 4; ++i) {
      add(PodBuilder(name + "-" + std::to_string(i))
              .job(name, i)
              .tpu("2x4")
              .priority(priority)
              .annotate("slicepack.io/gang-set", name)
              .annotate("slicepack.io/gang-set-size", "2"));
    }
    schedule();
  }
};

TEST_F(Fairness, ExactlyOneGangIsEvictedAndOnlyOnce) {
  for (const char* name : {"a", "b", "c"}) run(name);
  add_job("urgent", "2x4", 2, 10);
  EXPECT_EQ(terminating(""), 0);  // kube-scheduler has not shown that it would take the pods.
  schedule();
  EXPECT_EQ(terminating("c"), 2);  // The youngest.
  EXPECT_THAT(events, testing::Contains(
                          testing::Field(&Announce::message, HasSubstr("by gang default/urgent"))));
  advance(1h);
  restart();
  schedule();
  EXPECT_EQ(terminating(""), 2);
  drain();
  schedule();
  EXPECT_THAT(slices("urgent"), ElementsAre("pool-c"));
}

TEST_F(Fairness, AGangEvictsThoughKubeSchedulerSeesNoVictims) {
  run("a");
  add_job("urgent", "2x4", 2, 10);
  for (const char* uid : {"urgent-0", "urgent-1"}) {
    EXPECT_EQ(terminating(""), 0);
    Pod pod = pods[uid];
    pod.unschedulable_message =
        "0/2 nodes are available: 2 Insufficient google.com/tpu. preemption: 0/2 nodes are "
        "available: 2 No preemption victims found for incoming pod.";
    add(pod);
  }
  EXPECT_EQ(terminating("a"), 2);
}

TEST_F(Fairness, APreemptorWithNoOtherRoomWaitsForAStragglerForAWhile) {
  grace = 30s;
  add(NodeBuilder("n0"));
  const auto half = [](const std::string& name) { return PodBuilder(name).wants(kCpu, "4"); };
  for (const char* name : {"stuck", "quick"}) add(half(name));
  schedule();
  for (const char* name : {"urgent-0", "urgent-1"}) add(half(name).gang("urgent", 2).priority(10));
  schedule();
  ASSERT_EQ(terminating(""), 2);
  remove("quick");
  add(half("replacement"));
  advance(4min);
  schedule();
  EXPECT_EQ(bound("replacement"), 0);
  EXPECT_EQ(gang("urgent").reason_code, "draining");
  advance(7min);
  EXPECT_EQ(gang("urgent").reason_code, "nodes_busy");
}

TEST_F(Fairness, AGangThatWasBeingBoundBecomesAVictimAfterwards) {
  binding_results = {WriteResult::kUnknown};
  run("a");
  add_job("urgent", "2x4", 2, 10);
  schedule();
  EXPECT_EQ(terminating(""), 0);
  advance(1s);
  EXPECT_EQ(terminating("a"), 2);
}

TEST_F(Fairness, BudgetsCountBeforePriority) {
  run("mid", 5);
  run("low", 1);
  run("top", 7);
  engine->put_budget(
      {"default", "pdb", {{{"batch.kubernetes.io/job-name", Operator::kIn, {"low"}}}}, 1});
  add_job("urgent", "2x4", 2, 10);
  schedule();
  EXPECT_EQ(terminating("mid"), 2);
  EXPECT_EQ(terminating(""), 2);
}

TEST_F(Fairness, AReservationIsTakenBeforeAnyPod) {
  run("low", 0);
  add(tpu_pool("spare", "2x4"));
  add_job("mid", "2x4", 1, 5);
  add_job("urgent", "2x4", 2, 10);
  schedule();
  EXPECT_THAT(slices("urgent"), ElementsAre("spare"));
  EXPECT_EQ(terminating(""), 0);
}

TEST_F(Fairness, NobodyIsEvictedInVain) {
  run("low", 0);
  run("peer", 10);
  add_set("pair", 10);
  add_job("incomplete", "2x4", 1, 10);
  add_job("infeasible", "4x4", 4, 10);
  schedule();
  advance(1h);
  EXPECT_EQ(terminating(""), 0);
}

TEST_F(Fairness, EvictingOneGangOfASetEvictsTheSet) {
  for (const char* name : {"a", "b"}) add(tpu_pool(name, "2x4"));
  add_set("set", 0);
  add_job("urgent", "2x4", 2, 10);
  schedule();
  EXPECT_EQ(terminating("set"), 4);
}

TEST_F(Fairness, FreedSlicesAreHeldUntilThePreemptorHasThemAll) {
  run("a");
  run("b");
  add_set("urgent", 10);
  ASSERT_EQ(terminating(""), 4);
  add_job("other", "2x4", 2, 10);
  remove_all("a");
  EXPECT_EQ(nominated("other"), 0);
  drain();
  schedule();
  EXPECT_EQ(bound("urgent"), 4);
}

TEST_F(Fairness, AnInterruptedEvictionIsFinished) {
  run("a");
  pods["a-0"].marked_for_eviction = EvictionCause::kPreemption;
  restart();
  EXPECT_EQ(terminating("a"), 2);
}

TEST_F(Fairness, AMarkedPodThatIsDealtIntoAnotherGangDoesNotTakeItAlong) {
  add(tpu_pool("a", "2x4"));
  const auto replica = [](const char* name) -> Pod {
    return PodBuilder(name).owner("ReplicaSet", "serve").tpu("2x4").gang("serve", 2);
  };
  for (const char* name : {"runs", "lost"}) add(replica(name));
  schedule();
  remove("lost");
  pods["marked"] = replica("marked");
  pods["marked"].marked_for_eviction = EvictionCause::kPreemption;
  restart();
  EXPECT_EQ(terminating("runs"), 0);
  EXPECT_TRUE(!pods.contains("marked") || pods["marked"].terminating);
}

TEST_F(Fairness, OurSinglePodsAreVictimsAndOthersAreNot) {
  for (const char* name : {"n1", "n2", "n3"}) add(NodeBuilder(name).has(kGpu, "8"));
  Pod foreign = PodBuilder("foreign").wants(kGpu, "1").on("n1");
  foreign.scheduler_name = "default-scheduler";
  add(foreign);
  for (const char* name : {"s1", "s2", "s3"}) add(PodBuilder(name).wants(kGpu, "2").on("n2"));
  add(PodBuilder("cheap").wants(kGpu, "4").on("n3"));
  add(PodBuilder("harmless").wants(kCpu, "1").on("n3"));
  for (const char* name : {"g0", "g1"}) {
    add(PodBuilder(name).gang("g", 2).wants(kGpu, name[1] == '0' ? "8" : "1").priority(10));
  }
  schedule();
  EXPECT_EQ(terminating("cheap"), 1);
  EXPECT_EQ(terminating(""), 1);
}

TEST(Preemption, CanBeTurnedOff) {
  Rig rig({.preemption = false});
  rig.add(tpu_pool("a", "2x4"));
  for (const int priority : {0, 10}) {
    rig.add_job("j" + std::to_string(priority), "2x4", 2, priority);
    rig.schedule();
  }
  EXPECT_EQ(rig.terminating(""), 0);
}

TEST_F(Fairness, SmallGangsPassUntilTheStarvationTimeout) {
  run("a");
  run("b");
  add_set("large", 0);
  remove_all("a");
  add_job("early", "2x4", 2);
  schedule();
  EXPECT_EQ(bound("early"), 2);
  advance(5min);
  add_job("late", "2x4", 2);
  remove_all("b");
  schedule();
  EXPECT_EQ(bound("late"), 0);
  add(tpu_pool("unusable", "4x4"));
  add_job("other", "4x4", 4);
  remove_all("early");
  schedule();
  EXPECT_EQ(bound("large"), 4);
  EXPECT_EQ(bound("other"), 4);
}

TEST_F(Fairness, AHoldThatGainsNothingPassesOn) {
  run("server");
  add(tpu_pool("idle", "2x4"));
  add_set("large", 0);
  advance(5min);
  add_job("small", "2x4", 2);
  EXPECT_EQ(nominated("small"), 0);
  advance(5h);
  EXPECT_EQ(nominated("small"), 0);
  advance(1h + 1s);
  EXPECT_EQ(nominated("small"), 2);
}

TEST_F(Fairness, ABrokenGangMovesOnlyWhenDueAndWhenASliceIsFree) {
  run("j");
  remove_node("pool-j-1");
  remove("j-1");
  add(PodBuilder("j-1b").job("j", 1).tpu("2x4"));
  advance(1h);
  EXPECT_THAT(gang("j").reason, HasSubstr("pool-j has 1 of 2"));
  EXPECT_EQ(terminating(""), 0);
  add_job("waiter", "2x4", 2);
  add(tpu_pool("healthy", "2x4"));
  EXPECT_EQ(terminating("j"), 1);
  EXPECT_THAT(events, testing::Contains(testing::Field(&Announce::reason, "Relocated")));
  drain();
  add(PodBuilder("j-0b").job("j", 0).tpu("2x4"));
  add(PodBuilder("j-1c").job("j", 1).tpu("2x4"));
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("healthy"));
  EXPECT_THAT(slices("waiter"), IsEmpty());
}

TEST_F(Fairness, PodsWithoutAControllerAndCordonedHostsAreLeftAlone) {
  run("cordoned");
  Node node = nodes["pool-cordoned-0"];
  node.cordoned = true;
  add(node);
  add(tpu_pool("a", "2x4"));
  for (const char* name : {"bare0", "bare1"}) add(PodBuilder(name).gang("bare", 2).tpu("2x4"));
  schedule();
  remove_node("a-1");
  add(tpu_pool("healthy", "2x4"));
  advance(1h);
  EXPECT_EQ(terminating(""), 0);
}

}  // namespace
}  // namespace slicepack::test
