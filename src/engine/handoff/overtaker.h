#pragma once

#include <vector>

#include "engine/handoff/permits.h"
#include "engine/handoff/sleepers.h"

namespace slicepack::engine {

// kube-scheduler has one queue, and when that is long a new pod can wait for minutes. A single pod
// that kube-scheduler has not tried within a second is bound directly, if it can be.
class Overtaker {
 public:
  Overtaker(const HandoffModules& modules, const Permits& permits, Sleepers& sleepers)
      : modules_(modules), permits_(permits), sleepers_(sleepers) {}

  void review(const PodRecord& record);
  // kube-scheduler has tried the pod, so any wait that is being timed begins anew.
  void restart(PodId pod);
  void forget(PodId pod) { waiting_since_.erase(pod); }
  // The API server has refused the pod's binding, which must not be tried again at once.
  void note_refusal(PodId pod);

  [[nodiscard]] bool has_overdue() const { return !overdue_.empty(); }
  // Binds the overdue pods, by priority and then age. Pods that find no room join the Sleepers.
  void bind_overdue();
  [[nodiscard]] size_t size() const { return waiting_since_.size(); }

 private:
  [[nodiscard]] bool may_overtake(const PodRecord& record) const;

  const HandoffModules& modules_;
  const Permits& permits_;
  Sleepers& sleepers_;
  Table<PodId, Time> waiting_since_;
  std::vector<PodId> overdue_;
};

}  // namespace slicepack::engine
