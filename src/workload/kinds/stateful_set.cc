#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

std::optional<Workload> stateful_set(const Pod& pod) {
  if (!pod.controller || pod.controller->kind != "StatefulSet") return std::nullopt;
  const auto index = natural(pod.labels.get(keys::apps::kPodIndex));
  return Workload{.workload_id = workload_id_of("StatefulSet", pod.controller->uid),
                  .name = pod.controller->name,
                  .index = index ? index : ordinal(pod.ref.name),
                  // By default each pod waits for the one before, and the pod does not show it.
                  .start = Start::kAsCreated,
                  .gangs_in_sequence = true,
                  .advice = "set the StatefulSet's replicas to a multiple of {}"};
}

}  // namespace slicepack::workload
