#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

std::map<std::string, std::string> suspects_in(const FailingFleet& fleet) {
  std::map<std::string, std::string> grounds;
  for (const SliceStatus& slice : fleet.engine->slices()) {
    for (const HostStatus& host : slice.hosts) {
      if (!host.suspicion.empty()) grounds[host.name] = host.suspicion;
    }
  }
  EXPECT_EQ(fleet.engine->totals().suspect_hosts, grounds.size());
  return grounds;
}

// pool0-1 has failed a job twice, which has then run on pool1 and ended.
class BadHost : public testing::Test, public FailingFleet {
 protected:
  BadHost() : FailingFleet(3, {.stores_state = true}) {
    run("job", {});
    crash("job", "pool0-1");
    EXPECT_THAT(slices_of("job"), ElementsAre("pool0"));
    crash("job", "pool0-1");
    EXPECT_THAT(slices_of("job"), ElementsAre("pool1"));
    EXPECT_THAT(suspects_in(*this), IsEmpty());
    pass(2min);
    erase("job");
    finish("job");
    pass(2s);
  }
};

TEST(BadHosts, APodThatFailsOnADeletedNodeBlamesNobody) {
  FailingFleet fleet(1, {.stores_state = true});
  fleet.run("job", {});
  fleet.remove_node("pool0-1");
  fleet.fail_pod_on("pool0-1");
  fleet.pass(2s);
  for (const auto& [key, machine] : fleet.stored->machines)
    EXPECT_THAT(machine.failures, IsEmpty());
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
}

TEST_F(BadHost, IsNamedAndChosenLast) {
  EXPECT_THAT(suspects_in(*this), ElementsAre(Pair("pool0-1", "2 early pod failures")));
  run("set", {.slices = 2});
  EXPECT_THAT(slices_of("set"), ElementsAre("pool1", "pool2"));
  run("last", {});
  EXPECT_THAT(slices_of("last"), ElementsAre("pool0"));
}

TEST_F(BadHost, IsRememberedThroughARestartAndThenFades) {
  restart();
  EXPECT_EQ(suspects_in(*this).size(), 1);
  pass(24h);
  EXPECT_THAT(suspects_in(*this), IsEmpty());
  EXPECT_THAT(stored->machines, IsEmpty());
  run("next", {});
  EXPECT_THAT(slices_of("next"), ElementsAre("pool0"));
}

TEST_F(BadHost, IsNotAnotherMachineOfTheSameName) {
  Node node = nodes.at("pool0-1");
  node.machine = 7;
  add(node);
  EXPECT_THAT(suspects_in(*this), IsEmpty());
}

TEST_F(BadHost, IsWhereAPreemptorEvictsLast) {
  for (const char* name : {"a", "b", "c"}) run(name, {});
  run("urgent", {.priority = 10});
  EXPECT_THAT(victims(), ElementsAre(Pair("b", EvictionCause::kPreemption)));
}

TEST(BadHosts, AJobThatReplacesOnlyItsFailedPodIsMovedWhole) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fleet.fail_pod_on("pool0-1");
    fleet.pass(10s);
    fleet.replace_pods("job");
  }
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
}

TEST(BadHosts, AJobThatCrashesEverywhereBlamesNoHost) {
  FailingFleet fleet(3);
  fleet.run("job", {});
  for (int attempt = 0; attempt < 10; ++attempt) {
    ASSERT_EQ(fleet.bound("job-"), 2);
    fleet.crash("job", *fleet.slices_of("job").begin() + "-0");
  }
  fleet.pass(1h);
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
  fleet.erase("job");
  fleet.finish("job");
  fleet.run("next", {});
  EXPECT_THAT(fleet.slices_of("next"), ElementsAre("pool0"));
}

TEST(BadHosts, ManyCrashingJobsBlameAHostOnlyIfTheyAreOfSeveralNamespaces) {
  FailingFleet fleet(1);
  const auto crash_once = [&](const std::string& name, const std::string& ns) {
    fleet.run(name, {.ns = ns});
    fleet.fail_pod_on("pool0-1");
    fleet.fail_pod_on("pool0-0");
    fleet.erase(name);
    fleet.finish(name);
    fleet.pass(2s);
  };
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) crash_once(name, "one");
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
  crash_once("g", "another");
  EXPECT_THAT(suspects_in(fleet), ElementsAre(Pair("pool0-1", "4 early pod failures")));
}

TEST(BadHosts, ALateFailureSaysNothingOfTheHost) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  for (int attempt = 0; attempt < 3; ++attempt) {
    fleet.pass(1h);
    fleet.crash("job", "pool0-1");
  }
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool0"));
}

TEST(BadHosts, AMachineThatGoesAndReturnsIsAvoidedUnderAnyName) {
  FailingFleet fleet(2);
  Node node = fleet.nodes.at("pool0-1");
  node.machine = 7;
  fleet.add(node);
  fleet.set_ready("pool0-1", false);
  fleet.pass(1h);
  fleet.set_ready("pool0-1", true);
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
  fleet.run("job", {});
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));

  fleet.remove_node("pool0-1");
  fleet.pass(1h);
  node.name = "pool0-new";
  fleet.add(node);
  EXPECT_THAT(suspects_in(fleet), ElementsAre(Pair("pool0-new", "2 outages")));
}

TEST(BadHosts, AnOutageOfManyHostsAtOnceBlamesNone) {
  FailingFleet fleet(2);
  for (const bool ready : {false, true, false, true}) {
    for (const auto& [name, node] : std::map(fleet.nodes)) fleet.set_ready(name, ready);
    fleet.pass(10min);
  }
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
}

TEST(BadHosts, OneFailureIsEnoughToLeaveAHostWithARecord) {
  FailingFleet fleet(1);
  fleet.set_ready("pool0-1", false);
  fleet.schedule();
  fleet.set_ready("pool0-1", true);
  fleet.run("job", {});
  fleet.add(tpu_pool("other", "2x4"));
  fleet.crash("job", "pool0-1");
  EXPECT_THAT(fleet.slices_of("job"), testing::ElementsAre("other"));
}

TEST(BadHosts, AJobThatIsMendedAndSubmittedAgainConfirmsNothing) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  fleet.crash("job", "pool0-1");
  fleet.fail_pod_on("pool0-1");
  fleet.erase("job");
  fleet.finish("job");
  fleet.pass(2s);
  WorkloadObject again = job_object("job", 2);
  again.ref.uid += "'";
  fleet.put(again);
  for (const int index : {0, 1}) {
    Pod pod = FailingFleet::pod_of("job", index, {});
    pod.ref.uid += "'";
    pod.controller->uid = again.ref.uid;
    fleet.add(pod);
  }
  fleet.schedule();
  ASSERT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
  fleet.pass(5min);
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
}

TEST(BadHosts, AnEarlyFailureElsewhereTakesAConfirmationBack) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  for (int attempt = 0; attempt < 2; ++attempt) fleet.crash("job", "pool0-1");
  fleet.pass(90s);
  ASSERT_EQ(suspects_in(fleet).size(), 1);
  fleet.crash("job", "pool1-1");
  EXPECT_THAT(suspects_in(fleet), IsEmpty());
}

TEST(BadHosts, ASlightRecordIsWorthNoLargerVictim) {
  FailingFleet fleet(3);
  fleet.set_ready("pool0-1", false);
  fleet.run("large", {.slices = 2});
  fleet.set_ready("pool0-1", true);
  fleet.run("small", {});
  fleet.run("urgent", {.priority = 10});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("small", EvictionCause::kPreemption)));
}

}  // namespace
}  // namespace slicepack::test
