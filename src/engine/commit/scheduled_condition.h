#pragma once

#include <map>

#include "engine/cache/cache.h"

namespace slicepack::engine {

// kube-scheduler may be trying a pod as we bind it, and then reports its failure on a pod that has
// a node. Autoscalers and people would take that pod for unschedulable, so this class corrects the
// pod's PodScheduled condition.
class ScheduledCondition {
 public:
  ScheduledCondition(Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  // For each new version of a pod, and when its alarm rings.
  void review(const PodRecord& record);
  // A new leader takes over the repairs.
  void review_all();
  void forget(PodId pod) { repairs_.erase(pod); }

  void check_invariants() const;

 private:
  // A write has worked once the watch shows its result. Until then it is repeated, with back-off.
  struct Repair {
    int writes = 0;
    Time next;
  };

  Context& context_;
  const Cache& cache_;
  std::map<PodId, Repair> repairs_;
};

}  // namespace slicepack::engine
