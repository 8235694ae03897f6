#pragma once

#include <array>
#include <string_view>

// The labels and annotations that workload controllers put on their pods.
namespace slicepack::keys {

namespace job {
inline constexpr std::string_view kUid = "batch.kubernetes.io/controller-uid";
inline constexpr std::string_view kName = "batch.kubernetes.io/job-name";
inline constexpr std::string_view kIndex = "batch.kubernetes.io/job-completion-index";
}  // namespace job

namespace apps {
inline constexpr std::string_view kPodIndex = "apps.kubernetes.io/pod-index";
inline constexpr std::string_view kTemplateHash = "pod-template-hash";
}  // namespace apps

namespace jobset {
inline constexpr std::string_view kName = "jobset.sigs.k8s.io/jobset-name";
inline constexpr std::string_view kUid = "jobset.sigs.k8s.io/jobset-uid";
inline constexpr std::string_view kReplicatedJob = "jobset.sigs.k8s.io/replicatedjob-name";
inline constexpr std::string_view kReplicas = "jobset.sigs.k8s.io/replicatedjob-replicas";
inline constexpr std::string_view kJobIndex = "jobset.sigs.k8s.io/job-index";
inline constexpr std::string_view kJobKey = "jobset.sigs.k8s.io/job-key";
inline constexpr std::string_view kRestart = "jobset.sigs.k8s.io/restart-attempt";
inline constexpr std::string_view kExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
}  // namespace jobset

namespace lws {
inline constexpr std::string_view kName = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view kGroupKey = "leaderworkerset.sigs.k8s.io/group-key";
inline constexpr std::string_view kGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view kWorkerIndex = "leaderworkerset.sigs.k8s.io/worker-index";
inline constexpr std::string_view kSubgroupKey = "leaderworkerset.sigs.k8s.io/subgroup-key";
inline constexpr std::string_view kSubgroupIndex = "leaderworkerset.sigs.k8s.io/subgroup-index";
// Annotations.
inline constexpr std::string_view kSize = "leaderworkerset.sigs.k8s.io/size";
inline constexpr std::string_view kSubgroupSize = "leaderworkerset.sigs.k8s.io/subgroup-size";
inline constexpr std::string_view kSubgroupSizeBefore06 = "leaderworkerset.gke.io/subgroup-size";
inline constexpr std::string_view kPolicy = "leaderworkerset.sigs.k8s.io/subgroup-policy-type";
inline constexpr std::string_view kLeaderExcluded = "LeaderExcluded";  // A value of kPolicy.
inline constexpr std::string_view kExclusive = "leaderworkerset.sigs.k8s.io/exclusive-topology";
inline constexpr std::string_view kSubgroupExclusive =
    "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
}  // namespace lws

namespace ray {
inline constexpr std::string_view kCluster = "ray.io/cluster";
inline constexpr std::string_view kGroup = "ray.io/group";
inline constexpr std::string_view kNodeType = "ray.io/node-type";
inline constexpr std::string_view kReplicaName = "ray.io/worker-group-replica-name";
inline constexpr std::string_view kReplicaIndex = "ray.io/worker-group-replica-index";
inline constexpr std::string_view kHostIndex = "ray.io/replica-host-index";
// "GROUP-N", from GKE's TPU webhook where KubeRay does not name replicas.
inline constexpr std::string_view kWebhookReplica = "replicaIndex";
}  // namespace ray

namespace kubeflow {
inline constexpr std::string_view kName = "training.kubeflow.org/job-name";
inline constexpr std::string_view kOperator = "training.kubeflow.org/operator-name";
inline constexpr std::string_view kMpiOperator = "mpi-operator";  // A value of kOperator.
inline constexpr std::string_view kRole = "training.kubeflow.org/job-role";
inline constexpr std::string_view kType = "training.kubeflow.org/replica-type";
inline constexpr std::string_view kIndex = "training.kubeflow.org/replica-index";
}  // namespace kubeflow

namespace kueue {
inline constexpr std::string_view kPrefix = "kueue.x-k8s.io/";
inline constexpr std::string_view kQueue = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view kGroup = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view kIndex = "kueue.x-k8s.io/pod-group-pod-index";
inline constexpr std::string_view kTotal = "kueue.x-k8s.io/pod-group-total-count";
// On pods that Kueue admits and evicts one by one, as it cannot suspend their owner.
inline constexpr std::string_view kManaged = "kueue.x-k8s.io/managed";
inline constexpr std::string_view kWorkload = "kueue.x-k8s.io/workload";
// A label, and annotations, of pods under topology-aware scheduling.
inline constexpr std::string_view kTopologyAware = "kueue.x-k8s.io/tas";
inline constexpr std::array<std::string_view, 4> kTopologyMarks{
    "kueue.x-k8s.io/podset-required-topology", "kueue.x-k8s.io/podset-preferred-topology",
    "kueue.x-k8s.io/podset-unconstrained-topology",
    "kueue.x-k8s.io/podset-slice-required-topology"};
}  // namespace kueue

}  // namespace slicepack::keys
