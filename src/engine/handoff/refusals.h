#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/handoff/bind_calls.h"
#include "engine/handoff/nominator.h"
#include "engine/handoff/pace.h"
#include "engine/handoff/permits.h"
#include "engine/handoff/vetter.h"

namespace slicepack::engine {

// kube-scheduler never says that it refuses a member's planned host. This class reads the signs: a
// filter call without that host, a nomination taken away, a PodScheduled condition.
// kube-scheduler's cache may only be behind, so the first few signs just renew the nomination.
class Refusals {
 public:
  Refusals(const HandoffModules& modules, const Pace& pace, const BindCalls& calls,
           Permits& permits, Nominator& nominator, Vetter& vetter)
      : modules_(modules),
        pace_(pace),
        calls_(calls),
        permits_(permits),
        nominator_(nominator),
        vetter_(vetter) {}

  // Takes note of a new version of a member.
  void observe(const PodUpdate& update);
  // A filter call that should have offered the member's planned host has not.
  void observe_omission(const PodRecord& record, std::span<const std::string> offered);
  // A filter call has offered the member's planned host.
  void observe_acceptance(PodId pod);

  // Renews the nomination or gives up the host, when its time comes.
  void review(const PodRecord& record);
  void forget(PodId pod) { pods_.erase(pod); }

  [[nodiscard]] bool has_failed(PodId pod) const { return pods_.get(pod).count > 0; }
  // Whether a next step is already set for the pod.
  [[nodiscard]] bool is_watching(PodId pod) const { return pods_.get(pod).next.has_value(); }
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  // kube-scheduler's failed tries of a member on its present planned host.
  struct FailedTries {
    int count = 0;
    std::optional<Time> next;  // When to renew the nomination, or to count a silence.
    bool renewed = false;
    bool asleep = false;          // kube-scheduler's own filters left no node, so it will not call.
    std::vector<HostId> offered;  // The hosts offered in place of the planned one.
  };

  void count_failed_try(const PodRecord& record, bool asleep);
  [[nodiscard]] bool may_sleep_for_ever(const PodRecord& record, const Gang& gang) const;
  void give_up_host(const PodRecord& record, const Gang& gang);
  void learn_from_offer(const PodRecord& record, const Gang& gang, std::vector<HostId> offered);

  const HandoffModules& modules_;
  const Pace& pace_;
  const BindCalls& calls_;
  Permits& permits_;
  Nominator& nominator_;
  Vetter& vetter_;
  Table<PodId, FailedTries> pods_;
};

}  // namespace slicepack::engine
