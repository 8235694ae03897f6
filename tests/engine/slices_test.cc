#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Slices : public testing::Test, public Rig {
 protected:
  void add_pool(const std::string& name, const std::string& block, const std::string& sub_block) {
    for (Node node : tpu_pool(name, "2x4")) {
      node.labels.set(keys::kBlock, block);
      node.labels.set(keys::kSubBlock, sub_block);
      add(node);
    }
  }

  // A 4x8 pool: two 4x4 sub-slices, and four of 2x4.
  void add_divisible_pool(const std::string& name) {
    std::vector<Node> pool = tpu_pool(name, "4x8");
    for (size_t i = 0; i < pool.size(); ++i) {
      pool[i].labels.set("cloud.google.com/gke-tpu-slice-4x4-id",
                         name + "h" + std::to_string(i / 4));
      pool[i].labels.set("cloud.google.com/gke-tpu-slice-2x4-id",
                         name + "q" + std::to_string(i / 2));
    }
    add(pool);
  }

  void add_sub_job(const std::string& name, const std::string& shape, int count) {
    for (int i = 0; i < count; ++i) {
      add(PodBuilder(name + "-" + std::to_string(i))
              .job(name, i)
              .tpu("4x8")
              .annotate(keys::kSliceTopology, shape));
    }
    schedule();
  }

  void add_set(const std::string& name, int gangs, int created) {
    for (int g = 0; g < created; ++g) {
      const std::string job = name + std::to_string(g);
      for (int i = 0; i < 2; ++i) {
        add(PodBuilder(job + "-" + std::to_string(i))
                .job(job, i)
                .tpu("2x4")
                .annotate("slicepack.io/gang-set", name)
                .annotate("slicepack.io/gang-set-size", std::to_string(gangs)));
      }
    }
  }

  static PodBuilder lws(int index) {
    const std::string prefix = "leaderworkerset.sigs.k8s.io/";
    return PodBuilder("lws-" + std::to_string(index))
        .owner("StatefulSet", index == 0 ? "lws" : "lws-0")
        .label(prefix + "name", "lws")
        .label(prefix + "group-index", "0")
        .label(prefix + "group-key", "k")
        .label(prefix + "worker-index", std::to_string(index))
        .annotate(prefix + "size", "5")
        .tpu("4x4", index == 0 ? 0 : 4)
        .wants(kCpu, "2");
  }
};

TEST_F(Slices, TheTwoKindsOfTwoByFourStayApart) {
  add(NodeBuilder("a-eight").tpu("singles", "2x4", 8));
  add(tpu_pool("pair", "2x4"));
  add_job("j", "2x4", 2);
  add(PodBuilder("solo").tpu("2x4", 8));
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("pair"));
  EXPECT_EQ(pods["solo"].node, "a-eight");
}

TEST_F(Slices, FourChipsOnAnEightChipHostNameTheFix) {
  add(NodeBuilder("eight").tpu("singles", "2x4", 8));
  add_job("j", "2x4", 2);
  EXPECT_THAT(gang("j").reason, HasSubstr("request google.com/tpu: 8"));
}

TEST_F(Slices, APoolIsWholeOnlyWhenEveryHostHasItsChips) {
  std::vector<Node> pool = tpu_pool("a", "4x4");
  pool[3].allocatable.set(kTpu, 0);
  add(pool);
  add_job("j", "4x4", 4);
  EXPECT_THAT(gang("j").reason, HasSubstr("1 lacks a host (a has 3 of 4: a-3 is short of"));
  EXPECT_EQ((engine->totals().chips.at({std::string(kV6e), ChipState::kStranded})), 16);
  add(tpu_pool("a", "4x4")[3]);
  EXPECT_EQ(nominated("j"), 4);
}

TEST_F(Slices, AStatedSizeBelowTheHostCountStillOwnsTheSlice) {
  add(tpu_pool("a", "4x4"));
  for (const char* name : {"one", "two"}) add(PodBuilder(name).gang(name, 1).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("one"), 1);
  EXPECT_EQ(bound("two"), 0);
}

TEST_F(Slices, MembersThatDisagreeOnSizeHoldNothing) {
  add(tpu_pool("a", "4x4"));
  add(PodBuilder("p0").gang("g", 4).tpu("4x4"));
  add(PodBuilder("p1").gang("g", 2).tpu("4x4"));
  EXPECT_THAT(gang("g").reason, HasSubstr("p0 has 4, but p1 has 2"));
  EXPECT_EQ(nominated("p"), 0);
}

TEST_F(Slices, SubSlicesArePackedSoThatLargerShapesStayFree) {
  add_divisible_pool("a");
  add_divisible_pool("b");
  add_sub_job("half", "4x4", 4);
  add_sub_job("q1", "2x4", 2);
  remove_all("half");
  add_sub_job("q2", "2x4", 2);
  EXPECT_THAT(slices("q"), ElementsAre("aq2", "aq3"));
  add_job("whole", "4x8", 8);
  add_job("waits", "4x8", 8);
  schedule();
  EXPECT_THAT(slices("w"), ElementsAre("b"));
}

TEST_F(Slices, AGangThatPassesAHoldLeavesItsIdlePoolWhole) {
  add_divisible_pool("a");
  add_divisible_pool("b");
  add_job("whole", "4x8", 8);
  add_sub_job("q1", "2x4", 2);
  for (int i = 0; i < 16; ++i) {
    add(PodBuilder("set" + std::to_string(i))
            .job("set", i)
            .tpu("4x8")
            .priority(-1)
            .annotate("slicepack.io/gang-set-size", "2"));
  }
  advance(std::chrono::minutes(6));
  remove_all("whole");
  add_sub_job("q2", "2x4", 2);
  EXPECT_THAT(slices("q"), ElementsAre("bq0", "bq1"));
}

TEST_F(Slices, ASetOfSubSlicesTakesSiblingsWhateverTheirNames) {
  std::vector<Node> pool = tpu_pool("p", "4x8");
  for (size_t i = 0; i < pool.size(); ++i) {
    pool[i].labels.set("cloud.google.com/gke-tpu-slice-4x4-id", i < 4 ? "left" : "right");
    pool[i].labels.set("cloud.google.com/gke-tpu-slice-2x4-id", std::string(1, "acbd"[i / 2]));
  }
  add(pool);
  for (int i = 0; i < 4; ++i) {
    add(PodBuilder("s" + std::to_string(i))
            .job("s", i)
            .tpu("4x8")
            .annotate(keys::kSliceTopology, "2x4")
            .annotate("slicepack.io/gang-set-size", "2"));
  }
  schedule();
  EXPECT_THAT(slices("s"), ElementsAre("a", "c"));
}

TEST_F(Slices, AHostThatReturnsToAVictimsSliceStaysClosedUntilTheVictimIsDeleted) {
  add_divisible_pool("a");
  for (const char* name : {"small-0", "small-1"}) add(PodBuilder(name).tpu("4x8").gang("small", 2));
  schedule();
  const std::vector<Node> lost{nodes.at("a-6"), nodes.at("a-7")};
  for (const Node& node : lost) remove_node(node.name);
  undeletable = {"small-0", "small-1"};
  deletion_error = WriteResult::kUnknown;
  for (const std::string& uid : undeletable)
    pods.at(uid).marked_for_eviction = EvictionCause::kPreemption;
  restart();
  add(lost);
  for (const int i : {0, 1}) {
    PodBuilder pod("next-" + std::to_string(i));
    add(pod.job("next", i).tpu("4x8").annotate(keys::kSliceTopology, "2x4"));
  }
  schedule();
  ASSERT_EQ(terminating("small"), 0);
  EXPECT_EQ(bound("next"), 0);
}

TEST_F(Slices, APreemptorStaysOutOfAVictimsIdleHostsUntilTheVictimIsDeleted) {
  add_divisible_pool("a");
  for (const char* name : {"small-0", "small-1"}) add(PodBuilder(name).tpu("4x8").gang("small", 2));
  schedule();
  // These hosts fall idle only after the eviction has begun.
  for (const char* host : {"a-2", "a-3"}) {
    Pod earlier = PodBuilder(std::string("earlier-") + host).tpu("4x8").on(host);
    earlier.terminating = true;
    add(earlier);
  }
  const std::vector<std::string> idle{"a-2", "a-3", "a-4", "a-5", "a-6", "a-7"};
  // Without a settle, no eviction is carried out.
  for (const int i : {0, 1, 0}) {
    const std::string name = "urgent-" + std::to_string(i);
    pods[name] = PodBuilder(name)
                     .job("urgent", i)
                     .tpu("4x8")
                     .annotate(keys::kSliceTopology, "2x4")
                     .priority(9);
    engine->put_pod(pods[name], now);
    EXPECT_THAT(engine->filter(pods[name], idle, now).allowed, IsEmpty());
  }
  for (const Effect& effect : engine->settle(now)) {
    if (const auto* run = std::get_if<DryRun>(&effect)) {
      engine->dry_run_done(run->id, WriteResult::kDone, {}, now);
    }
  }
  EXPECT_THAT(engine->filter(pods["urgent-1"], idle, now).allowed, IsEmpty());
  for (const char* uid : {"earlier-a-2", "earlier-a-3"}) engine->remove_pod(uid, now);
  EXPECT_THAT(engine->filter(pods["urgent-0"], idle, now).allowed, IsEmpty());
  EXPECT_EQ(gang("small").reason, "the gang's running pods are being evicted");
  settle();
  schedule();
  EXPECT_EQ(terminating("small"), 2);
  EXPECT_EQ(bound("urgent"), 2);
}

TEST_F(Slices, AnUnhealthyPartitionIsNotUsed) {
  std::vector<Node> pool = tpu_pool("a", "4x8");
  for (size_t i = 0; i < pool.size(); ++i) {
    pool[i].labels.set("cloud.google.com/gke-tpu-partition-4x4-id", i < 4 ? "p0" : "p1");
    pool[i].labels.set("cloud.google.com/gke-tpu-partition-4x4-state",
                       i < 4 ? "UNHEALTHY" : "DEGRADED");
  }
  add(pool);
  add_sub_job("j", "4x4", 4);
  add_sub_job("k", "4x4", 4);
  EXPECT_THAT(slices(""), ElementsAre("p1"));
}

TEST_F(Slices, ADynamicSliceSpansPoolsAndNeedsItsLabel) {
  std::vector<Node> hosts;
  hosts.reserve(4);
  for (int i = 0; i < 4; ++i) {
    hosts.push_back(NodeBuilder("n" + std::to_string(i))
                        .tpu(i < 2 ? "a" : "b", "4x4")
                        .label("cloud.google.com/gke-accelerator-topology-mode", "PROVISION_ONLY"));
  }
  add(hosts);
  add_job("j", "4x4", 4);
  EXPECT_THAT(gang("j").reason, HasSubstr("no v6e 4x4 slice is formed"));
  for (Node& node : hosts) node.labels.set("cloud.google.com/gke-tpu-slice", "dynamic");
  add(hosts);
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("dynamic"));
}

TEST_F(Slices, TwoSetsOfTwoOnThreeSlicesRunOne) {
  for (const char* name : {"a", "b", "c"}) add(tpu_pool(name, "2x4"));
  add_set("x", 2, 1);
  add_set("y", 2, 2);
  schedule();
  EXPECT_EQ(bound(""), 0);
  add_set("x", 2, 2);
  schedule();
  EXPECT_EQ(bound("x"), 4);
  EXPECT_EQ(bound("y") + nominated("y"), 0);
  EXPECT_THAT(gang("y0").reason,
              HasSubstr("needs 2 whole v6e 2x4 slices; of 3, 1 is free and 2 are in use"));
}

TEST_F(Slices, ASetTakesTheFewestSubBlocksAndBlocks) {
  add_pool("a", "b1", "s1");
  add_pool("b", "b1", "s2");
  add_pool("c", "b2", "s3");
  add_pool("d", "b2", "s4");
  add_pool("e", "b2", "s4");
  add_pool("f", "b3", "s5");
  add_set("x", 2, 2);
  schedule();
  EXPECT_THAT(slices("x"), ElementsAre("d", "e"));
  add_set("y", 2, 2);
  schedule();
  EXPECT_THAT(slices("y"), ElementsAre("a", "b"));
}

TEST_F(Slices, ACpuLeaderTakesTheWholeSliceAndKeepsIt) {
  add(tpu_pool("a", "4x4"));
  add(lws(0));
  schedule();
  ASSERT_THAT(slices("lws"), ElementsAre("a"));
  add_job("rival", "4x4", 4);
  advance(29min);  // Within incompleteTimeout.
  restart();
  schedule();
  EXPECT_EQ(bound("rival"), 0);
  for (int i = 1; i <= 4; ++i) {
    add(lws(i));
    schedule();
    EXPECT_EQ(bound("lws"), i + 1);
  }
  EXPECT_THAT(slices("lws"), ElementsAre("a"));
}

TEST_F(Slices, ACpuMemberOfANamedGangSitsOutsideTheSlice) {
  add(tpu_pool("a", "2x4"));
  for (const char* name : {"w0", "w1"}) add(PodBuilder(name).gang("g", 3).tpu("2x4"));
  add(PodBuilder("driver").gang("g", 3).wants(kCpu, "1"));
  schedule();
  EXPECT_EQ(bound(""), 0);
  add(NodeBuilder("cpu"));
  schedule();
  EXPECT_EQ(bound(""), 3);
  EXPECT_EQ(pods["driver"].node, "cpu");
}

TEST_F(Slices, PodsWithoutARankFillVacanciesFirst) {
  const auto replica = [this](const std::string& name) {
    add(PodBuilder(name).owner("ReplicaSet", "web").tpu("2x4"));
    schedule();
  };
  for (const char* name : {"a", "b", "c"}) add(tpu_pool(name, "2x4"));
  for (const char* name : {"p1", "p2", "q1", "q2"}) replica(name);
  remove("p1");
  restart();
  replica("p3");
  EXPECT_THAT(slices("p"), ElementsAre("a"));
  EXPECT_THAT(slices("q"), ElementsAre("b"));
  EXPECT_EQ(bound(""), 4);
}

TEST_F(Slices, ARecreatedPoolLeavesNoStaleClaim) {
  add(tpu_pool("a", "2x4"));
  add_job("j", "2x4", 2);
  schedule();
  for (const char* name : {"a-0", "a-1"}) remove_node(name);
  EXPECT_THAT(gang("j").reason, HasSubstr("a has 0 of 2"));
  for (const char* name : {"new-0", "new-1"}) add(NodeBuilder(name).tpu("a", "2x4"));
  remove_all("j");
  advance(Config().restart_grace);
  EXPECT_EQ(engine->slices().at(0).state, SliceState::kFree);
  add_job("k", "2x4", 2);
  schedule();
  EXPECT_EQ(bound("k"), 2);
}

TEST_F(Slices, AGangFallsBackAsAWhole) {
  add(NodeBuilder("fast").label("tier", "fast").has(kCpu, "1"));
  add(NodeBuilder("slow").label("tier", "slow"));
  for (const char* name : {"p0", "p1"}) {
    add(PodBuilder(name)
            .gang("g", 2)
            .wants(kCpu, "1")
            .annotate("slicepack.io/label-selector", "{tier: fast}")
            .annotate("slicepack.io/fallback-selectors", "[{tier: slow}]"));
  }
  schedule();
  EXPECT_THAT(domains("p", "tier"), ElementsAre("slow", "slow"));
}

TEST_F(Slices, AReplacementDoesNotFallBackAlone) {
  add(NodeBuilder("fast").label("tier", "fast").has(kCpu, "1"));
  add(NodeBuilder("slow").label("tier", "slow"));
  for (const char* node : {"fast", ""}) {
    add(PodBuilder(std::string("p") + node)
            .gang("g", 2)
            .wants(kCpu, "1")
            .on(node)
            .annotate("slicepack.io/label-selector", "{tier: fast}")
            .annotate("slicepack.io/fallback-selectors", "[{tier: slow}]"));
  }
  schedule();
  EXPECT_EQ(bound("p"), 1);
}

TEST_F(Slices, AFallbackNeedNotNameATopology) {
  add(tpu_pool("a", "2x4"));
  for (int i = 0; i < 2; ++i) {
    add(PodBuilder("j" + std::to_string(i))
            .job("j", i)
            .wants(kTpu, "4")
            .tolerates(kTpu)
            .annotate("slicepack.io/label-selector", "{ray.io/tpu-topology: 2x2x2}")
            .annotate("slicepack.io/fallback-selectors", "[{}]"));
  }
  schedule();
  EXPECT_EQ(bound("j"), 2);
}

TEST_F(Slices, ASetStaysInOneZone) {
  for (const std::string pool : {"a1", "b2", "c1"}) {
    for (Node node : tpu_pool(pool, "2x4")) {
      node.labels.set("topology.kubernetes.io/zone", pool.substr(1));
      add(node);
    }
  }
  add_set("x", 2, 2);
  schedule();
  EXPECT_THAT(slices("x"), ElementsAre("a1", "c1"));
}

TEST_F(Slices, AReplacementKeepsItsGangsRack) {
  add(NodeBuilder("a").label("rack", "1").has(kCpu, "2"));
  add(NodeBuilder("b").label("rack", "2"));
  const auto member = [this](const std::string& name) {
    add(PodBuilder(name).gang("g", 2).wants(kCpu, "1").annotate("slicepack.io/topology-strategy",
                                                                "{rack: STRICT_PACK}"));
    schedule();
  };
  member("p0");
  EXPECT_EQ(nominated("p"), 0);
  member("p1");
  remove("p1");
  add(PodBuilder("thief").wants(kCpu, "1").selects("rack", "1"));
  EXPECT_THAT(filter("thief"), IsEmpty());
  member("p2");
  EXPECT_THAT(domains("p", "rack"), ElementsAre("1", "1"));
}

}  // namespace
}  // namespace slicepack::test
