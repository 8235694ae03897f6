#include "chaos/unrest.h"
#include "chaos/shares.h"

#include <algorithm>

namespace slicepack::chaos {

bool share_nodes(const Workload& a, const Workload& b) {
  return a.hardware == b.hardware || a.tolerant || b.tolerant;
}

Unrest Unrest::of(const World& world) {
  const Picture truth = Picture::of_truth(world);
  const Config& config = world.scenario.config;
  Unrest unrest;
  std::vector<const Workload*> lacking;
  for (const auto& [id, placed] : truth.pods) {
    const Workload& w = placed.workload();
    if (placed.waits() && placed.pod->last() && w.refused_racks != 0) {
      unrest.refused.push_back(&w);
      const auto is_prey = [&](const Placed& other) {
        return may_displace(truth, w, other.workload()) && share_nodes(w, other.workload());
      };
      if (config.preemption && w.may_preempt && truth.count(is_prey) > 0) {
        unrest.evicting.push_back(&w);
      }
    }
    if (!w.is_gang()) continue;
    if (placed.waits() && (config.starvation_timeout < 1h || !is_surely_borrowed(truth, w)) &&
        !truth.has_started(placed)) {
      unrest.starving.push_back(&w);
    }
    if (placed.runs() && (w.is_set || !w.owns_slices()) && truth.lacks(placed) > 0) {
      lacking.push_back(&w);
    }
  }
  for (const Workload* w : lacking) {
    const auto is_rival = [w](const Workload* other) {
      return other != w && share_nodes(*w, *other);
    };
    if (std::ranges::any_of(lacking, is_rival)) unrest.competing.push_back(w);
  }
  return unrest;
}

bool reaches(const std::vector<const Workload*>& causes, const Workload& workload) {
  return std::ranges::any_of(causes,
                             [&](const Workload* cause) { return share_nodes(*cause, workload); });
}

}  // namespace slicepack::chaos
