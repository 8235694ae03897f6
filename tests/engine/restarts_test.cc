#include <gmock/gmock.h>

#include <ranges>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Restarting : public testing::Test, public Rig {
 protected:
  explicit Restarting(Config config = {.relocate_after = 10min}) : Rig(std::move(config)) {
    for (const auto* pool : {"a", "b"}) add(tpu_pool(pool, "4x4"));
  }

  // The pod "tATTEMPT-JOB-INDEX" of a JobSet with two slices.
  static PodBuilder trainer(int attempt, int job, int index) {
    const std::string child = "t" + std::to_string(attempt) + "-" + std::to_string(job);
    return PodBuilder(child + "-" + std::to_string(index))
        .job(child, index)
        .tpu("4x4")
        .label("jobset.sigs.k8s.io/jobset-name", "train")
        .label("jobset.sigs.k8s.io/replicatedjob-name", "slice")
        .label("jobset.sigs.k8s.io/replicatedjob-replicas", "2")
        .label("jobset.sigs.k8s.io/restart-attempt", std::to_string(attempt));
  }
  void put_job_set() { put(workload_object(WorkloadKind::kJobSet, "train", {{"slice", 2, 4}})); }
  void add_attempt(int attempt) {
    for (int i = 0; i < 8; ++i) add(trainer(attempt, i / 4, i % 4));
    schedule();
  }
  void add_ray_replica(const std::string& name) {
    for (int i = 0; i < 4; ++i) {
      add(PodBuilder(name + "-" + std::to_string(i))
              .owner("RayCluster", "ray")
              .tpu("4x4")
              .label("ray.io/cluster", "ray")
              .label("ray.io/group", "tpu")
              .label("ray.io/worker-group-replica-name", name));
    }
    schedule();
  }
  void submit(const std::string& name, int priority = 0) {
    add_job(name, "4x4", 4, priority);
    schedule();
  }

  void edit(const std::string& prefix, auto change) {
    for (auto [uid, pod] : std::map(pods)) {
      if (!uid.starts_with(prefix)) continue;
      change(pod);
      add(pod);
    }
  }
  void end(const std::string& prefix, PodPhase phase) {
    edit(prefix, [&](Pod& pod) { pod.phase = phase; });
  }
  void terminate(const std::string& prefix, Duration period) {
    edit(prefix, [&](Pod& pod) {
      pod.terminating = true;
      pod.grace_ends = now + period;
    });
  }
  void pass(Duration time) {
    advance(time);
    schedule();
  }
  // The JobSet fills the fleet, and "w" waits.
  void fill() {
    add_attempt(0);
    submit("w");
  }
  void crash() {
    end("t0-0-2", PodPhase::kFailed);
    remove_all("t0");
  }
};

TEST_F(Restarting, AFailedMemberKeepsTheSlicesWhereTheOwnerCannotBeRead) {
  fill();
  crash();
  pass(59s);
  EXPECT_EQ(bound("w"), 0);
  EXPECT_THAT(gang("w").reason, HasSubstr("kept for default/train-slice, which is restarting"));
  EXPECT_EQ(engine->slices()[0].state, SliceState::kReserved);
  add_attempt(1);
  EXPECT_EQ(bound("t1"), 8);

  end("t1", PodPhase::kSucceeded);
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, DeletedPodsAreNoSignOfARestart) {
  fill();
  terminate("t0", 30s);
  end("t0", PodPhase::kFailed);
  pass(1ms);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, AnyPodOfAJobSetCanShowItsRestart) {
  add(NodeBuilder("cpu"));
  add(PodBuilder("head").job("head", 0).label("jobset.sigs.k8s.io/jobset-name", "train"));
  fill();
  end("head", PodPhase::kFailed);
  remove_all("t0");
  pass(3s);
  add_attempt(1);
  EXPECT_EQ(bound("t1"), 8);

  pass(1s);
  terminate("t1", 30s);
  remove_all("t1");
  pass(1ms);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, TheEvictionOfOneGangIsASignThatItsSiblingsRestart) {
  for (int i = 0; i < 8; ++i)
    add(trainer(0, i / 4, i % 4).annotate("slicepack.io/gang-set-size", "1"));
  schedule();
  submit("w");
  submit("urgent", 9);
  ASSERT_EQ(terminating("t0"), 4);
  remove_all("t0");
  pass(1s);
  EXPECT_EQ(bound("urgent"), 4);
  EXPECT_EQ(bound("w"), 0);
  pass(1min);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, ALostHostIsASignOfARestart) {
  fill();
  remove_node("a-1");
  remove_all("t0");
  pass(30s);
  EXPECT_EQ(bound("w"), 0);
}

TEST_F(Restarting, TheOwnersWordCountsUntilItEnds) {
  put_job_set();
  fill();
  remove_all("t0");
  pass(40s);
  EXPECT_EQ(bound("w"), 0);
  erase("train");
  pass(1s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, AnOwnerThatHasEndedKeepsNeitherRoomNorPlace) {
  watch(WorkloadKind::kJobSet);
  fill();
  crash();
  pass(1ms);
  add_attempt(1);
  EXPECT_EQ(bound("w"), 4);
  EXPECT_EQ(bound("t1"), 0);
}

TEST_F(Restarting, TheGraceCountsFromWhenTheOldPodsHaveGone) {
  put_job_set();
  fill();
  terminate("t0", 10min);
  pass(5min);
  drain();
  pass(59s);
  EXPECT_EQ(bound("w"), 0);
  pass(3s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, APodThatNeverGoesCountsForTenMinutesPastItsGracePeriod) {
  put_job_set();
  fill();
  terminate("t0", 30s);
  remove_all("t0-1");
  pass(11min);
  EXPECT_EQ(bound("w"), 0);
  pass(32s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, APodOnALostNodeCountsOnlyForItsGracePeriod) {
  put_job_set();
  fill();
  terminate("t0", 30s);
  Node lost = nodes.at(pods.at("t0-0-0").node);
  lost.ready = false;
  add(lost);
  for (const char* prefix : {"t0-1", "t0-0-1", "t0-0-2", "t0-0-3"}) remove_all(prefix);
  pass(92s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, FollowersThatOutliveTheirLeaderKeepEverySlice) {
  put_job_set();
  for (int i = 0; i < 8; ++i) {
    PodBuilder pod = trainer(0, i / 4, i % 4);
    pod.annotate("alpha.jobset.sigs.k8s.io/exclusive-topology", keys::kNodePool);
    if (i % 4 > 0) pod.selects(keys::kNodePool, *slices("t0-" + std::to_string(i / 4)).begin());
    add(pod);
    schedule();
  }
  submit("w");
  remove("t0-1-0");
  remove_all("t0-0");
  pass(1s);
  remove_all("t0");
  pass(1s);
  EXPECT_EQ(bound("w"), 0);
}

TEST_F(Restarting, PodsThatExitCleanlyWhenDeletedKeepTheirSlice) {
  fill();
  end("t0-1-0", PodPhase::kFailed);
  terminate("t0-0", 30s);
  end("t0-0", PodPhase::kSucceeded);
  pass(1s);
  EXPECT_EQ(bound("w"), 0);
}

TEST_F(Restarting, ItReturnsToItsOwnSlice) {
  submit("x");
  submit("j");
  end("x", PodPhase::kSucceeded);
  end("j", PodPhase::kFailed);
  remove_all("j");
  submit("j");
  EXPECT_THAT(slices("j"), ElementsAre("b"));
}

TEST_F(Restarting, ItKeepsItsPlaceInLineWhenItsSliceIsLost) {
  submit("j");
  submit("x");
  submit("w");
  remove_node("a-1");
  remove_all("j");
  pass(1s);
  submit("j");
  pass(2min);
  EXPECT_EQ(gang("j").place_in_line, 1);
  end("x", PodPhase::kSucceeded);
  schedule();
  EXPECT_THAT(slices("j"), ElementsAre("b"));
}

TEST_F(Restarting, AnOlderWaitersHoldNeitherStopsItNorIsLost) {
  submit("j");
  add_attempt(0);
  submit("x");
  pass(6min);
  end("j", PodPhase::kSucceeded);
  submit("w");
  end("x", PodPhase::kFailed);
  remove_all("x");
  pass(10s);
  EXPECT_EQ(bound("w") + bound("t0"), 0);
  submit("x");
  EXPECT_THAT(slices("x"), ElementsAre("b"));
  end("x", PodPhase::kSucceeded);
  schedule();
  EXPECT_EQ(bound("t0"), 8);
}

TEST_F(Restarting, AHigherPriorityEndsTheHold) {
  fill();
  crash();
  submit("urgent", 9);
  EXPECT_EQ(bound("urgent") + bound("w"), 8);
}

TEST_F(Restarting, AVictimKeepsNothing) {
  put_job_set();
  fill();
  end("t0-0-2", PodPhase::kFailed);
  submit("urgent", 9);
  drain();
  schedule();
  EXPECT_EQ(bound("urgent") + bound("w"), 8);
}

TEST_F(Restarting, NothingIsKeptForOneThatHasStartedElsewhere) {
  for (const auto* pool : {"c", "d"}) add(tpu_pool(pool, "4x4"));
  add_attempt(0);
  add_attempt(1);
  submit("w");
  crash();
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, ARayReplicaReturnsUnderANewName) {
  put(workload_object(WorkloadKind::kRayCluster, "ray", {{"tpu", 2, 4}}));
  add_ray_replica("one");
  add_ray_replica("two");
  submit("w");
  remove_all("one");
  pass(5s);
  add_ray_replica("three");
  EXPECT_EQ(bound("three"), 4);
}

TEST_F(Restarting, AReplacementTakesTheRoomThatIsKeptBeforeTheAgeOfAnEarlierPeer) {
  put(workload_object(WorkloadKind::kRayCluster, "ray", {{"tpu", 2, 4}}));
  add_ray_replica("one");
  add_ray_replica("two");
  submit("w");
  remove_all("one");
  pass(62s);
  ASSERT_EQ(bound("w"), 4);
  remove_all("two");
  pass(5s);
  add_ray_replica("three");
  EXPECT_EQ(bound("three"), 4);
}

TEST_F(Restarting, WhatKueueSuspendsByItsPodsIsFreeAtOnce) {
  put_job_set();
  fill();
  edit("t0", [](Pod& pod) { pod.labels.set("kueue.x-k8s.io/managed", "true"); });
  remove_all("t0");
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, BarePodsKeepNothing) {
  submit("x");
  for (int i = 0; i < 4; ++i) add(PodBuilder("p" + std::to_string(i)).gang("p", 4).tpu("4x4"));
  submit("w");
  end("p", PodPhase::kFailed);
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, AGpuGangKeepsItsNodes) {
  for (const auto* name : {"m", "n"}) add(NodeBuilder(name).has(kGpu, "8"));
  const auto add_gang = [this] {
    for (int i = 0; i < 2; ++i) {
      add(PodBuilder("g" + std::to_string(i)).job("g", i).gang("g", 2).wants(kGpu, "8"));
    }
    schedule();
  };
  add_gang();
  add(PodBuilder("single").wants(kGpu, "1"));
  end("g", PodPhase::kFailed);
  pass(10s);
  remove_all("g");
  add_gang();
  EXPECT_EQ(bound("g"), 2);
  EXPECT_EQ(bound("single"), 0);
}

TEST_F(Restarting, AStandbyTakesOverInTheGap) {
  fill();
  engine->set_mode(Mode::kStandby, now);
  crash();
  advance(15s);
  engine->set_mode(Mode::kActive, now);
  pass(1s);
  add_attempt(1);
  EXPECT_EQ(bound("t1"), 8);
}

TEST_F(Restarting, ARelocationOutlastsALongGracePeriod) {
  grace = 600s;
  add_ray_replica("one");
  remove_node("a-1");
  pass(10min);
  ASSERT_EQ(terminating("one"), 4);
  submit("w");
  pass(599s);
  drain();
  pass(1min);
  add_ray_replica("two");
  EXPECT_THAT(slices("two"), ElementsAre("b"));
}

TEST_F(Restarting, ARelocationEndsWithItsOwner) {
  grace = 600s;
  submit("j");
  remove_node("a-1");
  pass(10min - 1ms);
  put(job_object("j", 4));
  pass(1s);
  submit("w");
  EXPECT_EQ(bound("w"), 0);
  erase("j");
  pass(1s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, AJobKeepsItsSliceThroughItsOwnBackOff) {
  WorkloadObject job = job_object("j", 4);
  put(job);
  submit("j");
  submit("x");
  submit("w");
  job = workloads.at("j");
  job.job->failed = 4;
  put(job);
  end("j", PodPhase::kFailed);
  pass(80s + 59s);
  EXPECT_EQ(bound("w"), 0);
  pass(2s);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, AJobThatAUserSuspendsKeepsNothing) {
  put(job_object("j", 4));
  for (const char* name : {"j", "x", "w"}) submit(name);
  WorkloadObject job = workloads.at("j");
  job.suspended = true;
  put(job);
  remove_all("j");
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, ARefusedBindingOfTheLastMemberDoesNotLoseTheRoom) {
  binding_results.assign(7, WriteResult::kDone);
  binding_results.insert(binding_results.end(), {WriteResult::kUnknown, WriteResult::kRefused});
  fill();
  ASSERT_EQ(bound("t0"), 7);
  for (const auto& [uid, pod] : std::map(pods)) {
    if (!pod.node.empty()) end(uid, PodPhase::kFailed);
  }
  advance(5s);
  remove_all("t0");
  pass(30s);
  EXPECT_EQ(bound("w"), 0);
}

class WithoutRestartGrace : public Restarting {
 protected:
  WithoutRestartGrace() : Restarting({.restart_grace = 0s}) {}
};

TEST_F(WithoutRestartGrace, NothingIsKept) {
  fill();
  crash();
  schedule();
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, PodsThatTheWatchShowsGoingAreNoSignOfARestart) {
  fill();
  remove_all("t0");
  pass(1ms);
  EXPECT_EQ(bound("w"), 4);
}

TEST_F(Restarting, PodsThatAFreshListLacksAreASignOfARestart) {
  fill();
  std::erase_if(pods, [](const auto& entry) { return entry.first.starts_with("t0"); });
  engine->retain_pods({std::from_range, pods | std::views::keys}, now);
  pass(30s);
  EXPECT_EQ(bound("w"), 0);
}

}  // namespace
}  // namespace slicepack::test
