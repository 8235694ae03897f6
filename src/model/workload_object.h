#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/pod.h"

// The objects that make pods, such as Jobs and JobSets.
namespace slicepack {

enum class WorkloadKind : uint8_t {
  kJob,
  kDeployment,
  kReplicaSet,
  kStatefulSet,
  kJobSet,
  kLeaderWorkerSet,
  kRayCluster,
  kJaxJob,
  kMpiJob,
  kPaddleJob,
  kPyTorchJob,
  kTfJob,
  kXgBoostJob,
};

struct WorkloadResource {
  WorkloadKind id;
  std::string_view group;
  std::string_view version;  // The API version that we request.
  std::string_view kind;
  std::string_view plural;
  std::string_view short_name;

  // Whether the kind is a custom resource, which a cluster has only once its CRD is installed.
  [[nodiscard]] bool is_custom() const { return group.contains('.'); }
  [[nodiscard]] std::string api_version() const {
    return std::string(group) + "/" + std::string(version);
  }
};

// In the order of WorkloadKind. The chart's ClusterRole lists the same resources.
inline constexpr auto kWorkloadResources = std::to_array<WorkloadResource>({
    {WorkloadKind::kJob, "batch", "v1", "Job", "jobs"},
    {WorkloadKind::kDeployment, "apps", "v1", "Deployment", "deployments", "deploy"},
    {WorkloadKind::kReplicaSet, "apps", "v1", "ReplicaSet", "replicasets", "rs"},
    {WorkloadKind::kStatefulSet, "apps", "v1", "StatefulSet", "statefulsets", "sts"},
    {WorkloadKind::kJobSet, "jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets"},
    {WorkloadKind::kLeaderWorkerSet, "leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet",
     "leaderworkersets", "lws"},
    {WorkloadKind::kRayCluster, "ray.io", "v1", "RayCluster", "rayclusters"},
    {WorkloadKind::kJaxJob, "kubeflow.org", "v1", "JAXJob", "jaxjobs"},
    {WorkloadKind::kMpiJob, "kubeflow.org", "v2beta1", "MPIJob", "mpijobs"},
    {WorkloadKind::kPaddleJob, "kubeflow.org", "v1", "PaddleJob", "paddlejobs"},
    {WorkloadKind::kPyTorchJob, "kubeflow.org", "v1", "PyTorchJob", "pytorchjobs"},
    {WorkloadKind::kTfJob, "kubeflow.org", "v1", "TFJob", "tfjobs"},
    {WorkloadKind::kXgBoostJob, "kubeflow.org", "v1", "XGBoostJob", "xgboostjobs"},
});

inline const WorkloadResource& resource_of(WorkloadKind kind) {
  return kWorkloadResources.at(std::to_underlying(kind));
}

inline bool is_kubeflows(WorkloadKind kind) { return resource_of(kind).group == "kubeflow.org"; }

// Other projects reuse names such as Job, so the group counts.
inline std::optional<WorkloadKind> workload_kind(std::string_view api_version,
                                                 std::string_view kind) {
  const std::string_view group = api_version.substr(0, api_version.find('/'));
  for (const WorkloadResource& each : kWorkloadResources) {
    if (each.kind == kind && each.group == group) return each.id;
  }
  return std::nullopt;
}

struct WorkloadRef {
  WorkloadKind kind = WorkloadKind::kJob;
  std::string ns;
  std::string name;
  std::string uid;  // Empty stands for any object of that name.

  auto operator<=>(const WorkloadRef&) const = default;
};

// The parts of a workload object that scheduling depends on. The object has not ended.
struct WorkloadObject {
  // What a replicated job waits for.
  struct Dependency {
    std::string part;
    bool is_on_completion = false;  // Otherwise the job waits for `part` to be ready.

    bool operator==(const Dependency&) const = default;
  };

  // The pods of one template: a replicated job, a worker group, a replica type, or all of them.
  struct Part {
    std::string name;
    int replicas = 1;  // Jobs of a JobSet, groups of a LeaderWorkerSet, or replicas of Ray workers.
    int pods = 1;      // How many run at once in each replica.
    // These two are read for the Kubeflow kinds, and for a LeaderWorkerSet's workers.
    bool requests_tpus = false;
    bool requests_gpus = false;
    // The rest is read for a JobSet.
    bool is_work_queue = false;  // Its Jobs have more completions than run at once.
    std::vector<Dependency> after;
    CopyOnWrite<Pod> pod;        // Its template, if the JobSet has other parts.
    std::string priority_class;  // The template's priority class.

    bool operator==(const Part&) const = default;
  };

  struct JobProgress {
    int parallelism = 1;
    std::optional<int> completions;
    int succeeded = 0;
    int failed = 0;
    // A rule of its podFailurePolicy ignores some failures, so `failed` leaves those out.
    bool ignores_failures = false;
    // The ranges of indexes, first and last, that have succeeded or have failed for good.
    std::vector<std::pair<int, int>> finished;

    [[nodiscard]] bool has_finished(int index) const {
      const auto range =
          std::ranges::lower_bound(finished, index, {}, &std::pair<int, int>::second);
      return range != finished.end() && range->first <= index;
    }
    bool operator==(const JobProgress&) const = default;
  };

  // A rolling update's limits, in pods.
  struct Rollout {
    int surge = 0;
    int unavailable = 0;

    bool operator==(const Rollout&) const = default;
  };

  // The leader pod of each group of a LeaderWorkerSet.
  struct Leader {
    bool requests_gpus = false;
    bool precedes_workers = false;  // The workers are created only once the leader is bound.
    bool is_excluded = false;       // The leader is in no subgroup.

    bool operator==(const Leader&) const = default;
  };

  WorkloadRef ref;
  Time created;
  int64_t generation = 0;
  std::optional<WorkloadRef> controller;  // Set only if the controller is a WorkloadKind.
  std::vector<Part> parts;
  int first_ordinal = 0;
  int spare_workers = 0;  // How many workers an elastic Kubeflow job can run without.
  Leader leader;
  // For a LeaderWorkerSet or Kubeflow job: a template with GPUs states its own grouping, or the
  // templates name different schedulers. The pods with GPUs would then not all join one gang.
  bool splits_gpu_pods = false;
  // For a JobSet: its restarts, and how many Jobs of each part have succeeded since the last
  // restart.
  int restarts = 0;
  std::map<std::string, int, std::less<>> succeeded_jobs;
  std::optional<JobProgress> job;
  std::optional<Rollout> rollout;
  bool has_kueue_queue = false;
  bool suspended = false;
  std::string mark;  // The value of keys::kSuspendedBy.
  // The workload has been resumed since the mark was set, or someone else has suspended it too.
  bool mark_is_void = false;

  [[nodiscard]] bool is_suspended_by(std::string_view signature) const {
    return suspended && mark == signature && !mark_is_void;
  }
  [[nodiscard]] const Part* part(std::string_view name) const {
    const auto found = std::ranges::find(parts, name, &Part::name);
    return found == parts.end() ? nullptr : &*found;
  }
  bool operator==(const WorkloadObject&) const = default;
};

}  // namespace slicepack
