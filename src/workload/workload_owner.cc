#include "workload/workload_owner.h"

#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack {
namespace {

using workload::natural;

std::optional<WorkloadOwner> owner_above_controller(const Pod& pod) {
  const Labels& labels = pod.labels;
  if (const std::string name(labels.get(keys::lws::kName)); !name.empty()) {
    return WorkloadOwner{.api_version = "leaderworkerset.x-k8s.io/v1",
                         .kind = "LeaderWorkerSet",
                         .name = name,
                         .index = natural(labels.get(keys::lws::kGroupIndex))};
  }
  if (const std::string name(labels.get(keys::jobset::kName)); !name.empty()) {
    return WorkloadOwner{.api_version = "jobset.x-k8s.io/v1alpha2",
                         .kind = "JobSet",
                         .name = name,
                         .uid = std::string(labels.get(keys::jobset::kUid))};
  }
  // An MPIJob's launcher belongs to a Job.
  if (labels.get(keys::kubeflow::kOperator) == keys::kubeflow::kMpiOperator &&
      labels.contains(keys::kubeflow::kName)) {
    return WorkloadOwner{.api_version = "kubeflow.org/v2beta1",
                         .kind = "MPIJob",
                         .name = std::string(labels.get(keys::kubeflow::kName))};
  }
  return std::nullopt;
}

}  // namespace

std::optional<WorkloadOwner> controller_of(const Pod& pod) {
  if (!pod.controller) return std::nullopt;
  WorkloadOwner owner{.api_version = pod.controller->api_version,
                      .kind = pod.controller->kind,
                      .ns = pod.ref.ns,
                      .name = pod.controller->name,
                      .uid = pod.controller->uid,
                      .worker_group = std::string(pod.labels.get(keys::ray::kGroup))};
  if (owner.kind == "Job") owner.index = natural(pod.labels.get(keys::job::kIndex));
  if (const auto member = workload::stateful_set(pod)) owner.index = member->index;
  return owner;
}

std::optional<WorkloadOwner> owner_of(const Pod& pod) {
  std::optional<WorkloadOwner> owner = owner_above_controller(pod);
  if (!owner) owner = controller_of(pod);
  if (!owner) return owner;
  owner->ns = pod.ref.ns;
  owner->hides_suspension = pod.labels.get(keys::kueue::kManaged) == "true";
  return owner;
}

}  // namespace slicepack
