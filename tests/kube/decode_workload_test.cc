#include "kube/decoding/decode_workload.h"

#include <gmock/gmock.h>

#include "kube/decoding/workload_paths.h"
#include "support/builders.h"
#include "workload/supply.h"

namespace slicepack {
namespace {

using test::PodBuilder;

Pod owned_by(std::string_view api_version, std::string_view kind, const Labels& labels = {}) {
  Pod pod = PodBuilder("w-5").owner(kind, "w");
  pod.controller->api_version = api_version;
  pod.labels = labels;
  return pod;
}

TEST(DecodeWorkload, EachKindIsReadWhereItDecides) {
  const auto path = [](const Pod& pod) { return owner_path(owner_of(pod).value()).value_or(""); };
  EXPECT_EQ(path(owned_by("batch/v1", "Job")), "/apis/batch/v1/namespaces/default/jobs/w");
  EXPECT_EQ(path(owned_by("batch/v1", "Job", {{"jobset.sigs.k8s.io/jobset-name", "s"}})),
            "/apis/jobset.x-k8s.io/v1alpha2/namespaces/default/jobsets/s");
  EXPECT_EQ(path(owned_by("apps/v1", "StatefulSet", {{"leaderworkerset.sigs.k8s.io/name", "l"}})),
            "/apis/leaderworkerset.x-k8s.io/v1/namespaces/default/leaderworkersets/l");
  EXPECT_EQ(path(owned_by("batch.volcano.sh/v1alpha1", "Job")), "");
  EXPECT_EQ(path(owned_by("batch/v1/more", "Job")), "/apis/batch/v1/namespaces/default/jobs/w");
  EXPECT_EQ(path(owned_by("batch/v1", "Job", {{"jobset.sigs.k8s.io/jobset-name", "a b"}})), "");
  EXPECT_FALSE(owner_of(PodBuilder("bare")));
}

TEST(DecodeWorkload, OnlyAnOwnerThatStillAsksForThePodsWantsThem) {
  const Pod job = owned_by("batch/v1", "Job");
  const Pod indexed =
      owned_by("batch/v1", "Job", {{"batch.kubernetes.io/job-completion-index", "5"}});
  const Pod ordinal = owned_by("apps/v1", "StatefulSet");
  const Pod replica = owned_by("apps/v1", "ReplicaSet");
  const Pod job_set = owned_by("batch/v1", "Job", {{"jobset.sigs.k8s.io/jobset-name", "s"}});
  const Pod group = owned_by("apps/v1", "StatefulSet",
                             {{"leaderworkerset.sigs.k8s.io/name", "l"},
                              {"leaderworkerset.sigs.k8s.io/group-index", "1"}});
  const Pod ray = owned_by("ray.io/v1", "RayCluster", {{"ray.io/group", "g"}});
  const Pod jax = owned_by("kubeflow.org/v1", "JAXJob");
  struct Case {
    const Pod& pod;
    bool wants;
    std::string spec;
    std::string status = "{}";
    std::string metadata = R"({"uid":"uid-w"})";
  };
  const std::string eight = R"({"parallelism":8})";
  const auto condition = [](const std::string& type, const std::string& status) {
    return R"({"conditions":[{"type":")" + type + R"(","status":")" + status + R"("}]})";
  };
  const auto workers = [](const std::string& fields) {
    return R"({"workerGroupSpecs":[{"groupName":"g","numOfHosts":4,)" + fields + "}]}";
  };
  // Four pods of the owner still run.
  for (const Case& each : std::vector<Case>{
           {job, true, eight},
           {job, true, R"({"parallelism":8,"suspend":false})", condition("Failed", "False")},
           {job, false, R"({"parallelism":4})"},
           {job, false, R"({"parallelism":8,"suspend":true})"},
           {job, false, eight, condition("FailureTarget", "True")},
           {job, false, eight, condition("Complete", "True")},
           {job, false, eight, "{}",
            R"({"uid":"uid-w","deletionTimestamp":"2025-01-01T00:00:00Z"})"},
           {indexed, true, R"({"parallelism":4,"completions":8})"},
           {indexed, false, R"({"parallelism":4,"completions":4})"},
           {ordinal, true, R"({"replicas":8})"},
           {ordinal, true, R"({"replicas":4,"ordinals":{"start":4}})"},
           {ordinal, false, R"({"replicas":4})"},
           {replica, true, R"({"replicas":8})"},
           {replica, false, R"({"replicas":4})"},
           {job_set, true, "{}", R"({"restarts":1})"},
           {job_set, false, R"({"suspend":true})"},
           {job_set, false, "{}", R"({"terminalState":"Failed"})"},
           {job_set, false, "{}", condition("Completed", "True")},
           {group, true, R"({"replicas":2})"},
           {group, false, R"({"replicas":1})"},
           {ray, true, workers(R"("replicas":2)")},
           {ray, true, workers(R"("replicas":0,"minReplicas":2)")},
           {ray, false, workers(R"("replicas":1)")},
           {ray, false, workers(R"("replicas":2,"suspend":true)")},
           {ray, false, R"({"workerGroupSpecs":[{"groupName":"other","replicas":9}]})"},
           {jax, true, "{}", condition("Restarting", "True")},
           {jax, false, R"({"runPolicy":{"suspend":true}})"},
       }) {
    const std::string text = R"({"metadata":)" + each.metadata + R"(,"spec":)" + each.spec +
                             R"(,"status":)" + each.status + "}";
    JsonParser parser;
    const WorkloadOwner owner = owner_of(each.pod).value();
    const auto object = decode_workload(owner.ref().value().kind, parser.parse(text).value());
    EXPECT_EQ(object && !object->suspended && workload::asks_for(*object, owner, 4), each.wants)
        << owner.kind << " " << text;
  }
}

WorkloadObject decoded(WorkloadKind kind, const std::string& text) {
  JsonParser parser;
  return decode_workload(kind, parser.parse(text).value()).value();
}

TEST(DecodeWorkload, AJobShowsWhichIndexesAreFinished) {
  const auto job = decoded(WorkloadKind::kJob,
                           R"({"status":{"completedIndexes":"0,3-5,x,9-8","failedIndexes":"1"}})")
                       .job;
  std::vector<int> finished;
  for (int index = 0; index < 10; ++index) {
    if (job.value().has_finished(index)) finished.push_back(index);
  }
  EXPECT_THAT(finished, testing::ElementsAre(0, 1, 3, 4, 5));
}

TEST(DecodeWorkload, ASuspensionIsOursOnlyIfNobodyElseHasSetIt) {
  const auto is_ours = [](const std::string& suspend, const std::string& manager) {
    return decoded(WorkloadKind::kJob,
                   R"({"metadata":{"annotations":{"status.slicepack.io/suspended-by":"us"},)"
                   R"("managedFields":[{"fieldsV1":{"f:spec":{"f:suspend":{}}},"manager":")" +
                       manager + R"("}]},"spec":{"suspend":)" + suspend + "}}")
        .is_suspended_by("us");
  };
  EXPECT_TRUE(is_ours("true", std::string(kSuspensionManager)));
  EXPECT_FALSE(is_ours("true", "kubectl-patch"));
  EXPECT_FALSE(is_ours("false", std::string(kSuspensionManager)));
}

TEST(DecodeWorkload, ARolloutsLimitsAreRoundedAsItsControllerDoes) {
  EXPECT_EQ(decoded(WorkloadKind::kDeployment, R"({"spec":{"replicas":10}})").rollout,
            (WorkloadObject::Rollout{.surge = 3, .unavailable = 2}));
  EXPECT_EQ(
      decoded(WorkloadKind::kDeployment,
              R"({"spec":{"strategy":{"rollingUpdate":{"maxSurge":4,"maxUnavailable":"0%"}}}})")
          .rollout,
      (WorkloadObject::Rollout{.surge = 4, .unavailable = 0}));
  EXPECT_FALSE(
      decoded(WorkloadKind::kDeployment, R"({"spec":{"strategy":{"type":"Recreate"}}})").rollout);
}

}  // namespace
}  // namespace slicepack
