#include "engine/status/rollouts.h"

#include <fmt/format.h>

#include "workload/supply.h"

namespace slicepack::engine {

void Rollouts::review(const GangGroup& group) {
  const WorkloadObjects& objects = modules_.cache.workloads;
  const GangSummary& gang = group.summary.active.front()->summary;
  const WorkloadObject* replicas = objects.controller_of(*gang.lead);
  const WorkloadObject* deployment =
      replicas != nullptr && replicas->controller ? objects.find(*replicas->controller) : nullptr;
  const int size = gang.spec.size * group.summary.size;
  if (!modules_.context.active() || deployment == nullptr || !deployment->rollout || size <= 1 ||
      !workload::breaks_gangs(*deployment->rollout, size))
    return;
  const WorkloadRef& ref = deployment->ref;
  const auto [warned, added] = warned_.try_emplace({ref.kind, ref.ns, ref.name});
  if (std::exchange(warned->second, deployment->generation) == deployment->generation && !added)
    return;
  modules_.context.emit(AnnounceWorkload{
      .pod = gang.first->pod.ref,
      .owner = WorkloadOwner{"apps/v1", "Deployment", ref.ns, ref.name, ref.uid},
      .warning = true,
      .reason = "RolloutBreaksGangs",
      .message = fmt::format(
          "Its pods run in gangs of {0}, and a rolling update with maxUnavailable {1} and maxSurge "
          "{2} (in pods) would break a gang or stall. Set maxUnavailable: 0 and maxSurge: {0}, "
          "which "
          "needs room for one more gang; or maxUnavailable: {0}; or use the Recreate strategy",
          size, deployment->rollout->unavailable, deployment->rollout->surge)});
}

void Rollouts::on(const WorkloadChanged& event) {
  if (event.name.kind != WorkloadKind::kDeployment) return;
  const WorkloadObjects& objects = modules_.cache.workloads;
  if (objects.find(event.name) == nullptr) return void(warned_.erase(event.name));
  for (const WorkloadObject* replicas : objects.controlled_by(event.name)) {
    const Pods pods = objects.pods_of(*replicas);
    const Gang* gang = pods.empty() ? nullptr : modules_.gangs.gang_of(*pods.back());
    if (gang != nullptr) modules_.context.agenda.review(gang->group->id);
  }
}

}  // namespace slicepack::engine
