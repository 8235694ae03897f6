#pragma once

#include <vector>

#include "engine/handoff/permits.h"
#include "engine/handoff/sleepers.h"

namespace slicepack::engine {

// kube-scheduler has one queue, and behind a long one a new pod can wait for minutes. A single pod
// that it has not got round to within a second is bound directly, if it can be.
class Overtaker {
 public:
  Overtaker(const HandoffModules& modules, const Permits& permits, Sleepers& sleepers)
      : modules_(modules), permits_(permits), sleepers_(sleepers) {}

  void review(const PodRecord& record);
  // kube-scheduler has got round to the pod, so its wait begins anew, if at all.
  void restart(PodId pod);
  void forget(PodId pod) { waiting_since_.erase(pod); }
  // The API server has refused its binding, so it must not be tried again at once.
  void note_refusal(PodId pod);

  [[nodiscard]] bool has_overdue() const { return !overdue_.empty(); }
  // Binds them, by priority and then age. Those that find no room sleep until there is some.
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
