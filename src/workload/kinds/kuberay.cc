#include <fmt/format.h>

#include "model/keys.h"
#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

namespace {

// GKE's TPU webhook makes one job of a worker group's replicas if they set the number of slices,
// and points them at the group's first host. A coordinator that the user sets may join several
// groups.
Multislice multislice_of(const Pod& pod, std::string_view cluster, std::string_view group,
                         std::optional<int> replica) {
  if (pod.labels.get(keys::ray::kNodeType) == "head") return {};
  Multislice job{.slices = natural(pod.environment.get(keys::kNumSlices)).value_or(1)};
  std::string_view coordinator = pod.environment.get(keys::kCoordinator);
  coordinator = coordinator.substr(0, coordinator.find_first_of(".:"));
  if (job.slices <= 1 || coordinator.empty() || coordinator.contains("$(")) return job;
  // The first host of a group is GROUP-0-0.
  if (coordinator.ends_with("-0-0")) coordinator.remove_suffix(4);
  if (coordinator == group) return job;
  job.peers = {workload_id_of("RayGroup", fmt::format("{}/{}", cluster, coordinator)),
               fmt::format("{}-{}", cluster, coordinator), replica};
  return job;
}

}  // namespace

// Each replica of a worker group is a gang.
std::optional<Workload> kuberay(const Pod& pod) {
  const std::string_view cluster = pod.labels.get(keys::ray::kCluster);
  if (cluster.empty()) return std::nullopt;
  const std::string_view group = pod.labels.get(keys::ray::kGroup);
  const std::string_view named = pod.labels.get(keys::ray::kReplicaName);
  const std::string_view replica =
      named.empty() ? pod.labels.get(keys::ray::kWebhookReplica) : named;
  const auto replica_index =
      named.empty() ? ordinal(replica) : natural(pod.labels.get(keys::ray::kReplicaIndex));

  Workload workload{
      .workload_id = workload_id_of("RayGroup", fmt::format("{}/{}", cluster, group)),
      .name = group.empty() ? std::string(cluster) : fmt::format("{}-{}", cluster, group),
      .multislice = multislice_of(pod, cluster, group, replica_index),
      .advice = "set the worker group's numOfHosts to {}"};
  // Nothing marks the replicas, so the group's pods are dealt into gangs. They are identified by
  // worker group, not by RayCluster, to keep workers of different shapes apart.
  if (replica.empty()) return workload;

  // A replica is replaced under a new name.
  workload.workload_key = workload.name;
  workload.siblings = {std::move(workload.workload_id), std::move(workload.name), replica_index};
  workload.workload_id = workload_id_of("RayCluster", fmt::format("{}/{}", cluster, replica));
  workload.name = fmt::format("{}-{}", cluster, replica);
  workload.index = natural(pod.labels.get(keys::ray::kHostIndex));
  workload.division = Division::kNever;
  workload.multi_host = !named.empty();  // KubeRay names replicas only if numOfHosts is above 1.
  return workload;
}

}  // namespace slicepack::workload
