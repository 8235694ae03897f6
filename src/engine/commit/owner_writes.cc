#include "engine/commit/owner_writes.h"

#include <algorithm>

namespace slicepack::engine {
namespace {

// The object's pods that are being evicted, or none if some other pod of the object runs. A
// Kubeflow job's launcher or master without chips does not count, as it would only fail once its
// workers have gone.
Pods all_victims_in(const Cache& cache, const WorkloadObject& object) {
  Pods pods = cache.workloads.pods_of(object);
  const auto runs_on = [&object](const PodRecord* r) {
    return r->live() && r->bound() && !r->evicting &&
           (r->has_chips || !is_kubeflows(object.ref.kind));
  };
  if (std::ranges::any_of(pods, runs_on)) return {};
  std::erase_if(pods, [](const PodRecord* r) { return !r->live() || !r->evicting; });
  return pods;
}

bool is_on_lost_node(const Cache& cache, const PodRecord& record) {
  const Host* host = record.bound() ? cache.fleet().find(record.node()) : nullptr;
  return host != nullptr && host->is_lost();
}

}  // namespace

std::vector<Evict::ThroughOwner> owner_writes_for(const Config& config, const Cache& cache,
                                                  const Pods& victims) {
  std::vector<Evict::ThroughOwner> writes;
  std::map<const WorkloadObject*, bool> is_written;
  // Returns whether a write to this object deletes its pods.
  const auto add = [&](const WorkloadObject& object, const auto& write_for) {
    const auto [known, added] = is_written.try_emplace(&object);
    const Pods pods = added ? all_victims_in(cache, object) : Pods();
    if (pods.empty()) return known->second;
    writes.push_back({write_for(pods)});
    for (const PodRecord* record : pods) writes.back().pods.push_back(record->pod.ref);
    return known->second = true;
  };
  for (const PodRecord* victim : config.suspend_victims ? victims : Pods()) {
    const WorkloadObject* owner = cache.workloads.owner_of(*victim);
    const WorkloadObject* job = cache.workloads.controller_of(*victim);
    if (!victim->live() || owner == nullptr) continue;
    const auto suspend = [&](const Pods& /*pods*/) {
      return Suspend{owner->ref, owner->generation, config.signature()};
    };
    if (is_kubeflows(owner->ref.kind) && job == owner && victim->has_chips) add(*owner, suspend);
    // Anyone can give a pod a JobSet's labels.
    if (job == nullptr || !job->job ||
        (owner != job &&
         (owner->ref.kind != WorkloadKind::kJobSet || job->controller != owner->ref)))
      continue;
    if (add(*owner, suspend) || owner == job) continue;
    add(*job, [&](const Pods& pods) {
      const auto may_never_end = [&](const PodRecord* pod) { return is_on_lost_node(cache, *pod); };
      return DeleteJob{job->ref, /*waits_for_pods=*/std::ranges::none_of(pods, may_never_end)};
    });
  }
  return writes;
}

}  // namespace slicepack::engine
