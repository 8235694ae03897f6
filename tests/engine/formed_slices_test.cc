#include "engine/dynamic_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Someone else has formed the slices "a0" and "a1". The parameter is capacity.formSlices.
class FormedSlices : public testing::TestWithParam<bool>, public Rig {
 protected:
  FormedSlices() : Rig({.direct_binding = true, .form_slices = GetParam()}) {
    watch(CatalogKind::kSlice);
    for (const char* name : {"a0", "a1"}) {
      put(slice(name));
      for (Node host : DynamicFleet::cube_of(name)) {
        host.labels.set(keys::kDynamicSlice, name);
        host.labels.set(keys::kTpuTopology, "4x4x4");
        add(host);
      }
    }
  }

  static DynamicSlice slice(const std::string& name) {
    return {.key = name, .uid = name, .topology = "4x4x4", .partitions = {name}, .ready = true};
  }
  void set_slice(const std::string& failure, bool in_doubt) {
    DynamicSlice changed = slice("a0");
    changed.ready = false;
    changed.failure = failure;
    changed.in_doubt = in_doubt;
    put(changed);
  }
  void set_partition(const std::string& state) {
    Node host = nodes.at("a0-3");
    host.labels.set("cloud.google.com/gke-tpu-partition-4x4x4-state", state);
    add(host);
  }
  static Pod member(const std::string& name, int index, const std::string& ns = "default") {
    return DynamicFleet::member(name, index, {.ns = ns, .topology = "4x4x4"});
  }
  void run(const std::string& name, const std::string& ns = "default", const Labels& marks = {}) {
    for (int index = 0; index < 16; ++index) {
      Pod pod = member(name, index, ns);
      for (const auto [key, value] : marks) pod.annotations.set(key, value);
      add(pod);
    }
    schedule();
  }
};

TEST_P(FormedSlices, OneWithAnUnhealthyPartitionIsNotUsedUntilItIsMended) {
  set_partition("UNHEALTHY");
  run("first");
  run("second");
  EXPECT_THAT(slices("first"), ElementsAre("a1"));
  EXPECT_THAT(gang("second").reason, HasSubstr("a0-3 is in an unhealthy partition"));
  set_partition("DEGRADED");
  EXPECT_THAT(slices("second"), ElementsAre("a0"));
}

TEST_P(FormedSlices, OneThatHasFailedIsNotUsedUntilItRecovers) {
  set_slice("FAILED", false);
  run("first");
  run("second");
  EXPECT_THAT(slices("first"), ElementsAre("a1"));
  EXPECT_THAT(gang("second").reason, HasSubstr("is in a Slice that has failed"));
  put(slice("a0"));
  EXPECT_THAT(slices("second"), ElementsAre("a0"));
}

TEST_P(FormedSlices, AGangLeavesOneThatStaysFailed) {
  run("job");
  set_slice("FAILED", false);
  advance(1min);
  put(slice("a0"));
  advance(10min);
  EXPECT_EQ(gang("job").state, Phase::kRunning);
  set_slice("FAILED", false);
  advance(3min);
  EXPECT_EQ(terminating("job"), 16);
}

TEST_P(FormedSlices, AProbeWithoutAnAnswerStopsNoGang) {
  run("job");
  set_slice("", true);
  set_partition("UNKNOWN");
  advance(1h);
  remove("job-2");
  add(member("job", 2));
  advance(1h);
  EXPECT_EQ(evictions, 0);
  EXPECT_EQ(bound("job"), 16);
  EXPECT_EQ(gang("job").state, Phase::kRunning);
}

TEST_P(FormedSlices, AProbeWithoutAnAnswerStartsNoGang) {
  set_slice("", true);
  run("first");
  run("second");
  EXPECT_THAT(slices("first"), ElementsAre("a1"));
  EXPECT_EQ(bound("second"), 0);
}

TEST_P(FormedSlices, OneThatAControllerMadeIsOnlyForItsOwnWorkload) {
  DynamicSlice owned = slice("a0");
  owned.owner = {"team", "jobset-train"};
  put(owned);
  run("first");
  run("second");
  run("namesake", "default", {{"kueue.x-k8s.io/workload", "jobset-train"}});
  EXPECT_THAT(slices("first"), ElementsAre("a1"));
  EXPECT_EQ(bound("second") + bound("namesake"), 0);
  EXPECT_THAT(gang("second").reason, HasSubstr("another controller has made its Slice"));
  EXPECT_EQ(engine->slices().at(0).state, SliceState::kReserved);
  EXPECT_THAT(engine->slices().at(0).gangs, ElementsAre("team/jobset-train"));
  advance(1h);
  run("train", "team", {{"kueue.x-k8s.io/workload", "jobset-train"}});
  EXPECT_THAT(slices("train"), ElementsAre("a0"));
  EXPECT_EQ(slices_created, 0);
}

TEST_P(FormedSlices, AWorkloadTakesItsOwnThoughAnotherIsFree) {
  DynamicSlice owned = slice("a1");
  owned.owner = {"team", "jobset-train"};
  put(owned);
  run("train", "team", {{"kueue.x-k8s.io/workload", "jobset-train"}});
  EXPECT_THAT(slices("train"), ElementsAre("a1"));
}

TEST_P(FormedSlices, OneIsFreeOnceItsMarksAreOff) {
  DynamicSlice owned = slice("a0");
  owned.owner = SliceOwner();
  put(owned);
  run("first");
  run("second");
  EXPECT_THAT(slices("second"), IsEmpty());
  put(slice("a0"));
  EXPECT_THAT(slices("second"), ElementsAre("a0"));
}

INSTANTIATE_TEST_SUITE_P(FormSlices, FormedSlices, testing::Bool());

}  // namespace
}  // namespace slicepack::test
