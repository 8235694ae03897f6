#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/request.h"
#include "placement/rules/peers.h"
#include "placement/view.h"

namespace slicepack::shortage {

// Consecutive hosts that treat a pod alike, whatever the pod requests.
struct HostRun {
  const Host* first = nullptr;
  int hosts = 1;
  Resources free;         // On each host.
  std::string barrier;    // As barrier().
  std::string objection;  // As objection_to(). Empty if there is a barrier.
};

// Explaining why a single pod waits takes a check of its rules on every host. While the fleet stays
// the same, this cache shares that work among successive pods that differ only in their requests,
// or in labels that no rule reads.
class HostRunCache {
 public:
  // The hosts that the pod's selector matches, valid until the next call. Null if the pod or view
  // cannot share runs, and for the first pod of its kind, as no second one may follow. `peers` has
  // the pod as its only member.
  const std::vector<HostRun>* runs_for(const View& view, const Want& want, size_t option,
                                       rules::Peers& peers);

  // Whether the runs that are at hand prove that no host takes the pod. `pod` may be null.
  [[nodiscard]] bool rules_out(const View& view, const Need& need, const Footprint* pod,
                               size_t option) const;

 private:
  // All that the runs depend on.
  struct Kind {
    std::array<uint64_t, 3> editions{};
    Demand demand;  // Without requests, except for TPUs.
    size_t option = 0;
    std::optional<std::weak_ptr<const Footprint>> pod;  // Absent for an inert pod.
  };

  [[nodiscard]] bool is_for(const View& view, const Need& need, const Footprint* pod,
                            size_t option) const;

  std::optional<Kind> kind_;
  std::optional<std::vector<HostRun>> runs_;
};

}  // namespace slicepack::shortage
