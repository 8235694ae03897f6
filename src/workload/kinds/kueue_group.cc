#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

std::optional<Workload> kueue_group(const Pod& pod) {
  const std::string_view name = tag(pod, keys::kueue::kGroup);
  if (name.empty()) return std::nullopt;
  return Workload{.workload_id = workload_id_of("Kueue", name),
                  .name = std::string(name),
                  .index = natural(tag(pod, keys::kueue::kIndex)),
                  .count = natural(pod.annotations.get(keys::kueue::kTotal)),
                  .has_roles = true,
                  .advice = "give the pod group a multiple of {} pods that request TPUs"};
}

}  // namespace slicepack::workload
