#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/calls.h"
#include "engine/handoff/modules.h"

namespace slicepack::engine {

// Turns what kube-scheduler says of a pod into its Vetting, which is all that the other modules
// learn of kube-scheduler's own filters.
class Vetter {
 public:
  explicit Vetter(const HandoffModules& modules) : modules_(modules) {}

  // The pod's PodScheduled message is new.
  void observe_message(const PodRecord& record, const std::string& old_message);
  // A filter or preempt call has named the pod.
  void observe_call(const PodRecord& record);
  // A filter call for a member has offered these hosts; any refusal of them is over.
  void observe_offer(const PodRecord& record, std::span<const std::string> offered);
  // A preempt call for a member has shown where it would fit if some pods were gone.
  void observe_candidates(const PodRecord& record, std::span<const PreemptCandidate> candidates);

  void refuse(const PodRecord& record, const std::vector<HostId>& hosts);
  // Forgets the pod's refusals once they expire, and returns whether it did.
  bool expire_refusals(const PodRecord& record);
  void forget(PodId pod) { refused_until_.erase(pod); }
  [[nodiscard]] size_t size() const { return refused_until_.size(); }

 private:
  void set(const PodRecord& record, bool passed, bool rejected);
  void set_refused(const PodRecord& record, std::vector<HostId> hosts);
  [[nodiscard]] bool needs_proof(const PodRecord& record) const;

  const HandoffModules& modules_;
  Table<PodId, Time> refused_until_;
};

}  // namespace slicepack::engine
