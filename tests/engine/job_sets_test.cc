#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/rig.h"
#include "workload/kinds/labels.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using Part = WorkloadObject::Part;

// A JobSet's pods have the UIDs JOBSET-PART-JOB-INDEX.
class JobSets : public testing::Test, public Rig {
 protected:
  JobSets() : Rig({.watches_owners = true}) {
    add(NodeBuilder("cpu"));
    watch(WorkloadKind::kJobSet);
  }

  static Part part(const std::string& name, int pods, const Pod& pod, int replicas = 1) {
    Part made{name, replicas, pods};
    made.pod.edit() = pod;
    return made;
  }
  static Part head(int priority = 0) {
    return part("head", 1, PodBuilder("").wants(kCpu, "6").priority(priority));
  }
  static Part slice(const std::string& name, int replicas = 1, int priority = 0) {
    return part(name, 4, PodBuilder("").tpu("4x4").priority(priority), replicas);
  }
  static Part after(Part later, const std::string& first, bool is_on_completion = false) {
    later.after.push_back({first, is_on_completion});
    return later;
  }

  void submit(const std::string& name, std::vector<Part> parts) {
    put(workload_object(WorkloadKind::kJobSet, name, std::move(parts)));
    for (const Part& each : workloads.at(name).parts) {
      if (each.after.empty()) create(name, each);
    }
    schedule();
  }
  void create(const std::string& name, const Part& each) {
    for (int j = 0; j < each.replicas; ++j) {
      const std::string job = name + "-" + each.name + "-" + std::to_string(j);
      for (int i = 0; i < each.pods; ++i) {
        const Pod named = PodBuilder(job + "-" + std::to_string(i))
                              .job(job, i)
                              .label(keys::jobset::kName, name)
                              .label(keys::jobset::kReplicatedJob, each.name)
                              .label(keys::jobset::kReplicas, std::to_string(each.replicas))
                              .label(keys::jobset::kJobIndex, std::to_string(j))
                              .label(keys::jobset::kRestart, "0");
        Pod pod = *each.pod;
        pod.ref = named.ref;
        pod.labels = named.labels;
        pod.controller = named.controller;
        add(pod);
      }
    }
  }
  void follow(const std::string& name, const std::string& later) {
    create(name, *workloads.at(name).part(later));
    schedule();
  }
  void add_slices(int count) {
    for (int i = 0; i < count; ++i) add(tpu_pool("pool" + std::to_string(i), "4x4"));
  }
};

TEST_F(JobSets, AnElasticPartStartsWithItsHeadAndLosesOneJobAtATime) {
  add_slices(3);
  watch(WorkloadKind::kJob);
  Part workers = slice("workers", 4);
  workers.pod.edit().annotations.set("slicepack.io/gang-set-min", "2");
  submit("set", {head(), workers});
  EXPECT_EQ(bound("set-head"), 1);
  EXPECT_EQ(bound("set-workers"), 12);
  add_job("urgent", "4x4", 4, 10);
  schedule();
  EXPECT_EQ(terminating("set-"), 4);
  EXPECT_EQ(terminating("set-workers-2"), 4);
  EXPECT_FALSE(workloads.at("set").suspended);
}

TEST_F(JobSets, AFurtherGangThatRanWithoutItsHeadDoesNotTakeItsRoomBack) {
  add_slices(2);
  watch(WorkloadKind::kJob);
  Part workers = slice("workers", 2, 10);
  workers.pod.edit().annotations.set("slicepack.io/gang-set-min", "1");
  submit("set", {head(10), workers});
  remove_node("cpu");
  for (int i = 0; i < 4; ++i) {
    PodBuilder member("waiter-" + std::to_string(i));
    add(member.tpu("4x4").gang("waiter", 4).selects(keys::kNodePool, "pool1"));
  }
  advance(31min);
  schedule();
  ASSERT_EQ(terminating("set-workers-1"), 4);
  ASSERT_EQ(terminating("set-workers-0"), 0);
  std::vector<Pod> again;
  for (int i = 0; i < 4; ++i) {
    const Pod& old = pods.at("set-workers-1-" + std::to_string(i));
    Pod& pod = again.emplace_back(*workers.pod);
    std::tie(pod.ref, pod.labels, pod.controller) = std::tie(old.ref, old.labels, old.controller);
    pod.ref.uid += ".2";
    pod.ref.name += "-2";
    pod.controller->uid += ".2";
  }
  for (const Pod& pod : again) add(pod);
  schedule();
  drain();
  schedule();
  EXPECT_EQ(bound("waiter"), 4);
  EXPECT_EQ(terminating("waiter"), 0);
}

class StaleFollowers : public JobSets, public testing::WithParamInterface<const char*> {
 protected:
  StaleFollowers() {
    add(tpu_pool("healthy", "4x4"));
    put(workload_object(WorkloadKind::kJobSet, "a", {slice("slice")}));
    WorkloadObject job = job_object("a-slice-0", 4);
    job.controller = workloads.at("a").ref;
    put(job);
  }
  void add_member(const std::string& uid, int index, const std::string& pool = "") {
    PodBuilder pod = PodBuilder(uid)
                         .tpu("4x4")
                         .job(fmt::format("a-slice-{}", job_index), index)
                         .label(keys::jobset::kName, "a")
                         .label(keys::jobset::kReplicatedJob, "slice")
                         .label(keys::jobset::kReplicas, std::to_string(jobs))
                         .label(keys::jobset::kJobIndex, std::to_string(job_index))
                         .label(keys::jobset::kRestart, "0")
                         .annotate(keys::jobset::kExclusive, keys::kNodePool);
    add(index > 0 ? pod.selects(keys::kNodePool, pool) : pod);
    schedule();
  }
  void add_followers(const std::string& prefix, const std::string& pool) {
    for (int i = 1; i < 4; ++i) add_member(prefix + std::to_string(i), i, pool);
  }

  int jobs = 1;
  int job_index = 0;  // Of the Job that members are added to.
};

INSTANTIATE_TEST_SUITE_P(OfPool, StaleFollowers, testing::Values("lost", ""));

TEST_P(StaleFollowers, DoNotConfineTheLeaderAndMayBeReplacedByTheirController) {
  add_followers("old-", GetParam());
  add_member("new-0", 0);
  EXPECT_EQ(bound("new"), 1);
  advance(9s);
  remove_all("old");
  add_followers("new-", "healthy");
  advance(1min);
  EXPECT_EQ(bound("new"), 4);
  EXPECT_EQ(terminating("new"), 0);
}

TEST_P(StaleFollowers, AreEvictedWithTheirJobIfTheyStayAndItKeepsItsSlice) {
  add_followers("old-", GetParam());
  add_member("old-0", 0);
  add_job("rival", "4x4", 4);
  advance(11s);
  EXPECT_TRUE(workloads.at("a").suspended);
  drain();
  schedule();
  add_member("new-0", 0);
  add_followers("new-", "healthy");
  EXPECT_EQ(bound("new"), 4);
  EXPECT_THAT(deleted_pods, IsEmpty());
}

TEST_P(StaleFollowers, LeaveTheirSliceToAJobSetWhoseHeadRunsOn) {
  WorkloadObject job_set = workloads.at("a");
  job_set.parts.push_back(head());
  put(job_set);
  create("a", head());
  add_followers("old-", GetParam());
  add_member("old-0", 0);
  ASSERT_EQ(bound("a-head"), 1);
  add_job("rival", "4x4", 4);
  advance(11s);
  ASSERT_EQ(terminating("old"), 1);
  drain();
  schedule();
  EXPECT_EQ(bound("rival"), 0);
  add_member("new-0", 0);
  add_followers("new-", "healthy");
  EXPECT_EQ(bound("new"), 4);
}

TEST_P(StaleFollowers, OfTwoJobsLeaveBothSlicesToTheirJobSetWithinItsLimit) {
  const Team team{.name = "all", .namespaces = {"default"}, .limit = {{"google.com/tpu", 32}}};
  configure({.teams = {team}, .watches_owners = true});
  add(tpu_pool("other", "4x4"));
  jobs = 2;
  put(workload_object(WorkloadKind::kJobSet, "a", {slice("slice", 2), head()}));
  WorkloadObject second = job_object("a-slice-1", 4);
  second.controller = workloads.at("a").ref;
  put(second);
  create("a", head());
  for (job_index = 0; job_index < 2; ++job_index) {
    add_followers(fmt::format("old{}-", job_index), GetParam());
    add_member(fmt::format("old{}-0", job_index), 0);
  }
  // The Jobs are evicted 2 s apart.
  remove("old0-0");
  advance(2s);
  job_index = 0;
  add_member("old0-again", 0);
  add_job("rival", "4x4", 4);
  advance(9s);
  ASSERT_EQ(terminating("old1"), 1);
  job_index = 1;
  add_member("new1-0", 0);
  EXPECT_THAT(reason("new1-0"), testing::Not(HasSubstr("limit")));
  advance(2s);
  ASSERT_EQ(terminating("old0"), 1);
  drain();
  job_index = 0;
  add_member("new0-0", 0);
  EXPECT_EQ(bound("rival"), 0);
  EXPECT_EQ(bound("new"), 2);
}

TEST_P(StaleFollowers, HaveTheirHostsKeptForThePodsThatReplaceThem) {
  add_followers("old-", GetParam());
  add_member("old-0", 0);
  ASSERT_EQ(bound("old"), 1);
  ASSERT_THAT(engine->kept_room(), testing::SizeIs(1));
  EXPECT_THAT(engine->kept_room().front().spots, testing::SizeIs(3));
}

TEST_P(StaleFollowers, AreEvictedAlsoIfTheirLeaderHasSucceeded) {
  add_member("old-0", 0);
  for (int i = 1; i < 4; ++i)
    add_member("old-" + std::to_string(i), i, i < 3 ? "healthy" : GetParam());
  Pod leader = pods.at("old-0");
  leader.phase = PodPhase::kSucceeded;
  add(leader);
  advance(11s);
  EXPECT_EQ(terminating("old"), 2);
}

TEST_P(StaleFollowers, StayWithTheirLeaderWhileOneMayNotBeDeleted) {
  undeletable.insert("old-2");
  add_followers("old-", GetParam());
  add_member("old-0", 0);
  advance(5min);
  EXPECT_EQ(bound("old"), 1);
  undeletable.clear();
  advance(2min);
  EXPECT_EQ(bound("old"), 0);
}

TEST_F(JobSets, OneWhoseLaterPartDoesNotFillItsSliceGetsNothing) {
  add_slices(1);
  add_job("low", "4x4", 4);
  schedule();
  for (const int count : {3, 5}) {
    const std::string name = "of" + std::to_string(count);
    Part workers = after(slice("workers", 1, 9), "head");
    workers.pods = count;
    submit(name, {head(9), workers});
    EXPECT_EQ(bound("low"), 4);
    EXPECT_EQ(bound(name), 0);
    EXPECT_THAT(reason(name + "-head-0-0"), HasSubstr("set its parallelism and completions to 4"));
  }
}

TEST_F(JobSets, WorkersThatFollowAHeadOfAnotherClassHaveTheirOwnPriority) {
  add_slices(1);
  add_job("low", "4x4", 4, 5);
  schedule();
  for (const auto& [name, of_head, of_workers] : {std::tuple("a", 9, 0), {"b", 0, 9}}) {
    Part workers = after(slice("workers", 1, of_workers), "head");
    workers.priority_class = "other";
    Part first = head(of_head);
    first.pod.edit().requests = {};
    submit(name, {first, workers});
    EXPECT_EQ(bound(name), 1);
    follow(name, "workers");
    EXPECT_EQ(terminating("low"), of_workers > 5 ? 4 : 0);
  }
}

TEST_F(JobSets, ARunningGangOnGpusHasItsNameBeforeItsOwnerIsSeen) {
  add(NodeBuilder("gpu").has(kGpu, "2"));
  submit("a", {part("worker", 2, PodBuilder("").wants(kGpu, "1"))});
  ASSERT_EQ(bound("a"), 2);
  workloads.clear();
  restart();
  EXPECT_EQ(gang("a-worker-0").bound, 2);
}

TEST_F(JobSets, OfTwoWithAnActorAndALearnerOneRunsWhole) {
  add_slices(2);
  for (const char* name : {"a", "b"})
    submit(name, {slice("actor"), after(slice("learner"), "actor")});
  EXPECT_EQ(bound("a-actor"), 4);
  EXPECT_EQ(bound("b"), 0);
  restart();
  schedule();
  EXPECT_EQ(bound("b"), 0);
  follow("a", "learner");
  EXPECT_EQ(bound("a"), 8);
  remove_all("a-");
  erase("a");
  advance(1s);
  schedule();
  EXPECT_EQ(bound("b-actor"), 4);
}

TEST_F(JobSets, RoomForALaterPartHasThatPartsShape) {
  add_slices(1);
  submit("a", {slice("actor"), after(part("learner", 2, PodBuilder("").tpu("2x4")), "actor")});
  EXPECT_EQ(bound("a"), 0);
  EXPECT_THAT(gang("a-actor-0").reason, HasSubstr("2x4"));
  add(tpu_pool("small", "2x4"));
  schedule();
  add_job("rival", "2x4", 2);
  schedule();
  EXPECT_EQ(bound("a"), 4);
  EXPECT_EQ(bound("rival"), 0);
}

TEST_F(JobSets, AWaitingHeadTakesNothing) {
  add_slices(1);
  add_job("busy", "4x4", 4);
  schedule();
  submit("a", {head(), slice("worker")});
  add(PodBuilder("other").wants(kCpu, "6"));
  schedule();
  EXPECT_EQ(bound("a"), 0);
  EXPECT_EQ(bound("other"), 1);
  remove_all("busy");
  schedule();
  EXPECT_EQ(bound("a"), 0);
  remove("other");
  schedule();
  EXPECT_EQ(bound("a"), 5);
}

TEST_F(JobSets, AHeadThatComesFirstPreemptsForItsWorkers) {
  add_slices(1);
  add_job("low", "4x4", 4);
  schedule();
  submit("a", {head(9), after(slice("worker", 1, 9), "head")});
  EXPECT_EQ(terminating("low"), 4);
  EXPECT_EQ(bound("a"), 0);
  drain();
  schedule();
  follow("a", "worker");
  EXPECT_EQ(bound("a"), 5);
}

TEST_F(JobSets, TheHeadIsEvictedWithItsWorkers) {
  add_slices(1);
  submit("a", {head(), slice("worker")});
  add_job("high", "4x4", 4, 9);
  schedule();
  EXPECT_EQ(terminating("a-"), 5);
}

TEST_F(JobSets, APartThatFollowsACompletionNeedsNoRoomBesideIt) {
  add_slices(1);
  submit("a", {head(), slice("train"), after(slice("eval"), "train", /*is_on_completion=*/true)});
  EXPECT_EQ(bound("a"), 5);
  WorkloadObject object = workloads.at("a");
  object.succeeded_jobs["train"] = 1;
  put(object);
  remove_all("a-train");
  follow("a", "eval");
  EXPECT_EQ(bound("a-eval"), 4);
}

TEST_F(JobSets, AFinishedPartIsNotWaitedForWhenItsPodsHaveGone) {
  add_slices(1);
  WorkloadObject object = workload_object(WorkloadKind::kJobSet, "a", {head(), slice("worker")});
  object.succeeded_jobs["head"] = 1;
  put(object);
  follow("a", "worker");
  EXPECT_EQ(bound("a"), 4);
}

TEST_F(JobSets, AJobWithWorkLeftIsWaitedForThoughItsOnlyPodsHaveSucceeded) {
  add_slices(1);
  const Part later = after(slice("second"), "first");
  put(workload_object(WorkloadKind::kJobSet, "a", {slice("first"), later}));
  create("a", later);
  for (int i = 1; i < 4; ++i) remove(fmt::format("a-second-0-{}", i));
  Pod done = pods.at("a-second-0-0");
  done.node = "pool0-0";
  add(done);
  done.phase = PodPhase::kSucceeded;
  add(done);
  advance(1h);
  follow("a", "first");
  EXPECT_EQ(bound("a-first"), 0);

  WorkloadObject job = job_object("a-second-0", 4);
  job.controller = workloads.at("a").ref;
  watch(WorkloadKind::kJob);
  put(job);
  schedule();
  EXPECT_EQ(bound("a-first"), 0);
  job.job->succeeded = 4;
  put(job);
  schedule();
  EXPECT_EQ(bound("a-first"), 4);
}

TEST_F(JobSets, TheReplicasOfASweepStayIndependent) {
  add_slices(1);
  Part sweep = slice("trial", 3);
  sweep.pod.edit().annotations.set("slicepack.io/gang-set-size", "1");
  submit("a", {head(), sweep});
  EXPECT_EQ(bound("a-trial"), 4);
  EXPECT_EQ(bound("a-head"), 1);
}

TEST_F(JobSets, WithoutAGangEachPodIsPlacedAlone) {
  submit("a", {head(), part("worker", 2, PodBuilder("").wants(kCpu, "2"))});
  EXPECT_EQ(bound("a"), 2);
  EXPECT_THAT(engine->gangs(), IsEmpty());
}

TEST_F(JobSets, AnotherSchedulersPartIsNotWaitedFor) {
  add_slices(1);
  Part theirs = head();
  theirs.pod.edit().scheduler_name = "default-scheduler";
  put(workload_object(WorkloadKind::kJobSet, "a", {theirs, slice("worker")}));
  follow("a", "worker");
  EXPECT_EQ(bound("a"), 4);
}

TEST_F(JobSets, PodsThatComeBeforeTheirOwnerWaitForIt) {
  add(NodeBuilder("gpu").has(kGpu, "8"));
  const Part workers = part("worker", 2, PodBuilder("").wants(kGpu, "8"));
  create("a", workers);
  schedule();
  EXPECT_THAT(reason("a-worker-0-0"), HasSubstr("to read its workload"));
  put(workload_object(WorkloadKind::kJobSet, "a", {workers}));
  advance(1min);
  schedule();
  EXPECT_EQ(bound("a"), 0);
  EXPECT_EQ(gang("a-worker-0").size, 2);

  create("orphan", workers);
  advance(5s);
  schedule();
  EXPECT_EQ(bound("orphan"), 1);
}

TEST_F(JobSets, ThePodsOfADeletedJobSetTakeNoRoomWhileTheyAreCollected) {
  submit("deleted", {slice("workers")});
  advance(1s);
  submit("next", {slice("workers")});
  erase("deleted");
  add_slices(1);
  schedule();
  EXPECT_EQ(bound("deleted"), 0);
  EXPECT_EQ(bound("next"), 4);
}

TEST_F(JobSets, TheOrphanedPodsOfADeletedJobSetStartAfterAMoment) {
  submit("deleted", {slice("workers")});
  erase("deleted");
  add_slices(1);
  advance(5s);
  schedule();
  EXPECT_EQ(bound("deleted"), 4);
}

TEST_F(JobSets, AnElasticSetWaitsForAPartlySucceededJobThatCannotBeRead) {
  Part workers = slice("workers", 3);
  workers.pod.edit().annotations.set("slicepack.io/gang-set-min", "2");
  submit("set", {workers});
  remove_all("set-workers-2");
  for (int i = 1; i < 4; ++i) remove(fmt::format("set-workers-1-{}", i));
  Pod done = pods.at("set-workers-1-0");
  done.node = "gone";
  done.phase = PodPhase::kSucceeded;
  add(done);
  add_slices(2);
  schedule();
  EXPECT_EQ(bound("set-workers-0"), 0);
}

}  // namespace
}  // namespace slicepack::test
