#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class PinnedPods : public testing::Test, public Rig {
 protected:
  PinnedPods() : Rig({.relocate_after = 1min}) {
    for (const auto* pool : {"a", "b", "c"}) add(tpu_pool(pool, "4x4"));
  }

  static std::string numbered(const std::string& stem, int index) {
    return stem + "-" + std::to_string(index);
  }
  static PodBuilder ordinal(int index) {
    return PodBuilder(numbered("s", index)).owner("StatefulSet", "s").tpu("4x4");
  }
  static PodBuilder exclusive(int job, int index) {
    const std::string name = numbered("j", job);
    return PodBuilder(numbered(name, index))
        .job(name, index)
        .tpu("4x4")
        .label("jobset.sigs.k8s.io/jobset-name", "j")
        .label("jobset.sigs.k8s.io/replicatedjob-replicas", "2")
        .annotate("alpha.jobset.sigs.k8s.io/exclusive-topology", keys::kNodePool)
        .annotate("kueue.x-k8s.io/podset-required-topology", keys::kNodePool);
  }
  static PodBuilder grouped(int index, const std::string& host) {
    return PodBuilder(numbered("g", index))
        .tpu("4x4")
        .label("kueue.x-k8s.io/pod-group-name", "g")
        .selects(keys::kHostname, host);
  }
  static PodBuilder in_set(int job, int index, const std::string& pool) {
    return PodBuilder(numbered(numbered("p", job), index))
        .job(numbered("p", job), index)
        .tpu("4x4")
        .annotate("slicepack.io/gang-set", "s")
        .annotate("slicepack.io/gang-set-size", "2")
        .annotate("slicepack.io/start", "as-created")
        .selects(keys::kHostname, numbered(pool, index))
        .selects(keys::kNodePool, pool);
  }
  // Eight pods, pinned in turn to the hosts of two pools.
  void add_group(const std::string& even, const std::string& odd) {
    for (int i = 0; i < 8; ++i) add(grouped(i, numbered(i % 2 == 0 ? even : odd, i / 2)));
  }
  void expect_on_their_pins(const std::string& prefix, int count) {
    EXPECT_EQ(bound(prefix), count);
    for (const auto& [uid, pod] : pods) {
      if (uid.starts_with(prefix) && !pod.node.empty()) {
        EXPECT_EQ(pod.node, pod.node_selector.get(keys::kHostname));
      }
    }
  }
};

TEST_F(PinnedPods, ALeaderReservesTheSliceOfItsHost) {
  add(ordinal(0).selects(keys::kHostname, "b-2"));
  schedule();
  expect_on_their_pins("s", 1);
  for (const auto* name : {"x", "y", "z"}) add_job(name, "4x4", 4);
  schedule();
  EXPECT_EQ(bound("z"), 0);

  restart();
  for (const auto& [index, host] : {std::pair(1, "b-3"), {2, "b-1"}, {3, "b-0"}}) {
    add(ordinal(index).selects(keys::kHostname, host));
    schedule();
    expect_on_their_pins("s", index + 1);
  }
}

TEST_F(PinnedPods, NodeAffinityPinsToo) {
  Pod leader = ordinal(0);
  leader.node_affinity = {{.fields = {{.key = "metadata.name", .values = {"c-1"}}}}};
  add(leader);
  schedule();
  EXPECT_EQ(pods.at("s-0").node, "c-1");
}

TEST_F(PinnedPods, ALeaderWithoutTpusIsPinnedInsideItsWorkersSlice) {
  const auto member = [](int index, const std::string& host) {
    return PodBuilder(numbered("l", index))
        .tpu("4x4", index == 0 ? 0 : 4)
        .label("leaderworkerset.sigs.k8s.io/group-key", "key")
        .label("leaderworkerset.sigs.k8s.io/worker-index", std::to_string(index))
        .annotate("leaderworkerset.sigs.k8s.io/size", "5")
        .selects(keys::kHostname, host);
  };
  add(member(0, "b-1"));
  schedule();
  expect_on_their_pins("l", 1);
  for (int i = 1; i < 5; ++i) add(member(i, numbered("b", 4 - i)));
  schedule();
  expect_on_their_pins("l", 5);
}

TEST_F(PinnedPods, ASetsLaterGangGoesWhereItIsPinned) {
  for (const std::string_view key : {keys::kHostname, keys::kNodePool}) {
    const auto pinned = [&](int job, int index, const std::string& pool) {
      return exclusive(job, index)
          .selects(key, key == keys::kNodePool ? pool : numbered(pool, index));
    };
    add(pinned(0, 0, "b"));
    schedule();
    EXPECT_EQ(bound("j"), 1) << key;
    for (int i = 0; i < 4; ++i) add(pinned(1, i, "c"));
    for (int i = 1; i < 4; ++i) add(pinned(0, i, "b"));
    schedule();
    EXPECT_EQ(bound("j"), 8) << key;
    EXPECT_THAT(slices("j-1"), ElementsAre("c"));
    EXPECT_EQ(engine->slices()[0].state, SliceState::kFree);
    remove_all("j");
  }
}

TEST_F(PinnedPods, NobodyIsEvictedForAGangWhosePinsAreUnknown) {
  for (const auto* name : {"x", "y", "z"}) add_job(name, "4x4", 4);
  schedule();
  put(workload_object(WorkloadKind::kJobSet, "j", {{.replicas = 2, .pods = 4}}));
  add(exclusive(0, 0).selects(keys::kHostname, "b-0").priority(9));
  schedule();
  EXPECT_EQ(terminating(""), 0);
  add(exclusive(1, 0).selects(keys::kHostname, "a-0").priority(9));
  schedule();
  EXPECT_EQ(terminating("x") + terminating("y"), 8);
  EXPECT_EQ(terminating("z"), 0);
}

TEST_F(PinnedPods, AHostInTheTemplateBindsEveryMemberUnlessKueueChoseIt) {
  add(NodeBuilder("m"));
  add(NodeBuilder("n"));
  PodBuilder leader("p");
  leader.gang("p", 2).annotate("slicepack.io/start", "as-created").wants(kCpu, "6");
  add(leader.selects(keys::kHostname, "n"));
  schedule();
  EXPECT_EQ(bound("p"), 0);
  add(leader.annotate("kueue.x-k8s.io/workload", "p"));
  schedule();
  expect_on_their_pins("p", 1);
}

TEST_F(PinnedPods, UnrankedPodsAreDealtByTheirPins) {
  add_group("c", "a");
  schedule();
  expect_on_their_pins("g", 8);
  EXPECT_THAT(gang("g").slices, ElementsAre("c"));
  EXPECT_THAT(gang("g#1").slices, ElementsAre("a"));

  remove("g-0");
  remove("g-1");
  add(grouped(8, "a-0"));
  add(grouped(9, "c-0"));
  schedule();
  expect_on_their_pins("g", 8);
}

TEST_F(PinnedPods, UnrankedPodsAreDealtByTheirPools) {
  for (int i = 0; i < 8; ++i) {
    add(PodBuilder(numbered("d", i))
            .owner("ReplicaSet", "d")
            .tpu("4x4")
            .selects(keys::kNodePool, i % 2 == 0 ? "b" : "c"));
  }
  schedule();
  EXPECT_EQ(bound("d"), 8);
}

TEST_F(PinnedPods, PodsThatAreSeenBeforeTheirNodesAreDealtAgain) {
  add_group("d", "e");
  add(tpu_pool("d", "4x4"));
  add(tpu_pool("e", "4x4"));
  schedule();
  expect_on_their_pins("g", 8);
}

TEST_F(PinnedPods, APodPinnedToAMissingNodeSpoilsNoOtherGang) {
  remove_node("a-0");
  add_group("a", "b");
  schedule();
  EXPECT_THAT(slices("g"), ElementsAre("b"));
  expect_on_their_pins("g", 4);
}

TEST_F(PinnedPods, TwoGangsPinnedToOneSliceTakeTurns) {
  add_group("a", "a");
  schedule();
  expect_on_their_pins("g", 4);
  for (const int i : {0, 2, 4, 6}) remove(numbered("g", i));
  schedule();
  expect_on_their_pins("g", 4);
}

TEST_F(PinnedPods, PinsThatStraddleSlicesHoldNothing) {
  for (int i = 0; i < 4; ++i) add(grouped(i, numbered(i < 2 ? "a" : "b", i)));
  schedule();
  EXPECT_EQ(bound("g") + nominated("g"), 0);
  EXPECT_THAT(reason("g-0"), HasSubstr("pin 4 to each slice"));
}

TEST_F(PinnedPods, APinnedGangIsNotRelocated) {
  for (int i = 0; i < 4; ++i) add(ordinal(i).selects(keys::kHostname, numbered("a", i)));
  schedule();
  remove_node("a-3");
  advance(5min);
  EXPECT_EQ(bound("s"), 4);
}

TEST_F(PinnedPods, ASetsMissingGangIsNotTiedToThePoolOfAPinnedOne) {
  for (int i = 0; i < 4; ++i) add(in_set(0, i, "b"));
  schedule();
  expect_on_their_pins("p", 4);
}

TEST_F(PinnedPods, ASetKeepsTheSameSliceForAMissingGangThroughARestart) {
  for (int i = 0; i < 8; ++i) add(in_set(i / 4, i % 4, i < 4 ? "a" : "b"));
  schedule();
  remove_all("p-1");
  const Node lost = nodes.at("b-0");
  remove_node("b-0");
  advance(5s);
  add(lost);
  advance(5s);
  restart();
  add_job("other", "4x4", 4);
  schedule();
  EXPECT_THAT(slices("other"), ElementsAre("b"));
}

TEST_F(PinnedPods, AGangThatHasLostItsNodesTakesNoPodOfAnotherSlice) {
  for (int i = 0; i < 4; ++i) add(grouped(i, numbered("c", i)));
  schedule();
  remove("g-0");
  for (int i = 1; i < 4; ++i) remove_node(numbered("c", i));
  for (int i = 0; i < 4; ++i) add(grouped(4 + i, numbered("a", i)));
  schedule();
  EXPECT_THAT(gang("g#1").slices, ElementsAre("a"));
  expect_on_their_pins("g", 7);
}

}  // namespace
}  // namespace slicepack::test
