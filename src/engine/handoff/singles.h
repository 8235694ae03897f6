#pragma once

#include <optional>
#include <span>

#include "engine/calls.h"
#include "engine/handoff/permits.h"
#include "engine/handoff/sleepers.h"
#include "engine/handoff/vetter.h"

namespace slicepack::engine {

// Pods that are in no gang. kube-scheduler picks their node among those that we allow. When its
// sample of the cluster hides the nodes that a pod should have, we steer the pod to one of them,
// or bind it there directly.
class Singles {
 public:
  Singles(const HandoffModules& modules, Permits& permits, Nominator& nominator, Vetter& vetter,
          Sleepers& sleepers)
      : modules_(modules),
        permits_(permits),
        nominator_(nominator),
        vetter_(vetter),
        sleepers_(sleepers) {}

  // `asked` is kube-scheduler's copy of the pod.
  FilterResult filter(const Pod& asked, const PodRecord& record,
                      std::span<const std::string> offered);
  // Why the pod no longer fits the host, if so. Room may have been reserved between the filter call
  // and the bind call.
  [[nodiscard]] std::optional<Reason> recheck(const PodRecord& record, const Host& host) const;

  // Ends a steer that has led to nothing, when its time comes.
  void review(const PodRecord& record);
  // The pod has changed, so an earlier answer no longer holds.
  void reconsider(const PodRecord& record);
  void note_refusals_expired(const PodRecord& record);
  // Releases whatever room or wake-up is kept for the pod.
  void let_go(const PodRecord& record);
  void forget(const PodRecord& record);
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  struct Steering {
    std::optional<HostId> host;
    Time since;
    int count = 0;
  };
  using Hosts = std::vector<const Host*>;

  std::optional<FilterResult> follow_steer(const Pod& asked, const PodRecord& record,
                                           const Hosts& hosts);
  FilterResult choose(const Pod& asked, const PodRecord& record, const Hosts& hosts,
                      bool nominated);
  FilterResult steer(const PodRecord& record, const Host& host, size_t offered);
  void end_steer(const PodRecord& record);

  const HandoffModules& modules_;
  Permits& permits_;
  Nominator& nominator_;
  Vetter& vetter_;
  Sleepers& sleepers_;
  Table<PodId, Steering> pods_;
  // Equal hosts are used round-robin, so that replicas do not pile up.
  HostId last_steered_ = UINT32_MAX;
};

}  // namespace slicepack::engine
