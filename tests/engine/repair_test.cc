#include <fmt/format.h>
#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(Repair, AGangOnADeadHostMovesAfterTwoMinutesByDefault) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  fleet.set_ready("pool0-1", false);
  fleet.pass(119s);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("job", EvictionCause::kRelocation)));
  fleet.submit("waiter", {});
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
}

TEST(Repair, ACordonOrAShortOutageMovesNothing) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  Node node = fleet.nodes.at("pool0-0");
  node.cordoned = true;
  fleet.add(node);
  fleet.set_ready("pool0-1", false);
  fleet.pass(100s);
  fleet.set_ready("pool0-1", true);
  fleet.pass(2h);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Repair, KueuesWorkloadsMoveOnlyIfTheFileSaysSo) {
  for (const bool is_set : {false, true}) {
    FailingFleet fleet(2, {.sets_relocate_after = is_set});
    fleet.run("job", {});
    WorkloadObject job = fleet.workloads.at("job");
    job.has_kueue_queue = true;
    fleet.put(job);
    fleet.set_ready("pool0-1", false);
    fleet.pass(1h);
    EXPECT_EQ(fleet.victims().size(), is_set ? 1 : 0);
  }
}

TEST(Repair, AGangMovesWhenAnotherSchedulersPodHasAMembersPlace) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  fleet.remove("job-1");
  Pod critical = PodBuilder("critical").tpu("2x4").priority(1000).on("pool0-1");
  critical.scheduler_name = "default-scheduler";
  fleet.add(critical);
  fleet.replace_pods("job");
  fleet.pass(2min);
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
  EXPECT_EQ(fleet.bound("job-"), 2);
}

TEST(Repair, AStoppedGangPreemptsAsAWaiterWould) {
  for (const int priority : {0, 10}) {
    FailingFleet fleet(2);
    fleet.run("job", {.priority = priority});
    fleet.run("other", {});
    fleet.set_ready("pool0-1", false);
    fleet.pass(2min);
    if (priority == 0) {
      EXPECT_THAT(fleet.victims(), IsEmpty());
      continue;
    }
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("other", EvictionCause::kPreemption)));
    fleet.replace_pods("other");
    fleet.replace_pods("job");
    EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
    EXPECT_THAT(fleet.slices_of("other"), IsEmpty());
  }
}

TEST(Repair, AStoppedGangPreemptsThoughABindingWasOnceRefused) {
  FailingFleet fleet(2);
  fleet.run("other", {});
  fleet.unbindable = {"job-1"};
  fleet.run("job", {.priority = 10});
  fleet.pass(1s);
  ASSERT_EQ(fleet.bound("job-"), 1);
  for (const char* node : {"pool1-0", "pool1-1"}) fleet.set_ready(node, false);
  fleet.unbindable.clear();
  fleet.pass(20min);
  EXPECT_THAT(fleet.victims(), testing::Contains(Pair("other", EvictionCause::kPreemption)));
}

TEST(Repair, AStoppedGangTakesALowerTiersRestartRoomAtOnce) {
  FailingFleet fleet(2);
  fleet.run("job", {.priority = 10, .never_preempts = true});
  fleet.run("other", {});
  fleet.set_ready("pool0-1", false);
  fleet.pass(3min);
  fleet.fail_pod_on("pool1-0");
  fleet.remove_all("other-");
  fleet.pass(5s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("job", EvictionCause::kRelocation)));
  fleet.replace_pods("other");
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
}

TEST(Repair, AGangThatCannotBeEvictedPreemptsNobody) {
  FailingFleet fleet(2);
  fleet.run("job", {.priority = 10});
  fleet.run("other", {});
  fleet.undeletable.insert("job-0");
  fleet.set_ready("pool0-1", false);
  fleet.pass(10min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  // Nor does it take room each time that it asks again.
  EXPECT_THAT(fleet.kept_during_dry_run, IsEmpty());
}

TEST(Repair, OfTwoDamagedSetsTheEarlierRuns) {
  for (const bool pods_are_replaced : {false, true}) {
    FailingFleet fleet(4);
    fleet.run("first", {.slices = 2});
    fleet.run("second", {.slices = 2});
    for (const char* node : {"pool1-0", "pool1-1", "pool3-0", "pool3-1"}) {
      fleet.set_ready(node, false);
      if (pods_are_replaced) fleet.remove(fleet.pod_on(node).ref.uid);
    }
    fleet.replace_pods("first");
    fleet.replace_pods("second");
    fleet.pass(2min);
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("second", EvictionCause::kDeadlock)));
    fleet.replace_pods("second");
    fleet.replace_pods("first");
    EXPECT_THAT(fleet.slices_of("first"), ElementsAre("pool0", "pool2"));
    EXPECT_EQ(fleet.bound("second-"), 0);
  }
}

TEST(Repair, ADamagedSetKeepsItsRoomIfTheEarlierWouldNotRunWithIt) {
  FailingFleet fleet(5);
  fleet.run("first", {.slices = 3});
  fleet.run("second", {.slices = 2});
  for (const char* node : {"pool1-0", "pool2-0", "pool4-0"}) fleet.set_ready(node, false);
  fleet.pass(10min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

class RepairOnGpus : public testing::Test, public FailingFleet {
 protected:
  RepairOnGpus() : FailingFleet(0) {
    for (const char* name : {"a", "b", "c", "d"}) add(NodeBuilder(name).has(kGpu, "8"));
  }
  void start(const std::string& name, const std::string& attempt = "") {
    advance(1s);
    for (const int rank : {0, 1})
      add(PodBuilder(fmt::format("{}-{}{}", name, rank, attempt))
              .gang(name, 2)
              .owner("ReplicaSet", name)
              .wants(kGpu, "8"));
    schedule();
  }
};

TEST_F(RepairOnGpus, AGangKeepsItsHealthyNodesWhenItMoves) {
  remove_node("d");
  start("job");
  set_ready(pods.at("job-1").node, false);
  EXPECT_THAT(gang("job").reason, HasSubstr("has stopped, as pod job-1 is on"));
  pass(2min);
  EXPECT_EQ(terminating("job-"), 2);
  drain();
  start("job", "'");
  EXPECT_EQ(bound("job-"), 2);
}

TEST_F(RepairOnGpus, OfTwoDamagedGangsTheEarlierRuns) {
  start("first");
  start("second");
  set_ready(pods.at("first-1").node, false);
  set_ready(pods.at("second-1").node, false);
  pass(2min);
  EXPECT_THAT(victims(), ElementsAre(Pair("second", EvictionCause::kDeadlock)));
  drain();
  start("second", "'");
  drain();
  start("first", "'");
  EXPECT_THAT(running(), ElementsAre("first"));
}

TEST(Repair, APodThatNoKubeletEndsIsNamedAndBlocksOnlyItsHost) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  fleet.set_ready("pool0-1", false);
  fleet.pass(2min);
  fleet.remove("job-0");
  EXPECT_TRUE(fleet.workloads.at("job").suspended);
  fleet.pass(fleet.grace);
  EXPECT_FALSE(fleet.workloads.at("job").suspended);
  Pod replacement = FailingFleet::pod_of("job", 0, {});
  replacement.ref.uid = "job-0.1";
  fleet.add(replacement);
  EXPECT_THAT(fleet.gang("job").reason,
              testing::AllOf(HasSubstr("pod default/job-1 on pool0-1 cannot finish terminating"),
                             HasSubstr("--force")));
  fleet.add(PodBuilder("small").wants(kCpu, "8").tolerates(kTpu).selects(keys::kNodePool, "pool0"));
  EXPECT_THAT(fleet.filter("small", {"pool0-0"}), ElementsAre("pool0-0"));
}

TEST(Repair, AWaiterMayEvictAGangThatHasBeenStoppedForHalfAnHour) {
  FailingFleet fleet(0);
  for (const char* name : {"a", "b"}) fleet.add(NodeBuilder(name).has(kGpu, "8"));
  for (const char* name : {"job-0", "job-1"})
    fleet.add(PodBuilder(name).gang("job", 2).wants(kGpu, "8"));
  fleet.schedule();
  fleet.set_ready("b", false);
  fleet.add(PodBuilder("waiter-0").wants(kGpu, "8"));
  fleet.pass(29min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("job", EvictionCause::kIncomplete)));
}

TEST(Repair, AfterHalfAnHourTheLaterOfTwoDamagedSetsRunsIfOnlyItCan) {
  FailingFleet fleet(5);
  fleet.run("first", {.slices = 3});
  fleet.run("second", {.slices = 2});
  for (const char* node : {"pool1-0", "pool2-0", "pool4-0"}) fleet.set_ready(node, false);
  fleet.pass(31min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("first", EvictionCause::kIncomplete)));
}

TEST(Repair, AStatefulSetPreemptsOnlyOnceItsPodOnTheDeadHostHasGone) {
  FailingFleet fleet(2);
  WorkloadObject owner = workload_object(WorkloadKind::kStatefulSet, "set", {{.pods = 2}});
  fleet.put(owner);
  const auto create = [&fleet](int ordinal, const std::string& attempt) {
    Pod pod = PodBuilder(fmt::format("set-{}", ordinal))
                  .tpu("2x4")
                  .owner("StatefulSet", "set")
                  .annotate("slicepack.io/start", "as-created")
                  .priority(10);
    pod.controller->api_version = "apps/v1";
    pod.ref.uid += attempt;
    fleet.add(pod);
    fleet.schedule();
  };
  for (const int ordinal : {0, 1}) create(ordinal, "");
  fleet.run("other", {});
  fleet.set_ready(fleet.pods.at("set-1").node, false);
  fleet.pass(2min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("set", EvictionCause::kRelocation)));
  fleet.remove("set-0");
  create(0, "'");
  fleet.pass(1min);
  EXPECT_EQ(fleet.terminating("other-"), 0);
  fleet.remove("set-1");
  fleet.pass(1s);
  EXPECT_EQ(fleet.terminating("other-"), 2);
}

TEST(Repair, EachMemberNeedsRoomThatItsOwnSelectorAllows) {
  FailingFleet fleet(0);
  for (const std::string name : {"x0", "x1", "y0"})
    fleet.add(NodeBuilder(name).has(kGpu, "8").label("kind", name.substr(0, 1)));
  for (const auto& [name, kind] : {std::pair("job-0", "x"), {"job-1", "y"}})
    fleet.add(
        PodBuilder(name).gang("job", 2).owner("Job", "job").wants(kGpu, "8").selects("kind", kind));
  fleet.schedule();
  fleet.set_ready("y0", false);
  fleet.pass(5min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Relocation, AStoppedGangWhoseWaitingMemberCannotBeBoundEvictsNobody) {
  FailingFleet fleet(2);
  fleet.run("job", {.priority = 1});
  fleet.run("low", {});
  for (const char* node : {"pool0-0", "pool0-1"}) fleet.set_ready(node, false);
  fleet.remove("job-1");
  fleet.unbindable = {"job-1.1"};
  fleet.replace_pods("job");
  fleet.pass(5min);
  EXPECT_EQ(fleet.terminating("low"), 0);
}

TEST(Repair, ARefusalToDeleteAWaitingMemberIsNoRefusalToBindIt) {
  FailingFleet fleet(2);
  fleet.run("job", {.priority = 10});
  fleet.run("other", {});
  fleet.set_ready("pool0-1", false);
  fleet.fail_pod_on("pool0-1");
  fleet.replace_pods("job");
  for (const auto& [uid, pod] : fleet.pods) {
    if (pod.node.empty()) fleet.undeletable.insert(uid);
  }
  fleet.pass(150s);
  fleet.add(tpu_pool("free", "2x4"));
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

}  // namespace
}  // namespace slicepack::test
