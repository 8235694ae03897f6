#include "chaos/audit.h"

#include <algorithm>

namespace slicepack::chaos {

void audit_binding(const World& world, const PodPtr& pod) {
  const Picture truth = Picture::of_truth(world);
  truth.check_neighbours(truth.pods.at(pod->id));
  const Amount left = truth.room([&](const Placed& other) {
    return other.pod != pod && other.workload().kind != Kind::kRival;
  })[pod->site];
  require(left.times(pod->part().request) > 0, "G3", "{} overfills its node", pod->name());
}

void audit_emptiness(const Replica& replica) {
  const Engine& engine = replica.engine();
  require(engine.gangs().empty() && engine.pending_singles().empty(), "leak",
          "pods are remembered");
  for (const auto& [key, chips] : engine.totals().chips) {
    require(key.second == ChipState::kFree || key.second == ChipState::kStranded, "leak",
            "{} chips are {}", chips, name_of(key.second));
  }
  for (const SliceStatus& slice : engine.slices()) {
    require(slice.gangs.empty() &&
                (slice.state == SliceState::kFree || slice.state == SliceState::kBroken),
            "leak", "slice {} is {}", slice.name, name_of(slice.state));
  }
  require(replica.kept_room().empty(), "leak", "room is still kept");
  require(engine.bindings_in_progress() == 0 && engine.nominations_in_progress() == 0, "leak",
          "a write is still in progress");
  require(replica.witness().open_calls() == 0, "leak", "a bind call was never answered");
}

}  // namespace slicepack::chaos
