#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Singles : public testing::Test, public Rig {
 protected:
  // A sample as large as kube-scheduler's, of idle TPU hosts only.
  std::vector<std::string> tpu_sample() {
    std::vector<std::string> names;
    for (int i = 0; i < 100; ++i) {
      names.push_back("t" + std::to_string(i));
      add(NodeBuilder(names.back()).tpu("singles", "2x2"));
    }
    return names;
  }

  static PodBuilder cpu_pod(const std::string& name, const std::string& cpu) {
    return PodBuilder(name).wants(kCpu, cpu).tolerates(kTpu);
  }
};

TEST_F(Singles, CpuNodesScoreAboveScarceOnes) {
  add(NodeBuilder("cpu"));
  add(NodeBuilder("tpu").tpu("p", "2x2"));
  const std::vector<std::string> offered{"cpu", "tpu", "unknown"};
  EXPECT_THAT(engine->prioritize(cpu_pod("p", "1"), offered), ElementsAre(10, 5, 0));
  EXPECT_THAT(engine->prioritize(PodBuilder("p").tpu("2x2"), offered), ElementsAre(10, 10, 0));
}

TEST_F(Singles, APodIsSteeredToAHiddenCpuNodeUntilThatIsFull) {
  const auto sample = tpu_sample();
  add(NodeBuilder("cpu"));
  for (const char* name : {"p1", "p2", "p3"}) add(cpu_pod(name, "4"));
  for (const char* name : {"p1", "p2"}) {
    EXPECT_THAT(filter(name, sample), IsEmpty());
    EXPECT_EQ(pods[name].nominated_node, "cpu");
  }
  EXPECT_EQ(filter("p3", sample).size(), 100U);
  EXPECT_THAT(filter("p1", {"cpu"}), ElementsAre("cpu"));
  EXPECT_EQ(answers[bind("p1", "cpu")], "");
}

TEST_F(Singles, SteeredReplicasTakeTurnsAmongEqualNodes) {
  const auto sample = tpu_sample();
  for (const char* name : {"cpu1", "cpu2"}) add(NodeBuilder(name));
  std::vector<std::string> targets;
  for (const char* name : {"p1", "p2", "p3"}) {
    add(cpu_pod(name, "1"));
    filter(name, sample);
    targets.push_back(pods[name].nominated_node);
  }
  EXPECT_THAT(targets, ElementsAre("cpu1", "cpu2", "cpu1"));
}

TEST_F(Singles, ANominationToANodeThatWeRefuseIsCleared) {
  add(NodeBuilder("n"));
  Pod pod = cpu_pod("p", "1").annotate("slicepack.io/label-selector", "{disk: ssd}");
  pod.nominated_node = "n";
  add(pod);
  EXPECT_THAT(filter("p", {"n"}), IsEmpty());
  EXPECT_EQ(pods["p"].nominated_node, "");
}

TEST_F(Singles, TheClearingOfSuchANominationIsRepeated) {
  add(NodeBuilder("n"));
  Pod pod = cpu_pod("p", "1").annotate("slicepack.io/label-selector", "{disk: ssd}");
  pod.nominated_node = "n";
  add(pod);
  const std::vector<std::string> offered{"n"};
  engine->filter(pod, offered, now);
  ASSERT_EQ(engine->settle(now).size(), 1U);
  engine->nomination_done("p", WriteResult::kUnknown, now);
  settle();
  advance(1s);
  EXPECT_EQ(pods["p"].nominated_node, "");
}

TEST_F(Singles, ANominationIsClearedIfAGangHasTakenTheRoomAndMayNotBePreempted) {
  add(NodeBuilder("n"));
  for (const char* name : {"g-0", "g-1"}) add(cpu_pod(name, "1").gang("g", 2));
  schedule();
  Pod pod = cpu_pod("p", "8").priority(9);
  pod.nominated_node = "n";
  add(pod);
  const std::vector<PreemptCandidate> candidates{{"n", {"g-0", "g-1"}}};
  EXPECT_THAT(engine->preempt(pod, candidates, now), IsEmpty());
  settle();
  EXPECT_EQ(pods["p"].nominated_node, "");
}

TEST_F(Singles, ANominationOutlastsAVictimThatWeStillSee) {
  add(NodeBuilder("n"));
  add(cpu_pod("victim", "8").on("n"));
  Pod pod = cpu_pod("p", "8").priority(9);
  pod.nominated_node = "n";
  add(pod);
  EXPECT_THAT(filter("p", {"n"}), IsEmpty());
  EXPECT_EQ(pods["p"].nominated_node, "n");
}

TEST_F(Singles, APodThatWasOnlySteeredDoesNotKeepANomineeOut) {
  const auto sample = tpu_sample();
  add(NodeBuilder("cpu"));
  add(cpu_pod("steered", "8"));
  ASSERT_THAT(filter("steered", sample), IsEmpty());
  Pod urgent = cpu_pod("urgent", "8").priority(9);
  urgent.nominated_node = "cpu";
  add(urgent);
  EXPECT_THAT(filter("urgent", {"cpu"}), ElementsAre("cpu"));
}

TEST_F(Singles, AfterARefusalWhateverIsOfferedWillDo) {
  const auto sample = tpu_sample();
  for (const char* name : {"cpu1", "cpu2"}) add(NodeBuilder(name));
  add(cpu_pod("p", "1"));
  EXPECT_THAT(filter("p", sample), IsEmpty());
  EXPECT_EQ(filter("p", sample).size(), 100U);
}

TEST_F(Singles, APodIsSteeredHoweverOftenItsBindingIsRefused) {
  const auto sample = tpu_sample();
  add(NodeBuilder("cpu"));
  add(cpu_pod("p", "1"));
  unbindable = {"p"};
  for (int tries = 0; tries < 12; ++tries) {
    ASSERT_THAT(filter("p", sample), IsEmpty()) << tries;
    ASSERT_THAT(filter("p", {"cpu"}), ElementsAre("cpu"));
    bind("p", "cpu");
    ASSERT_EQ(bound("p"), 0);
  }
}

TEST_F(Singles, TheFirstSelectorWithRoomWinsEvenIfHidden) {
  const auto sample = tpu_sample();
  add(NodeBuilder("ssd").label("disk", "ssd").has(kCpu, "1"));
  for (const char* name : {"p1", "p2"}) {
    add(cpu_pod(name, "1")
            .annotate("slicepack.io/label-selector", "{disk: ssd}")
            .annotate("slicepack.io/fallback-selectors", "[{ray.io/node-id: t7}]"));
  }
  EXPECT_THAT(filter("p1", sample), IsEmpty());
  EXPECT_EQ(pods["p1"].nominated_node, "ssd");
  EXPECT_THAT(filter("p2", sample), ElementsAre("t7"));
}

TEST_F(Singles, AReservationMadeAfterTheFilterCallFailsTheBind) {
  add(NodeBuilder("n"));
  add(cpu_pod("p", "4"));
  ASSERT_THAT(filter("p"), ElementsAre("n"));
  for (const char* name : {"g0", "g1"}) add(cpu_pod(name, "4").gang("g", 2));
  EXPECT_THAT(answers[bind("p", "n")], HasSubstr("reserved"));
}

TEST_F(Singles, APodIsWokenWhenAReservationEnds) {
  add(NodeBuilder("n"));
  for (const char* name : {"g0", "g1"}) add(cpu_pod(name, "4").gang("g", 2));
  add(cpu_pod("p", "4"));
  EXPECT_THAT(filter("p"), IsEmpty());
  EXPECT_FALSE(pods["p"].annotations.contains(keys::kWake));
  remove("g1");
  EXPECT_TRUE(pods["p"].annotations.contains(keys::kWake));
}

TEST_F(Singles, ATpuPodOfUnknownShapeStaysOutOfMultiHostSlices) {
  add(tpu_pool("a", "4x4"));
  add(PodBuilder("p").wants(kTpu, "4").tolerates(kTpu));
  EXPECT_THAT(filter("p"), IsEmpty());
  EXPECT_THAT(rejection, HasSubstr("select cloud.google.com/gke-tpu-topology"));
}

TEST_F(Singles, AnInvalidAnnotationIsNamedAndCanBeMended) {
  add(NodeBuilder("n"));
  add(cpu_pod("p", "1").annotate("slicepack.io/label-selector", R"x({"k": "in()"})x"));
  EXPECT_THAT(filter("p"), IsEmpty());
  EXPECT_THAT(rejection, HasSubstr("invalid annotation slicepack.io/label-selector"));
  EXPECT_EQ(events.at(0).reason, "PodInvalid");
  add(cpu_pod("p", "1"));
  schedule();
  EXPECT_EQ(bound("p"), 1);
}

TEST_F(Singles, ALateCallDoesNotBringADeletedPodBack) {
  add(tpu_pool("a", "4x4"));
  add_job("j", "4x4", 1);
  const Pod pod = pods["j-0"];
  remove("j-0");
  const std::vector<std::string> offered{"a-0"};
  EXPECT_THAT(engine->filter(pod, offered, now).allowed, IsEmpty());
  settle();
  EXPECT_EQ(engine->slices()[0].state, SliceState::kFree);
}

TEST_F(Singles, PreemptKeepsOnlySinglesAgainstSingles) {
  for (const char* name : {"n1", "n2", "n3"}) add(NodeBuilder(name));
  add(cpu_pod("single", "8").on("n1"));
  for (const char* name : {"g0", "g1"}) add(cpu_pod(name, "4").gang("g", 2).on("n2"));
  add(cpu_pod("unselected", "8").on("n3"));
  const std::vector<PreemptCandidate> candidates{
      {"n1", {"single"}}, {"n2", {"g0", "g1"}}, {"n3", {"unselected"}}};
  const Pod urgent = cpu_pod("urgent", "8")
                         .priority(9)
                         .annotate("slicepack.io/label-selector", R"({"ray.io/node-id": "!n3"})");
  EXPECT_THAT(engine->preempt(urgent, candidates, now), ElementsAre(0));
  Pod gated = cpu_pod("gated", "8").priority(9);
  gated.gated = true;
  EXPECT_THAT(engine->preempt(gated, candidates, now), IsEmpty());
  EXPECT_THAT(engine->preempt(cpu_pod("m", "8").gang("m", 2).priority(9), candidates, now),
              IsEmpty());
}

TEST(ReservePerUnit, IsAFilterWithAReason) {
  Rig rig({.scoring = {.scarce = {{std::string(kGpu), 1, {{kCpu, 2000}}}}}});
  rig.add(NodeBuilder("n").has(kGpu, "3"));
  for (const char* name : {"p1", "p2"}) rig.add(PodBuilder(name).wants(kCpu, "2"));
  rig.schedule();
  EXPECT_EQ(rig.bound("p"), 1);
  EXPECT_THAT(rig.rejection, HasSubstr("reservePerUnit"));
}

TEST_F(Singles, KubeSchedulerPreemptsForNoPodWithChips) {
  for (const char* name : {"n1", "n2"}) add(NodeBuilder(name).has(kGpu, "8"));
  add(PodBuilder("low").wants(kGpu, "8").on("n1"));
  // kube-scheduler has assumed another pod on the free node.
  const std::vector<PreemptCandidate> candidates{{"n1", {"low"}}};
  EXPECT_THAT(engine->preempt(PodBuilder("high").wants(kGpu, "8").priority(9), candidates, now),
              IsEmpty());
}

TEST_F(Singles, APodWithChipsTakesHeldRoomOnlyIfItHasNoOther) {
  for (const char* name : {"a", "b"}) add(NodeBuilder(name).has(kGpu, "8"));
  add(PodBuilder("runs").wants(kGpu, "8").on("a"));
  for (const char* name : {"gang-0", "gang-1"})
    add(PodBuilder(name).gang("gang", 2).wants(kGpu, "8"));
  advance(10min);
  add(NodeBuilder("small").has(kGpu, "1"));
  for (const char* name : {"first", "second"}) add(PodBuilder(name).wants(kGpu, "1").priority(5));
  EXPECT_THAT(filter("first"), ElementsAre("small"));
  bind("first", "small");
  EXPECT_THAT(filter("second"), ElementsAre("b"));
}

}  // namespace
}  // namespace slicepack::test
