#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<std::string> marked(const Rig& rig, bool (*test)(const Node&)) {
  std::vector<std::string> names;
  for (const auto& [name, node] : rig.nodes) {
    if (test(node)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> tainted(const Rig& rig) {
  return marked(rig, [](const Node& node) {
    return std::ranges::contains(node.taints, keys::kStrandedTaint, &Taint::key);
  });
}

std::vector<std::string> kept(const Rig& rig) {
  return marked(rig, [](const Node& node) { return !node.kept_by.empty(); });
}

TEST(NodeMarks, IdleHostsOfABrokenSliceAreTaintedOnlyWhileAGangOfItsShapeWaits) {
  SharedFleet fleet({.taint_stranded = true}, 1);
  fleet.add(tpu_pool("other", "4x4"));
  fleet.remove_node("other-0");
  fleet.remove_node("pool0-1");
  fleet.submit("job", {});
  fleet.pass(4min);
  EXPECT_THAT(tainted(fleet), IsEmpty());
  fleet.pass(1min);
  EXPECT_THAT(tainted(fleet), ElementsAre("pool0-0"));
  fleet.restart();
  EXPECT_THAT(tainted(fleet), ElementsAre("pool0-0"));

  fleet.finish("job");
  EXPECT_THAT(tainted(fleet), IsEmpty());
  fleet.submit("job", {});
  EXPECT_THAT(tainted(fleet), ElementsAre("pool0-0"));
  fleet.pods.clear();
  fleet.restart();
  EXPECT_THAT(tainted(fleet), IsEmpty());
}

TEST(NodeMarks, ARepairedSliceIsUsedAndNobodyIsEvictedForOurOwnTaint) {
  SharedFleet fleet({.direct_binding = true, .taint_stranded = true, .stranded_after = 0s}, 2);
  const Node lost = fleet.nodes.at("pool1-1");
  fleet.remove_node(lost.name);
  fleet.submit("low", {});
  fleet.submit("waiter", {});
  ASSERT_THAT(tainted(fleet), ElementsAre("pool1-0"));
  fleet.nodes[lost.name] = lost;
  for (int i = 0; i < 2; ++i)
    fleet.pods["urgent-" + std::to_string(i)] = SharedFleet::pod_of("urgent", i, {.priority = 9});
  fleet.restart();
  EXPECT_THAT(fleet.running(), ElementsAre("low", "urgent"));
  EXPECT_THAT(tainted(fleet), IsEmpty());
}

TEST(NodeMarks, TheHostsOfADegradedGangAreNotTainted) {
  SharedFleet fleet({.taint_stranded = true, .stranded_after = 0s}, 1);
  fleet.submit("job", {});
  fleet.remove_node("pool0-1");
  fleet.submit("waiter", {});
  EXPECT_THAT(tainted(fleet), IsEmpty());
}

TEST(NodeMarks, AnIdleSliceThatIsHeldForASetIsKeptFromScaleDown) {
  SharedFleet fleet({.taint_stranded = true}, 2);
  Node opted_in = fleet.nodes.at("pool1-0");
  opted_in.scale_down_disabled = "false";
  fleet.add(opted_in);
  fleet.submit("blocker", {});
  fleet.submit("set", {.slices = 2});
  EXPECT_THAT(kept(fleet), IsEmpty());
  fleet.pass(5min);
  EXPECT_THAT(kept(fleet), ElementsAre("pool1-1"));
  fleet.finish("blocker");
  EXPECT_THAT(kept(fleet), IsEmpty());
  EXPECT_EQ(fleet.nodes.at("pool1-0").scale_down_disabled, "false");
}

TEST(NodeMarks, OurMarksGoOnceTheOptionIsOffAndAnothersStay) {
  SharedFleet fleet({}, 1);
  for (const auto& [name, owner] : {std::pair("pool0-0", "slicepack"), {"pool0-1", "other"}}) {
    Node node = fleet.nodes.at(name);
    node.taints.push_back({std::string(keys::kStrandedTaint), owner, "NoSchedule"});
    fleet.add(node);
  }
  EXPECT_THAT(tainted(fleet), ElementsAre("pool0-1"));
}

TEST(NodeMarks, ATaintGoesWhenAnotherSchedulerFillsTheHost) {
  SharedFleet fleet({.taint_stranded = true, .stranded_after = 0s}, 1);
  fleet.remove_node("pool0-1");
  fleet.submit("waiter", {});
  ASSERT_THAT(tainted(fleet), ElementsAre("pool0-0"));
  Pod stranger = PodBuilder("stranger").wants(kTpu, "4").on("pool0-0");
  stranger.scheduler_name = "default-scheduler";
  fleet.add(stranger);
  EXPECT_THAT(tainted(fleet), IsEmpty());
}

}  // namespace
}  // namespace slicepack::test
