#include "engine/policy/blockers.h"

#include <algorithm>

#include "engine/policy/drafts.h"
#include "engine/policy/precedence.h"
#include "placement/victims.h"

namespace slicepack::engine {

namespace {

using why::PodInTheWay;

PodInTheWay in_the_way(PodInTheWay::Kind kind, const PodRecord& record) {
  return {kind, record.pod.ref.ns + "/" + record.pod.ref.name, record.node()};
}

}  // namespace

PodInTheWay stuck_in_the_way(const PodRecord& record) {
  return in_the_way(record.live() ? PodInTheWay::kUndeletable : PodInTheWay::kStuck, record);
}

std::optional<PodInTheWay> Blockers::find(const Shortfall& shortfall, const Reason& reason) const {
  for (const auto& [id, record] : rooms_.cache.stuck()) {
    if (is_on_wanted_host(shortfall.request, *record)) return stuck_in_the_way(*record);
  }
  if (std::holds_alternative<why::Draining>(reason)) return std::nullopt;
  for (const auto& [id, denial] : rooms_.commit.dry_runs.denied()) {
    const PodRecord& record = *rooms_.cache.find(id);
    if (!may_displace(weakest(shortfall.group), contender(record)) ||
        (record.bound() && !is_on_wanted_host(shortfall.request, record))) {
      continue;
    }
    PodInTheWay found = in_the_way(PodInTheWay::kUndeletable, record);
    found.message = denial.error;
    return found;
  }
  auto found = may_be_other_schedulers(shortfall.group, reason) ? of_other_scheduler(shortfall)
                                                                : std::nullopt;
  return found ? found : incomplete_.in_the_way(shortfall.group, shortfall.request);
}

bool Blockers::is_on_wanted_host(const Request& request, const PodRecord& record) const {
  const Host* host = rooms_.fleet().find(record.node());
  return host != nullptr && host->present && host->node.ready && concerns(request, *host);
}

// The search is dear, and nearly every node has some pod of another scheduler.
bool Blockers::may_be_other_schedulers(const GangGroup& group, const Reason& reason) const {
  if (const auto* slices = std::get_if<why::SliceShortage>(&reason)) {
    if (slices->unfit > 0 || rooms_.cache.others_use_tpus()) return true;
  }
  return std::holds_alternative<why::HomeDamaged>(reason) ||
         (std::holds_alternative<why::NodeShortage>(reason) &&
          may_displace(weakest(group), {rooms_.cache.lowest_of_others()}));
}

std::optional<PodInTheWay> Blockers::of_other_scheduler(const Shortfall& shortfall) const {
  const GangGroup& group = shortfall.group;
  const auto pod_of = [this](OwnerId owner) -> const PodRecord* {
    const auto id = owner.as<PodId>();
    const PodRecord* record = id ? rooms_.cache.find(*id) : nullptr;
    return record != nullptr && !record->ours ? record : nullptr;
  };
  const auto clearing =
      find_clearing(rooms_.fleet(), shortfall.request, shortfall.passed,
                    [&](OwnerId owner) -> std::optional<Cost> {
                      const PodRecord* record = pod_of(owner);
                      if (record == nullptr) return std::nullopt;
                      return Cost{.worst = {Loss::kPod, record->pod.priority}, .pods = 1};
                    });
  if (!clearing || clearing->victims.empty()) return std::nullopt;
  const Config& config = rooms_.config();
  const bool option_would_do =
      config.preemption && !config.preempt_others && group.summary.may_preempt &&
      std::ranges::all_of(clearing->victims, [&](OwnerId victim) {
        const PodRecord& record = *pod_of(victim);
        return record.ordinary && may_displace(weakest(group), contender(record));
      });
  return in_the_way(option_would_do ? PodInTheWay::kOthersOfLowerPriority : PodInTheWay::kOthers,
                    *pod_of(std::ranges::min(clearing->victims)));
}

}  // namespace slicepack::engine
