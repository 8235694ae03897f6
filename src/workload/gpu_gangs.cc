#include "workload/gpu_gangs.h"

#include <algorithm>

#include "workload/kinds/labels.h"

namespace slicepack::workload {
namespace {

void size_in_job_set(const WorkloadObject& owner, const Pod& pod, Workload& workload) {
  const WorkloadObject::Part* part = owner.part(tag(pod, keys::jobset::kReplicatedJob));
  if (part != nullptr && part->pods > 1 && !part->is_work_queue) workload.size = part->pods;
}

// A leader without GPUs is an ordinary pod.
void size_in_leader_worker_set(const WorkloadObject& owner, const Pod& pod, Workload& workload) {
  const int aside = owner.leader.requests_gpus ? 0 : 1;
  const int size = workload.count.value_or(0) - (workload.has_leader ? aside : 0);
  if (!owner.parts.front().requests_gpus || !workload.siblings) return;
  Siblings& subgroups = *workload.siblings;
  if (size == 1 && subgroups.set_size == 1 && pod.labels.contains(keys::lws::kSubgroupKey)) {
    // Each pod is a subgroup, and only the spec says whether the leader's subgroup joins the set.
    subgroups.set_size = natural(pod.annotations.get(keys::lws::kSize)).value_or(0) - aside;
    subgroups.index.reset();
  }
  if (size < 1 || (size == 1 && subgroups.set_size <= 1)) return;
  workload.size = size;
  if (!owner.leader.requests_gpus || !owner.leader.precedes_workers)
    workload.start = Start::kTogether;
}

// The gang is the job's pods with GPUs, without the last workers if the job can do without them.
void size_in_kubeflow_job(const WorkloadObject& owner, const Pod& pod, Workload& workload) {
  const WorkloadObject::Part* workers = owner.part("Worker");
  const WorkloadObject::Part* launcher = owner.part("Launcher");
  const int spare = workers != nullptr && workers->requests_gpus ? owner.spare_workers : 0;
  int64_t size = -spare;
  for (const WorkloadObject::Part& part : owner.parts) size += part.requests_gpus ? part.pods : 0;
  if (size <= 1) return;

  const std::string_view role =
      pod.labels.find(keys::kubeflow::kType).value_or(pod.labels.get(keys::kubeflow::kRole));
  // An MPI worker's index is one higher if the launcher is a worker too. The ordinal in its name is
  // not.
  if (spare > 0 && role == "worker" && ordinal(pod.ref.name) >= workers->pods - spare) {
    workload.is_spare = true;
    return;
  }
  workload.size = static_cast<int>(std::min<int64_t>(size, INT32_MAX));
  if (workload.division != Division::kByIndex || launcher != nullptr) workload.index.reset();
  workload.division = Division::kNever;
  workload.precedes_launcher &= launcher != nullptr && launcher->requests_gpus;
  workload.advice = "its job asks for {} pods with GPUs";
}

}  // namespace

bool can_have_gpu_gangs(WorkloadKind kind) {
  return kind == WorkloadKind::kJobSet || kind == WorkloadKind::kLeaderWorkerSet ||
         is_kubeflows(kind);
}

void size_gpu_gang(const WorkloadObject& owner, const Pod& pod, Workload& workload) {
  if (owner.ref.kind == WorkloadKind::kJobSet) return size_in_job_set(owner, pod, workload);
  if (owner.splits_gpu_pods) return;
  if (is_kubeflows(owner.ref.kind)) return size_in_kubeflow_job(owner, pod, workload);
  size_in_leader_worker_set(owner, pod, workload);
}

}  // namespace slicepack::workload
