#include <fmt/format.h>

#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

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
      .family = family_of("RayGroup", fmt::format("{}/{}", cluster, group)),
      .name = group.empty() ? std::string(cluster) : fmt::format("{}-{}", cluster, group),
      .advice = "set the worker group's numOfHosts to {}"};
  // Nothing marks the replicas, so the group's pods are dealt into gangs. Unlike the owner, the
  // group keeps workers of different shapes apart.
  if (replica.empty()) return workload;

  workload.siblings = {std::move(workload.family), std::move(workload.name), replica_index};
  workload.family = family_of("RayCluster", fmt::format("{}/{}", cluster, replica));
  workload.name = fmt::format("{}-{}", cluster, replica);
  workload.index = natural(pod.labels.get(keys::ray::kHostIndex));
  workload.division = Division::kNever;
  workload.multi_host = !named.empty();  // KubeRay names replicas only if numOfHosts is above 1.
  return workload;
}

}  // namespace slicepack::workload
