#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

std::optional<Workload> job(const Pod& pod) {
  std::string_view uid = pod.labels.get(keys::job::kUid);
  std::string_view name = pod.labels.get(keys::job::kName);
  // A Job with `manualSelector` puts neither label on its pods.
  if (pod.controller && pod.controller->kind == "Job") {
    if (uid.empty()) uid = pod.controller->uid;
    if (name.empty()) name = pod.controller->name;
  }
  if (uid.empty()) return std::nullopt;
  return Workload{.workload_id = workload_id_of("Job", uid),
                  .name = std::string(name.empty() ? uid : name),
                  .index = natural(tag(pod, keys::job::kIndex)),
                  .advice = "set the Job's parallelism and completions to {}"};
}

}  // namespace slicepack::workload
