#include <fmt/format.h>

#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

// Each child Job is a gang, and the Jobs of one replicated job are a set.
std::optional<Workload> job_set(const Pod& pod) {
  const std::string_view name = tag(pod, keys::jobset::kName);
  const std::string_view uid = tag(pod, keys::jobset::kUid);
  if (name.empty() && uid.empty()) return std::nullopt;
  std::optional<Workload> workload = job(pod);
  if (!workload) return std::nullopt;

  workload->division = Division::kNever;
  workload->advice = "set the replicated job's parallelism and completions to {}";
  // With exclusive placement, JobSet's webhook refuses to create the followers until pod 0 is
  // bound.
  if (pod.annotations.contains(keys::jobset::kExclusive)) workload->start = Start::kAsCreated;

  // Older JobSet releases write no UID. A restart makes a new set, while the old one may still be
  // ending.
  const std::string_view replicated_job = tag(pod, keys::jobset::kReplicatedJob);
  const std::string id = fmt::format("{}/{}/{}", uid.empty() ? name : uid, replicated_job,
                                     tag(pod, keys::jobset::kRestart));
  workload->siblings = {.key = workload_id_of("JobSet", id),
                        .name = fmt::format("{}-{}", name.empty() ? uid : name, replicated_job),
                        .index = natural(tag(pod, keys::jobset::kJobIndex)),
                        .set_size = natural(tag(pod, keys::jobset::kReplicas)).value_or(1)};
  return workload;
}

}  // namespace slicepack::workload
