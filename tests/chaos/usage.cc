#include "chaos/usage.h"

#include <algorithm>
#include <vector>

#include "chaos/objects.h"
#include "chaos/promises.h"
#include "engine/accounts.h"

namespace slicepack::chaos {

UsageReading UsageReading::of(const World& world, const Replica& leader) {
  UsageReading reading{world.time.now()};
  for (const state::UsageDay& day : engine::days_until(leader.engine().accounts(), reading.at)) {
    for (const state::UsageRow& row : day.rows) {
      reading.by_namespace[row.ns] += row.total();
      reading.evictions += row.evictions;
    }
  }
  return reading;
}

void audit_usage(const World& world, const Replica& leader, const UsageReading& before) {
  UsageReading after = UsageReading::of(world, leader);
  // A gang pays for its own pods at least, and at most for all that it keeps from others.
  std::map<std::string, std::pair<int64_t, int64_t>> bounds;
  const Picture truth = Picture::of_truth(world);
  std::vector<const Placed*> units;
  for (const auto& [id, placed] : truth.pods) {
    const Workload& w = placed.workload();
    if (!placed.runs() || w.kind == Kind::kRival) continue;
    auto& [least, most] = bounds[namespace_of(w)];
    least += placed.part().request.chips + placed.part().request.gpus;
    if (std::ranges::any_of(units, [&](const Placed* unit) { return unit->in_unit_of(placed); }))
      continue;
    units.push_back(&placed);
    most += charge_of(w);
  }
  for (const auto& [ns, time] : before.by_namespace) after.by_namespace[ns] -= time;
  for (const auto& [ns, range] : bounds) after.by_namespace.try_emplace(ns);
  const Duration span = after.at - before.at;
  for (const auto& [ns, time] : after.by_namespace) {
    const auto [least, most] = bounds[ns];
    require(time >= least * span && time <= std::max(least, most) * span, "usage",
            "namespace {} is charged for {} chips, and has {} to {}", ns, time / span, least, most);
  }
  require(after.evictions == before.evictions, "usage", "an eviction is counted at rest");
}

bool has_surely_used_less(const World& world, const Workload& one, const Workload& other) {
  const Config& config = world.scenario.config;
  if (!world.stored || config.half_life == Duration(0) || one.chips() == 0 || other.chips() == 0 ||
      (one.request.gpus > 0) != (other.request.gpus > 0))
    return false;
  const auto recent_use_of = [&](const Workload& w, Duration unstored) {
    const auto is_its = [&](const auto& use) {
      return use.resource == (w.request.gpus > 0 ? kGpu : kTpu) &&
             (one.team == other.team ? use.ns == namespace_of(w)
                                     : config.team_of(use.ns) == config.teams[w.team].name);
    };
    Duration time = unstored;
    for (const state::RecentUse& use : world.stored->usage.recent)
      time += is_its(use) ? use.time : Duration(0);
    return time / config.teams[w.team].weight;
  };
  const Duration unstored = 8 * std::ssize(world.scenario.sites) * 2 * state::kUsageInterval;
  return recent_use_of(one, unstored) < recent_use_of(other, {});
}

}  // namespace slicepack::chaos
