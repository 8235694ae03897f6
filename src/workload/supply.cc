#include "workload/supply.h"

#include <algorithm>

#include "workload/kinds/labels.h"

namespace slicepack::workload {
namespace {

// Counts the pods in a Kubeflow job's roles that request TPUs, or in all its roles if the gang's
// size does not come from TPUs.
int64_t pods_in_roles(const WorkloadObject& object, const Membership& membership) {
  const bool only_tpus = !membership.size_stated &&
                         std::ranges::any_of(object.parts, &WorkloadObject::Part::requests_tpus);
  int64_t pods = 0;
  for (const WorkloadObject::Part& part : object.parts)
    pods += !only_tpus || part.requests_tpus ? part.pods : 0;
  return pods;
}

}  // namespace

std::optional<Supply> supply_of(const WorkloadObject& object, const Pod& pod,
                                const Membership& membership) {
  const WorkloadKind kind = object.ref.kind;
  if (is_kubeflows(kind)) {
    return object.parts.empty() ? std::nullopt
                                : std::optional(Supply{.pods = pods_in_roles(object, membership)});
  }
  std::string_view name;
  if (kind == WorkloadKind::kJobSet) name = pod.labels.get(keys::jobset::kReplicatedJob);
  if (kind == WorkloadKind::kRayCluster) name = pod.labels.get(keys::ray::kGroup);
  const WorkloadObject::Part* part = object.part(name);
  if (part == nullptr) return std::nullopt;
  // Ray workers that show no replica are dealt into gangs, whatever replica they are of.
  if (kind == WorkloadKind::kRayCluster && !membership.part)
    return Supply{part, 1, int64_t{part->replicas} * part->pods};
  return Supply{part, part->replicas, part->pods};
}

bool asks_for(const WorkloadObject& object, const WorkloadOwner& owner, int running) {
  const WorkloadKind kind = object.ref.kind;
  if (kind == WorkloadKind::kJobSet || is_kubeflows(kind)) return true;
  const WorkloadObject::Part* part =
      object.part(kind == WorkloadKind::kRayCluster ? owner.worker_group : "");
  if (part == nullptr) return false;
  const int position = owner.index.value_or(object.first_ordinal) - object.first_ordinal;
  switch (kind) {
    case WorkloadKind::kStatefulSet:
      return position >= 0 && position < part->pods;
    case WorkloadKind::kLeaderWorkerSet:
      return position < part->replicas;
    case WorkloadKind::kRayCluster:
      return running / std::max(part->pods, 1) < part->replicas;
    default:
      break;
  }
  if (!object.job || !owner.index) return running < part->pods;
  return part->pods > 0 && position < object.job->completions.value_or(INT32_MAX);
}

Duration back_off_of(const WorkloadObject::JobProgress& job) {
  constexpr Duration kFirst = std::chrono::seconds(10);
  constexpr Duration kLongest = std::chrono::minutes(10);
  constexpr int kDoublings = 6;
  if (job.ignores_failures) return kLongest;
  return std::min(kFirst * (1 << std::clamp(job.failed - 1, 0, kDoublings)), kLongest);
}

bool breaks_gangs(const WorkloadObject::Rollout& rollout, int size) {
  return rollout.unavailable % size != 0 || int64_t{rollout.surge} + rollout.unavailable < size;
}

}  // namespace slicepack::workload
