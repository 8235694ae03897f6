#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/core/table.h"
#include "placement/host.h"

namespace slicepack::engine {

// Where each pending pod has been sent, and where a filter reply has allowed it. A bind call for
// any other host is refused.
class Permits {
 public:
  // A member's slot has moved to this host, or is gone. Earlier replies no longer hold.
  void plan(PodId pod, std::optional<HostId> host) { pods_[pod] = {.planned = host}; }
  // kube-scheduler has offered the member its planned host.
  void accept(PodId pod) { pods_[pod].accepted = true; }
  // For a pod without a gang.
  void allow(PodId pod, std::vector<HostId> hosts) { pods_[pod].allowed = std::move(hosts); }
  void revoke(PodId pod) { plan(pod, planned(pod)); }
  void forget(PodId pod) { pods_.erase(pod); }

  [[nodiscard]] std::optional<HostId> planned(PodId pod) const { return pods_.get(pod).planned; }
  [[nodiscard]] bool is_accepted(PodId pod) const { return pods_.get(pod).accepted; }
  [[nodiscard]] bool allows(PodId pod, HostId host) const {
    const Permit& permit = pods_.get(pod);
    return (permit.accepted && permit.planned == host) ||
           std::ranges::contains(permit.allowed, host);
  }
  [[nodiscard]] bool allows_any(PodId pod) const { return !pods_.get(pod).allowed.empty(); }
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  struct Permit {
    std::optional<HostId> planned;
    bool accepted = false;
    std::vector<HostId> allowed;
  };

  Table<PodId, Permit> pods_;
};

}  // namespace slicepack::engine
