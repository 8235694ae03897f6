#include "engine/status/usage_survey.h"

#include <map>
#include <ranges>
#include <utility>

#include "engine/gangs/requests.h"
#include "engine/ledger/chip_counts.h"
#include "engine/status/walk.h"

namespace slicepack::engine {
namespace {

// The name that the team's settings use for these chips, if the settings name them.
const std::string& accelerator_name(const Team* team, const ChipCount& count) {
  const auto names = [team](const std::string& name) {
    return team != nullptr && (team->guaranteed.contains(name) || team->limit.contains(name));
  };
  if (names(count.name())) return count.name();
  return names(count.resource) || count.resource != kTpu ? count.resource : count.name();
}

}  // namespace

Reading survey_usage(const StatusModules& modules, std::vector<ChipUsage>& result) {
  std::map<std::tuple<std::string, std::string, std::string>, ChipUsage> rows;
  const auto add = [&](const std::string& ns, const ChipCounts& counts, int64_t ChipUsage::* column,
                       std::optional<Entitlement> entitlement, int64_t queued = 0) {
    const Team* team = counts.empty() ? nullptr : find_team(modules.context.config.teams, ns);
    for (const ChipCount& count : counts.all()) {
      const ChipUsage empty{team != nullptr ? team->name : "", ns, accelerator_name(team, count)};
      ChipUsage& row = rows.try_emplace({empty.team, ns, empty.accelerator}, empty).first->second;
      row.resource = count.resource;
      row.*column += count.chips;
      row.queued += std::exchange(queued, 0);
      if (entitlement == Entitlement::kBorrowed) row.borrowed += count.chips;
      if (entitlement == Entitlement::kBooked) row.booked += count.chips;
    }
  };
  const Quota& quota = modules.schedule.quota();
  for (const GangGroup& group : walk(modules.gangs.groups())) {
    const GroupChips chips = count_chips(modules.cache, modules.ledger, group);
    std::optional<Entitlement> entitlement;
    if (quota.is_counted(group.id)) entitlement = quota.contender_of(group.id).tier.entitlement();
    add(group.ns, chips.used, &ChipUsage::used, entitlement);
    add(group.ns, chips.reserved, &ChipUsage::reserved, entitlement);
    add(group.ns, chips.wanted, &ChipUsage::waiting, std::nullopt,
        group.summary.started ? 0 : std::ssize(group.summary.active));
    co_yield {};
  }
  // Room that is held for a restart counts as reserved. Once the new pods exist, they count as
  // waiting instead.
  for (const auto& [id, restart] : modules.schedule.workloads().restarts.all()) {
    const Hold* hold = modules.ledger.holds.find(id);
    if (hold == nullptr || restart.replacement) continue;
    ChipCounts counts;
    counts.add_room(modules.cache, hold->room);
    const Contender holder = quota.contender_of(id);
    add(restart.name.substr(0, restart.name.find('/')), counts, &ChipUsage::reserved,
        holder.team != nullptr ? std::optional(holder.tier.entitlement()) : std::nullopt);
  }
  for (const PodRecord* record : walk(modules.cache.tracked())) {
    if (!record->ours || record->membership || !record->live() || record->pod.gated) {
      co_yield {};
      continue;
    }
    ChipCounts counts;
    if (record->bound()) {
      counts.add_room(modules.cache, modules.fleet().find(record->node()), record->pod.requests);
    } else if (record->need) {
      counts.add_wish(modules.cache, *record->need, record->pod.requests);
    }
    add(record->pod.ref.ns, counts, record->bound() ? &ChipUsage::used : &ChipUsage::waiting,
        std::nullopt, record->bound() ? 0 : 1);
    co_yield {};
  }
  result.assign_range(rows | std::views::values);
}

void describe_chips(const StatusModules& modules, const Gang& gang, GangStatus& status) {
  const Team* team = find_team(modules.context.config.teams, gang.ns);
  if (team != nullptr) status.team = team->name;
  const Quota& quota = modules.schedule.quota();
  if (quota.is_counted(gang.group->id) &&
      (gang.started() || modules.ledger.reservations.of(gang.id) != nullptr)) {
    status.standing = name_of(quota.contender_of(gang.group->id).tier.entitlement());
  }
  ChipCounts counts;
  for (const PodRecord* record : gang.members) {
    if (record->bound())
      counts.add_room(modules.cache, modules.fleet().find(record->node()), record->pod.requests);
  }
  if (!gang.summary.evicting) counts.add_wishes(modules.cache, gang);
  if (counts.empty()) return;
  const ChipCount& first = counts.all().front();
  status.accelerator = first.resource == kTpu ? first.name() : accelerator_name(team, first);
  for (const ChipCount& count : counts.all())
    status.chips += count.resource == first.resource ? count.chips : 0;
}

}  // namespace slicepack::engine
