#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class UnderRules : public testing::Test, public Rig {
 protected:
  explicit UnderRules(Config config = {}) : Rig(std::move(config)) {
    for (const CatalogResource& resource : kCatalogResources)
      engine->set_watched(resource.id, true);
    for (const std::string name : {"a", "b"}) {
      for (Node& node : tpu_pool(name, "4x4")) {
        node.labels.set("zone", name);
        add(node);
      }
      add(NodeBuilder(name + "-cpu").label("zone", name));
    }
  }

  static PodSelector app(const std::string& name) { return {{"app", Operator::kIn, {name}}}; }
  static Pod with(Pod pod, PodRules rules) {
    pod.rules.edit() = std::move(rules);
    return pod;
  }
  static Pod member(const std::string& job, int rank, PodRules rules = {}) {
    return with(
        PodBuilder(job + "-" + std::to_string(rank)).job(job, rank).label("app", job).tpu("4x4"),
        std::move(rules));
  }
  static Pod foreign(const std::string& name, const std::string& node, PodRules rules = {}) {
    Pod pod = with(PodBuilder(name).label("app", name).on(node), std::move(rules));
    pod.scheduler_name = "default-scheduler";
    return pod;
  }
  void add_gang(const std::string& job, const PodRules& rules) {
    for (int rank = 0; rank < 4; ++rank) add(member(job, rank, rules));
  }
  void add_volume(const std::string& name, const std::string& zone, bool once = false) {
    engine->put_object(
        PersistentVolume{.key = name,
                         .node_affinity = {{{.expressions = {{"zone", Operator::kIn, {zone}}}}}},
                         .csi = CsiVolume{"disk", name}});
    engine->put_object(PersistentVolumeClaim{
        .key = "default/" + name, .volume = name, .bound = true, .read_write_once_pod = once});
    settle();
  }
  void accept(const std::string& uid) { bind(uid, filter(uid).at(0)); }
  void add_leader_and_workers(const PodRules& more = {}) {
    PodRules follows = more;
    follows.affinity = {{{{"role", Operator::kExists}}, "zone"}};
    for (int rank = 1; rank < 4; ++rank) add(member("j", rank, follows));
    Pod leader = member("j", 0);
    leader.labels.set("role", "leader");
    add(leader);
  }
  void fall_asleep(const std::string& uid) {
    Pod pod = pods.at(uid);
    pod.unschedulable_message =
        "0/10 nodes are available: 8 node(s) didn't match pod affinity rules.";
    add(pod);
  }

  const PodRules port{.host_ports = {{80}}};
};

TEST_F(UnderRules, AWaiterWakesWhenItsClaimIsBound) {
  add_gang("j", {.claims = {{"data"}}});
  EXPECT_THAT(gang("j").reason, HasSubstr("persistentvolumeclaim data does not exist"));
  EXPECT_EQ(gang("j").reason_code, "volume");
  add_volume("data", "b");
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("b"));
}

TEST_F(UnderRules, AWaiterWakesWhenAnAttachmentGoes) {
  add_volume("data", "a");
  add_volume("old", "a");
  engine->put_object(CsiNode{"a-1", {{"disk", 1}}});
  engine->put_object(VolumeAttachment{"stale", "a-1", "disk", "old"});
  add_gang("j", {.claims = {{"data"}}});
  EXPECT_THAT(gang("j").reason, HasSubstr("a-1: at its limit"));
  engine->remove_object(CatalogKind::kAttachment, "stale");
  settle();
  EXPECT_EQ(nominated("j"), 4);
}

TEST_F(UnderRules, AWaiterWakesWhenPodsOnOtherNodesComeAndGo) {
  add(foreign("hermit", "b-cpu", {.anti_affinity = {{app("j"), "zone"}}}));
  add_gang("j", {.affinity = {{app("cache"), "zone"}}});
  add(foreign("cache", "b-cpu"));
  EXPECT_EQ(nominated("j"), 0);
  remove("hermit");
  EXPECT_EQ(pods.at("j-0").nominated_node, "b-0");
}

TEST_F(UnderRules, WaitersThatWereAlikeArePartedByANewRule) {
  add_job("x", "4x4", 4);
  add_job("y", "4x4", 4);
  schedule();
  add_gang("first", {});
  add_gang("second", {});
  add(foreign("hermit", "a-cpu", {.anti_affinity = {{app("first"), "zone"}}}));
  remove_all("x");
  schedule();
  EXPECT_EQ(bound("first"), 0);
  EXPECT_THAT(slices("second"), ElementsAre("a"));
}

TEST_F(UnderRules, AReservationMovesWhenAPodArrivesInItsWay) {
  add_gang("j", port);
  add(foreign("agent", "a-2", port));
  EXPECT_EQ(pods.at("j-0").nominated_node, "b-0");
  remove("agent");
  add(foreign("hermit", "b-cpu", {.anti_affinity = {{app("j"), "zone"}}}));
  EXPECT_EQ(pods.at("j-0").nominated_node, "a-0");
}

TEST_F(UnderRules, NobodyIsBoundIfARuleBreaksAtTheBarrier) {
  add(foreign("cache", "a-cpu"));
  add_gang("j", {.affinity = {{app("cache"), "zone"}}});
  for (const char* uid : {"j-0", "j-1", "j-2"}) accept(uid);
  const std::string last = filter("j-3").at(0);
  remove("cache");
  bind("j-3", last);
  EXPECT_EQ(bound("j"), 0);
  EXPECT_THAT(gang("j").reason, HasSubstr("meets the pod's affinity"));
}

TEST_F(UnderRules, AWorkerThatIsUnlikeItsStandInMovesTheGang) {
  add(foreign("agent", "a-1", port));
  add(foreign("other", "a-2", port));
  add(member("j", 0));
  EXPECT_EQ(pods.at("j-0").nominated_node, "a-0");
  for (int rank = 1; rank < 4; ++rank) add(member("j", rank, port));
  EXPECT_EQ(pods.at("j-1").nominated_node, "b-1");
}

TEST_F(UnderRules, WorkersAreNominatedOnceTheirLeaderIsAccepted) {
  add_leader_and_workers();
  EXPECT_EQ(nominated("j"), 1);
  EXPECT_THAT(filter("j-1"), IsEmpty());
  accept("j-0");
  EXPECT_EQ(nominated("j"), 4);
  EXPECT_EQ(bound("j"), 0);
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(UnderRules, ALeaderIsBoundFirstIfOnlyThatWakesItsWorkers) {
  add_leader_and_workers();
  fall_asleep("j-2");
  accept("j-0");
  EXPECT_EQ(bound("j"), 1);
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("a"));
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(UnderRules, ButNotIfKubeSchedulerMightThenRefuseThem) {
  add_leader_and_workers({.unmodelled = Unmodelled()});
  fall_asleep("j-2");
  accept("j-0");
  EXPECT_EQ(bound("j"), 0);
}

TEST_F(UnderRules, AReplacementWaitsUntilItsPredecessorLetsGoOfAClaim) {
  add_volume("once", "a", true);
  const auto cpu_member = [](const std::string& name, PodRules rules) {
    return with(PodBuilder(name).gang("g", 2), std::move(rules));
  };
  add(cpu_member("g-0", {}));
  add(cpu_member("g-1", {.claims = {{"once"}}}));
  schedule();
  Pod old = pods.at("g-1");
  old.terminating = true;
  add(old);
  add(cpu_member("g-2", {.claims = {{"once"}}}));
  EXPECT_EQ(nominated("g-2"), 0);
  drain();
  EXPECT_EQ(nominated("g-2"), 1);
}

TEST_F(UnderRules, ANominationKeepsItsRoomFromAllButHigherPriorities) {
  Pod nominee = PodBuilder("nominee").wants(kCpu, "8").priority(5);
  nominee.nominated_node = "a-cpu";
  add(nominee);
  add(PodBuilder("equal").wants(kCpu, "1").priority(5));
  add(PodBuilder("higher").wants(kCpu, "1").priority(6));
  EXPECT_THAT(filter("equal"), ElementsAre("b-cpu"));
  EXPECT_THAT(filter("higher"), ElementsAre("a-cpu", "b-cpu"));
  EXPECT_THAT(filter("nominee"), ElementsAre("a-cpu", "b-cpu"));
  add(PodBuilder("g-0").gang("g", 2).wants(kCpu, "1"));
  add(PodBuilder("g-1").gang("g", 2).wants(kCpu, "1"));
  EXPECT_EQ(pods.at("g-0").nominated_node, "b-cpu");
}

TEST_F(UnderRules, ASinglePodIsCheckedAgainAtItsBinding) {
  add(with(PodBuilder("p"), port));
  EXPECT_THAT(filter("p", {"a-cpu"}), ElementsAre("a-cpu"));
  add(foreign("agent", "a-cpu", port));
  EXPECT_THAT(answers.at(bind("p", "a-cpu")),
              HasSubstr("port 80/TCP is taken by pod default/agent"));
}

class MovingUnderRules : public UnderRules {
 protected:
  MovingUnderRules() : UnderRules({.relocate_after = std::chrono::seconds(1)}) {}
};

TEST_F(MovingUnderRules, AGangIsNotMovedAwayFromAMembersOwnVolume) {
  add_volume("data-j-2", "a", true);
  for (int rank = 0; rank < 4; ++rank) {
    Pod pod = member("j", rank);
    if (rank == 2) pod.rules.edit().claims.push_back({"data-j-2"});
    add(pod);
  }
  schedule();
  remove_node("a-0");
  advance(std::chrono::minutes(1));
  EXPECT_EQ(terminating("j"), 0);
  for (Node& node : tpu_pool("c", "4x4")) {
    node.labels.set("zone", "a");
    add(node);
  }
  EXPECT_EQ(terminating("j"), 4);
}

}  // namespace
}  // namespace slicepack::test
