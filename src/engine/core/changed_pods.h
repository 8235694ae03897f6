#pragma once

#include <algorithm>
#include <vector>

#include "engine/core/changed_hosts.h"
#include "placement/rules/reach.h"

namespace slicepack::engine {

// Pods that have come or gone, and that some rule can see from other nodes. Beyond a few, it is
// quicker to assume that any pod may have.
struct ChangedPods {
  std::vector<FootprintPtr> pods;
  bool all = false;

  void add(const FootprintPtr& pod) {
    if (all || (!pods.empty() && alike(pods.back().get(), pod.get()))) return;
    pods.push_back(pod);
    if (pods.size() > ChangedHosts::kFew) *this = {.all = true};
  }
  void add(const ChangedPods& other) {
    all |= other.all;
    for (const FootprintPtr& pod : other.pods) add(pod);
  }
  [[nodiscard]] bool empty() const { return !all && pods.empty(); }

  // Whether these pods may have changed what the waiter's affinity, spread or claims allow.
  // `waiter` may be null.
  [[nodiscard]] bool bear_on(const Catalog& catalog, const Footprint* waiter) const {
    if (waiter == nullptr) return false;
    const Rules& own = waiter->rules();
    if (own.affinity.empty() && own.spread.empty() && own.claims.empty()) return false;
    return all || std::ranges::any_of(pods, [&](const FootprintPtr& pod) {
             return rules::bears_on(catalog, *pod, *waiter);
           });
  }
};

}  // namespace slicepack::engine
