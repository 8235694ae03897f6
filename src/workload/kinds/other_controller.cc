#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

std::optional<Workload> other_controller(const Pod& pod) {
  if (!pod.controller) return std::nullopt;
  Workload workload{.workload_id = workload_id_of(pod.controller->kind, pod.controller->uid),
                    .name = pod.controller->name,
                    .advice = "have its controller run a multiple of {} pods"};
  if (pod.controller->kind != "ReplicaSet") return workload;

  // Each revision of a Deployment has its own ReplicaSet, and so its own gangs.
  const std::string suffix = "-" + std::string(pod.labels.get(keys::apps::kTemplateHash));
  if (workload.name.ends_with(suffix)) workload.name.resize(workload.name.size() - suffix.size());
  workload.advice =
      "set replicas to a multiple of {}, and roll a Deployment out with the Recreate strategy, or "
      "with maxSurge: 100% and maxUnavailable: 0";
  return workload;
}

}  // namespace slicepack::workload
