#include "chaos/refusal_log.h"

#include <algorithm>

#include "engine/effects.h"

namespace slicepack::chaos {
namespace {

constexpr Duration kRefusalMemory = 60s;

bool failed_own_filters(const SimPod& pod) {
  const std::string& message = pod.object.unschedulable_message;
  return !message.empty() && !message.contains(kMessagePrefix);
}

}  // namespace

void RefusalLog::show(const PodPtr& before, const SimPod& pod) {
  const auto plan = plans_.find(pod.id);
  if (plan == plans_.end()) return;
  auto& [site, opposed] = plan->second;
  opposed |=
      failed_own_filters(pod) || (before && before->nominated == site && pod.nominated != site);
}

void RefusalLog::offered(const SimPod& pod, const std::vector<int>& sites) {
  const auto plan = plans_.find(pod.id);
  if (plan != plans_.end())
    plan->second.opposed |= !std::ranges::contains(sites, plan->second.site);
}

void RefusalLog::planned(const Picture& shown, const std::vector<KeptRoom>& rooms) {
  std::map<int, Plan> plans;
  for (const KeptRoom& room : rooms) {
    for (const KeptRoom::Spot& spot : room.spots) {
      if (spot.uid.empty()) continue;
      const Placed* placed = shown.find(id_of(spot.uid));
      plans[id_of(spot.uid)] = {world_.site_named(spot.node),
                                placed != nullptr && failed_own_filters(*placed->pod)};
    }
  }
  for (const auto& [pod, old] : plans_) {
    if (!old.opposed) continue;
    if (const auto plan = plans.find(pod); plan != plans.end() && plan->second.site == old.site) {
      plan->second.opposed = true;
    } else {
      remembered_[pod] = world_.time.now() + kRefusalMemory;
    }
  }
  plans_ = std::move(plans);
}

bool RefusalLog::covers(const Picture& shown, const Placed& member) const {
  if (member.workload().hardware == Hardware::kCube && world_.time.now() <= rests_until_)
    return true;
  return std::ranges::any_of(remembered_, [&](const auto& entry) {
    const Placed* placed = shown.find(entry.first);
    return entry.second >= world_.time.now() && placed != nullptr && placed->waits() &&
           placed->pod->workload == member.pod->workload;
  });
}

}  // namespace slicepack::chaos
