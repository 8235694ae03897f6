#pragma once

#include <array>
#include <string_view>

// Label and annotation keys that more than one layer uses.
namespace slicepack::keys {

inline constexpr std::string_view kHostname = "kubernetes.io/hostname";
inline constexpr std::string_view kNamespaceName = "kubernetes.io/metadata.name";
// On nodes and volumes. The first two are older names for the last two.
inline constexpr std::array<std::string_view, 4> kZoneLabels{
    "failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region",
    "topology.kubernetes.io/zone", "topology.kubernetes.io/region"};

inline constexpr std::string_view kTpuAccelerator = "cloud.google.com/gke-tpu-accelerator";
inline constexpr std::string_view kTpuTopology = "cloud.google.com/gke-tpu-topology";
inline constexpr std::string_view kNodePool = "cloud.google.com/gke-nodepool";
inline constexpr std::string_view kGpuAccelerator = "cloud.google.com/gke-accelerator";
inline constexpr std::string_view kBlock = "cloud.google.com/gce-topology-block";
inline constexpr std::string_view kSubBlock = "cloud.google.com/gce-topology-subblock";
inline constexpr std::string_view kTopologyMode = "cloud.google.com/gke-accelerator-topology-mode";
// The name of the Slice object that a node is in, with dynamic slicing.
inline constexpr std::string_view kDynamicSlice = "cloud.google.com/gke-tpu-slice";
// "true" on a node whose TPUs are given out through resource claims.
inline constexpr std::string_view kTpuDriverLabel = "cloud.google.com/gke-tpu-dra-driver";
// With the block and the sub-block, it names a node's physical host.
inline constexpr std::string_view kPhysicalHost = "cloud.google.com/gce-topology-host";
// Node labels: when host maintenance will start, in Unix seconds, and whether it has started.
inline constexpr std::string_view kMaintenanceTime = "cloud.google.com/scheduled-maintenance-time";
inline constexpr std::string_view kActiveMaintenance = "cloud.google.com/active-node-maintenance";
// A node annotation: when a machine that is rented for a term will be taken away.
inline constexpr std::string_view kTerminationTime = "node.gke.io/machine-termination-datetime";
// A pod annotation: the shape of the sub-slice or dynamic slice that the pod wants.
inline constexpr std::string_view kSliceTopology = "cloud.google.com/gke-tpu-slice-topology";

// Node labels that slicepack derives.
inline constexpr std::string_view kSlice = "slicepack.io/slice";
inline constexpr std::string_view kRaySlice = "ray.io/tpu-slice-name";
inline constexpr std::string_view kRayTopology = "ray.io/tpu-topology";
inline constexpr std::string_view kRayPodType = "ray.io/tpu-pod-type";
inline constexpr std::string_view kRayAccelerator = "ray.io/accelerator-type";
inline constexpr std::string_view kRayMarket = "ray.io/market-type";
inline constexpr std::string_view kRayNodeGroup = "ray.io/node-group";
inline constexpr std::string_view kRayNodeId = "ray.io/node-id";
inline constexpr std::string_view kRayZone = "ray.io/availability-zone";
inline constexpr std::string_view kRayRegion = "ray.io/availability-region";

// Pod annotations that slicepack writes.
inline constexpr std::string_view kAssignedGang = "slicepack.io/assigned-gang";
inline constexpr std::string_view kAssignedSlice = "slicepack.io/assigned-slice";
// "NODE/TOKEN". A change to it makes kube-scheduler try the pod again.
inline constexpr std::string_view kWake = "slicepack.io/wake";

// How the pod was bound, and why it was not modelled. The first release reports any unknown
// slicepack.io/ key as a mistake, so these keys have their own prefix.
inline constexpr std::string_view kPath = "status.slicepack.io/path";
inline constexpr std::string_view kNotModelled = "status.slicepack.io/not-modelled";
// On a gang that was lent held room: the lenders, as digests that do not reveal their names.
inline constexpr std::string_view kLenders = "status.slicepack.io/lenders";

// A ReplicaSet that scales down first deletes the pods with the lowest value.
inline constexpr std::string_view kDeletionCost = "controller.kubernetes.io/pod-deletion-cost";

// What slicepack writes on objects other than pods. Each value is Config::signature.
// An annotation of a Job or JobSet, set in the write that suspends it for an eviction.
inline constexpr std::string_view kSuspendedBy = "status.slicepack.io/suspended-by";
// A label of a Slice.
inline constexpr std::string_view kFormedBy = "slicepack.io/formed-by";
// An autoscaler leaves a taint with this prefix out of its template for the node's pool.
inline constexpr std::string_view kStrandedTaint =
    "status-taint.cluster-autoscaler.kubernetes.io/slicepack-stranded";
// A node annotation, which says that slicepack set the node's kScaleDownDisabled.
inline constexpr std::string_view kKeptBy = "slicepack.io/kept-by";
inline constexpr std::string_view kScaleDownDisabled =
    "cluster-autoscaler.kubernetes.io/scale-down-disabled";

// Pod annotations by which other schedulers form gangs.
inline constexpr std::string_view kVolcanoGroup = "scheduling.k8s.io/group-name";
inline constexpr std::string_view kKoordinatorGang = "gang.scheduling.koordinator.sh/name";
inline constexpr std::string_view kYunikornGroup = "yunikorn.apache.org/task-group-name";
inline constexpr std::string_view kKaiGroup = "pod-group-name";

// Whether any layer reads this pod annotation. Other annotations can be large, and are not kept.
inline bool is_relevant_annotation(std::string_view key) {
  const std::string_view prefix = key.substr(0, key.find('/'));
  return key == kSliceTopology || key == kPath || key == kNotModelled || key == kLenders ||
         prefix == "slicepack.io" || prefix == "kueue.x-k8s.io" ||
         prefix == "batch.kubernetes.io" || prefix == "leaderworkerset.sigs.k8s.io" ||
         prefix == "leaderworkerset.gke.io" || prefix == "alpha.jobset.sigs.k8s.io" ||
         prefix == "jobset.sigs.k8s.io" || key == kVolcanoGroup || key == kKoordinatorGang ||
         key == kYunikornGroup || key == kKaiGroup;
}

// Environment variables that tell libtpu of a multislice job.
inline constexpr std::string_view kNumSlices = "MEGASCALE_NUM_SLICES";
inline constexpr std::string_view kCoordinator = "MEGASCALE_COORDINATOR_ADDRESS";

// Other environment variables can be large or secret, and are not kept.
inline bool is_relevant_variable(std::string_view name) {
  return name == kNumSlices || name == kCoordinator;
}

}  // namespace slicepack::keys
