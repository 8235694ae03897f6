#include <gmock/gmock.h>

#include "model/keys.h"
#include "workload/classify.h"
#include "workload/kinds/kind.h"
#include "workload/layout.h"

namespace slicepack::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

PodBuilder plain_pod() { return PodBuilder("p"); }

auto IsMistake(const std::string& words) { return AllOf(StartsWith("mistake"), HasSubstr(words)); }

TEST(Size, IsTheTopologyOverThePodsChips) {
  const auto size = [](std::string_view topology, int chips) {
    return gang_of(plain_pod().tpu(topology, chips).job("j", 0)).size;
  };
  EXPECT_EQ(size("2x4", 4), 2);
  EXPECT_EQ(size("16x16", 4), 64);
  EXPECT_EQ(size("16x24x24", 4), 2304);
  EXPECT_EQ(outcome(plain_pod().tpu("2x4", 8).job("j", 3)), "single");
  EXPECT_EQ(outcome(plain_pod().tpu("1x1", 1)), "single");
  EXPECT_EQ(outcome(plain_pod().job("j", 3).selects(keys::kTpuTopology, "4x4")), "single");
  EXPECT_EQ(outcome(plain_pod().job("j", 3).wants(kTpu, "4")), "single");
}

TEST(Size, ComesFromAnySelectorOrTheAnnotation) {
  Pod affine = plain_pod().job("j", 0).wants(kTpu, "4");
  const auto term = [](const char* topology) {
    return NodeSelectorTerm{{{std::string(keys::kTpuTopology), Operator::kIn, {topology}}}};
  };
  affine.node_affinity = {term("4x8x8"), term("4x4x16")};
  EXPECT_THAT(gang_of(affine).topologies, ElementsAre("4x4x16", "4x8x8"));
  affine.node_affinity = {term("4x4"), term("4x8")};
  EXPECT_THAT(outcome(affine), IsMistake("4x4 and 4x8 differ in size"));

  const Membership ray = gang_of(plain_pod().job("j", 0).wants(kTpu, "4").annotate(
      "slicepack.io/label-selector", "ray.io/tpu-topology: 4x4"));
  EXPECT_EQ(ray.size, 4);
  const Membership part =
      gang_of(plain_pod().job("j", 0).tpu("8x8").annotate(keys::kSliceTopology, "2x4"));
  EXPECT_EQ(part.size, 2);
  EXPECT_TRUE(part.sub_slice);
  EXPECT_THAT(part.topologies, ElementsAre("2x4"));
}

TEST(Size, MistakesNameTheWayOut) {
  EXPECT_THAT(outcome(plain_pod().tpu("4x4")),
              IsMistake("no controller and no group; run it as a Job"));
  EXPECT_THAT(outcome(plain_pod().tpu("4x4", 3).job("j", 0)), IsMistake("does not divide the 16"));
  EXPECT_THAT(outcome(plain_pod().tpu("2x2", 8).job("j", 0)), IsMistake("does not divide the 4"));
  EXPECT_THAT(outcome(plain_pod().tpu("4X4").job("j", 0)),
              IsMistake("\"4X4\" is not a TPU topology"));
  EXPECT_THAT(outcome(plain_pod().tpu("1024x1024").job("j", 0)),
              IsMistake("over the limit of 16384"));

  Pod claims = plain_pod().job("j", 0).selects(keys::kTpuTopology, "4x4");
  claims.resource_claims = {{"tpus"}};
  EXPECT_THAT(outcome(claims), IsMistake("resource claims cannot be read"));
  claims.node_selector.set(keys::kTpuTopology, "2x2");
  EXPECT_EQ(outcome(claims), "single");

  Pod huge = plain_pod();
  huge.node_affinity = {{{{"k", Operator::kIn, std::vector<std::string>(4097, "v")}}}};
  EXPECT_THAT(outcome(huge), IsMistake("the limit is 4096"));
  huge.decode_fault = "spec is unreadable";
  EXPECT_EQ(outcome(huge), "mistake: spec is unreadable");
}

TEST(Job, IsDividedByIndex) {
  EXPECT_EQ(outcome(plain_pod().tpu("4x4").job("j", 6)), "Job:uid-j size=4 part=1 rank=2");
  EXPECT_EQ(outcome(plain_pod().tpu("4x4").owner("Job", "j")), "Job:uid-j size=4");
  const Membership gang = gang_of(plain_pod().tpu("4x4").job("j", 0));
  EXPECT_EQ(gang.name, "j");
  EXPECT_EQ(gang.size_advice, "set the Job's parallelism and completions to 4");
}

PodBuilder job_set(int index, int replicas = 2, int restart = 0) {
  return plain_pod()
      .job("js-w-1", index)
      .label("jobset.sigs.k8s.io/jobset-name", "js")
      .label("jobset.sigs.k8s.io/jobset-uid", "u")
      .label("jobset.sigs.k8s.io/replicatedjob-name", "w")
      .label("jobset.sigs.k8s.io/replicatedjob-replicas", std::to_string(replicas))
      .label("jobset.sigs.k8s.io/job-index", "1")
      .label("jobset.sigs.k8s.io/restart-attempt", std::to_string(restart));
}

TEST(JobSet, ReplicasAreASet) {
  EXPECT_EQ(outcome(job_set(3).tpu("4x4")),
            "Job:uid-js-w-1 size=4 part=0 rank=3 set=JobSet:u/w/0*2");
  EXPECT_EQ(outcome(job_set(3, 1).tpu("4x4")), "Job:uid-js-w-1 size=4 part=0 rank=3");
  EXPECT_THAT(outcome(job_set(3, 2, 1).tpu("4x4")), EndsWith("set=JobSet:u/w/1*2"));
  EXPECT_EQ(outcome(job_set(0).tpu("2x2")),
            "Job:uid-js-w-1 size=1 part=0 rank=0 set=JobSet:u/w/0*2");
  EXPECT_EQ(outcome(job_set(3, 1).tpu("2x2")), "single");
  EXPECT_EQ(outcome(job_set(0)), "single");
}

TEST(JobSet, ExclusivePlacementStartsAsCreated) {
  EXPECT_THAT(outcome(job_set(0).tpu("4x4").annotate("alpha.jobset.sigs.k8s.io/exclusive-topology",
                                                     keys::kNodePool)),
              HasSubstr("as-created"));
}

TEST(JobSet, IsNeverSubdivided) {
  EXPECT_EQ(outcome(job_set(4).tpu("4x4")),
            "mistake: topology 4x4 at 4 chips a pod needs a gang of 4, but this pod has index 4; "
            "set the replicated job's parallelism and completions to 4");
  EXPECT_THAT(outcome(job_set(1).tpu("2x2")), IsMistake("gang-set-size: \"1\""));
}

TEST(JobSet, AnnotationsChangeTheSet) {
  const std::string size = "slicepack.io/gang-set-size";
  EXPECT_FALSE(gang_of(job_set(0).tpu("4x4").annotate(size, "1")).set);
  EXPECT_EQ(outcome(job_set(1).tpu("2x2").annotate(size, "1")), "single");
  EXPECT_EQ(gang_of(job_set(0, 4).tpu("4x4").annotate(size, "2")).set->size, 2);
  EXPECT_THAT(outcome(job_set(0, 3).tpu("4x4").annotate(size, "2")), IsMistake("do not divide"));
  EXPECT_EQ(outcome(job_set(3).tpu("4x4").annotate("slicepack.io/gang-size", "1")),
            "Pod:p size=1 part=0 rank=0");
  EXPECT_THAT(outcome(job_set(0, 2000).tpu("4x4")), IsMistake("over the limit"));
}

const std::string kLws = "leaderworkerset.sigs.k8s.io/";

PodBuilder lws(int index, int size) {
  return plain_pod()
      .owner("StatefulSet", index == 0 ? "serve" : "serve-0")
      .label(kLws + "name", "serve")
      .label(kLws + "group-index", "0")
      .label(kLws + "group-key", "g")
      .label(kLws + "worker-index", std::to_string(index))
      .annotate(kLws + "size", std::to_string(size));
}

PodBuilder subgroup(int index, int size, int subgroup_size) {
  return lws(index, size)
      .label(kLws + "subgroup-key", "s")
      .annotate(kLws + "subgroup-size", std::to_string(subgroup_size));
}

TEST(LeaderWorkerSet, LeaderAndWorkersAreOneGang) {
  EXPECT_EQ(outcome(lws(0, 4).tpu("4x4")), "LeaderWorkerSet:g size=4 part=0 rank=0 as-created");
  EXPECT_EQ(outcome(lws(3, 4).tpu("4x4")), "LeaderWorkerSet:g size=4 part=0 rank=3 as-created");
  EXPECT_EQ(gang_of(lws(3, 4).tpu("4x4")).name, "serve-0");
  EXPECT_EQ(outcome(lws(2, 3).tpu("2x4", 8)), "single");
}

TEST(LeaderWorkerSet, CpuLeaderIsACompanionOnlyOnMultiHostTpuNodes) {
  const Pod leader = lws(0, 5).selects(keys::kTpuTopology, "4x4");
  EXPECT_EQ(outcome(leader), "LeaderWorkerSet:g size=4 part=0 companion as-created");
  EXPECT_TRUE(gang_of(leader).on_tpu);
  EXPECT_EQ(outcome(lws(4, 5).tpu("4x4")), "LeaderWorkerSet:g size=4 part=0 rank=3 as-created");
  EXPECT_EQ(outcome(lws(0, 5)), "single");
  EXPECT_EQ(outcome(lws(0, 5).selects(keys::kTpuTopology, "2x2")), "single");
  EXPECT_EQ(outcome(lws(0, 2).selects(keys::kTpuTopology, "2x4")), "single");
  EXPECT_EQ(gang_of(lws(0, 3).selects(keys::kTpuTopology, "2x4")).size, 2);
}

TEST(LeaderWorkerSet, WrongSizeIsAMistake) {
  EXPECT_THAT(outcome(lws(1, 3).tpu("4x4")),
              IsMistake("has 3 pods; set the LeaderWorkerSet's size"));
  EXPECT_THAT(outcome(lws(1, 8).tpu("4x4")), IsMistake("has 8 pods"));
  EXPECT_THAT(outcome(lws(0, 5).tpu("4x4")), IsMistake("with this leader it has 5"));
  EXPECT_THAT(outcome(lws(0, 4).selects(keys::kTpuTopology, "4x4")), IsMistake("3 workers cannot"));
}

TEST(LeaderWorkerSet, SubgroupsAreASet) {
  const auto expect = [](const Pod& member, const std::string& seat) {
    EXPECT_EQ(outcome(member),
              "LeaderWorkerSet:s size=4 part=0 " + seat + " as-created set=LeaderWorkerSet:g*2");
  };
  expect(subgroup(0, 8, 4).tpu("4x4"), "rank=0");
  expect(subgroup(4, 8, 4).tpu("4x4"), "rank=0");
  expect(subgroup(0, 9, 4).selects(keys::kTpuTopology, "4x4"), "companion");
  expect(subgroup(4, 9, 4).tpu("4x4"), "rank=3");
  expect(subgroup(5, 9, 4).tpu("4x4"), "rank=0");
  expect(subgroup(4, 9, 4).tpu("4x4").annotate(kLws + "subgroup-policy-type", "LeaderExcluded"),
         "rank=3");
  EXPECT_EQ(gang_of(subgroup(5, 9, 4).tpu("4x4")).name, "serve-0-subgroup-1");
  EXPECT_THAT(outcome(subgroup(5, 8, 2).tpu("4x4")), IsMistake("set subGroupSize to 4"));
  const Pod excluded =
      lws(0, 9).annotate(kLws + "subgroup-size", "4").selects(keys::kTpuTopology, "4x4");
  EXPECT_EQ(outcome(excluded), "single");
}

TEST(LeaderWorkerSet, PodsOfOlderVersionsAreReadAlike) {
  const Pod old_key = lws(5, 8)
                          .label(kLws + "subgroup-key", "s")
                          .annotate("leaderworkerset.gke.io/subgroup-size", "4")
                          .tpu("4x4");
  EXPECT_EQ(outcome(old_key), outcome(subgroup(5, 8, 4).tpu("4x4")));
  // Before 0.10, the leader and the first worker share a subgroup of one.
  const auto workload_id_of = [](int index) {
    return workload::workload_of(subgroup(index, 3, 1).label(kLws + "subgroup-index", "0"))
        ->workload_id;
  };
  EXPECT_NE(workload_id_of(0), workload_id_of(1));
}

TEST(LeaderWorkerSet, AnOlderVersionsWorkerLearnsFromTheSpecThatItsLeaderIsExcluded) {
  WorkloadObject owner =
      test::workload_object(WorkloadKind::kLeaderWorkerSet, "serve", {{.pods = 6}});
  owner.leader.is_excluded = true;
  const workload::Layout layout(owner, {});
  const auto intent = Classifier().classify(subgroup(2, 6, 1).tpu("2x2"), &layout);
  EXPECT_EQ(intent.value().gang.value().set.value().size, 5);
}

TEST(KubeRay, EachReplicaIsAGang) {
  const auto worker = [] {
    return plain_pod()
        .owner("RayCluster", "c")
        .label("ray.io/cluster", "c")
        .label("ray.io/group", "w");
  };
  const auto host = [&](int index) {
    return worker()
        .label("ray.io/worker-group-replica-name", "w-abcde")
        .label("ray.io/replica-host-index", std::to_string(index));
  };
  EXPECT_EQ(outcome(host(3).tpu("4x4")), "RayCluster:c/w-abcde size=4 part=0 rank=3");
  EXPECT_EQ(outcome(worker().label("replicaIndex", "w-1").tpu("4x4")),
            "RayCluster:c/w-1 size=4 part=0");
  EXPECT_EQ(outcome(worker().tpu("4x4")), "RayGroup:c/w size=4");
  EXPECT_EQ(outcome(worker()), "single");
  EXPECT_THAT(outcome(host(4).tpu("4x4")), IsMistake("numOfHosts to 4"));
  EXPECT_THAT(outcome(host(0).wants(kTpu, "4")), IsMistake("selects no TPU topology"));
}

TEST(Kubeflow, IndexesCountOnlyWhereTheyCannotRepeat) {
  const auto worker = [](std::string_view kind) {
    return plain_pod()
        .tpu("4x4")
        .owner(kind, "k")
        .label("training.kubeflow.org/job-name", "k")
        .label("training.kubeflow.org/replica-type", "worker")
        .label("training.kubeflow.org/replica-index", "5");
  };
  EXPECT_EQ(outcome(worker("JAXJob")), "Kubeflow:k size=4 part=1 rank=1");
  EXPECT_EQ(outcome(worker("PyTorchJob")), "Kubeflow:k size=4");
}

TEST(StatefulSet, StartsAsCreated) {
  EXPECT_EQ(outcome(plain_pod()
                        .tpu("2x4")
                        .owner("StatefulSet", "s")
                        .label("apps.kubernetes.io/pod-index", "3")),
            "StatefulSet:uid-s size=2 part=1 rank=1 as-created");
  EXPECT_EQ(gang_of(PodBuilder("s-2").tpu("2x4").owner("StatefulSet", "s")).part, 1);
}

TEST(Kueue, GroupsMaySpanSlicesAndCpuPods) {
  const auto member = [](int total) {
    return plain_pod()
        .tpu("4x4")
        .label("kueue.x-k8s.io/pod-group-name", "q")
        .label("kueue.x-k8s.io/pod-group-pod-index", "4")
        .annotate("kueue.x-k8s.io/pod-group-total-count", std::to_string(total));
  };
  EXPECT_EQ(outcome(member(8)), "Kueue:q size=4 part=1 rank=0");
  EXPECT_EQ(outcome(member(5)), "Kueue:q size=4");
  EXPECT_THAT(outcome(member(3)), IsMistake("has 3 pods"));
  EXPECT_EQ(outcome(plain_pod().tpu("4x4").annotate("kueue.x-k8s.io/pod-group-name", "a#1")),
            "Kueue:a%231 size=4");
}

TEST(OtherControllers, AreDealtInOrder) {
  EXPECT_EQ(outcome(plain_pod().tpu("4x4").owner("Workflow", "w")), "Workflow:uid-w size=4");
  const Membership gang = gang_of(
      plain_pod().tpu("4x4").owner("ReplicaSet", "web-5d9").label("pod-template-hash", "5d9"));
  EXPECT_EQ(gang.name, "web");
  EXPECT_THAT(gang.size_advice, AllOf(HasSubstr("Recreate"), HasSubstr("maxSurge: 100%")));
}

}  // namespace
}  // namespace slicepack::test
