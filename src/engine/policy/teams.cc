#include "engine/policy/teams.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/policy/drafts.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

int64_t chips_in(const Chips& chips, const std::string& name) {
  const auto found = chips.find(name);
  return found != chips.end() ? found->second : 0;
}

// Every chip must be of a kind that the guarantee names, and every count that it names must hold.
bool fits_guarantee(const Team& team, const Chips& taken, const ChipCounts& chips) {
  const auto is_named = [&team](const std::string& name) { return team.guaranteed.contains(name); };
  const auto is_covered = [&](const ChipCount& count) {
    return is_named(count.resource) ||
           (!count.accelerators.empty() && std::ranges::all_of(count.accelerators, is_named));
  };
  if (!std::ranges::all_of(chips.all(), is_covered)) return false;
  return std::ranges::all_of(team.guaranteed, [&](const auto& entry) {
    const int64_t wanted = chips.of(entry.first);
    return wanted == 0 || chips_in(taken, entry.first) + wanted <= entry.second;
  });
}

std::optional<why::TeamLimit> breach_of_limit(const Team& team, const Chips& used,
                                              const ChipCounts& chips, Teams::Where where) {
  Chips wanted;
  chips.tally(wanted);
  const auto breach = [&](const std::string& name) -> std::optional<why::TeamLimit> {
    const auto limit = team.limit.find(name);
    if (limit == team.limit.end() || chips_in(used, name) + wanted[name] <= limit->second)
      return std::nullopt;
    return why::TeamLimit{team.name, name, limit->second, chips_in(used, name), wanted[name]};
  };
  const auto is_breached = [&](const std::string& name) { return breach(name).has_value(); };
  for (const ChipCount& count : chips.all()) {
    if (auto found = breach(count.resource)) return found;
    const auto first = std::ranges::find_if(count.accelerators, is_breached);
    if (first != count.accelerators.end() &&
        (where == Teams::Where::kAnywhere ||
         std::ranges::all_of(count.accelerators, is_breached))) {
      return breach(*first);
    }
  }
  return std::nullopt;
}

int64_t chips_in_fleet(const Fleet& fleet, const std::string& name) {
  if (name.contains('/')) return fleet.allocatable().get(name);
  int64_t chips = 0;
  for (const auto& [key, resource] :
       {std::pair(keys::kTpuAccelerator, kTpu), std::pair(keys::kGpuAccelerator, kGpu)}) {
    for (const HostId id : fleet.index().with(key, name))
      chips += fleet.find(id)->node.allocatable.get(resource);
  }
  return chips;
}

}  // namespace

void Teams::touch(GroupId group) {
  if (!rooms_.config().teams.empty()) touched_.insert(group);
}

void Teams::forget(GroupId group) {
  touched_.erase(group);
  standings_.groups_.erase(group);
  if (const Team* team = groups_.get(group).team) {
    accounts_[team].groups.erase(group);
    stale_.insert(team);
  }
  groups_.erase(group);
}

void Teams::note_victim(const GangGroup& taker, const GangGroup& victim) {
  if (!may_reclaim(standings_.as_taker(taker), standings_.as_holder(victim))) return;
  standings_.groups_[taker.id].has_reclaimed = true;
  touch(taker.id);
  holds_.follow(taker);
}

bool Teams::is_stale() const {
  return !touched_.empty() || !stale_.empty() || (fleet_changed_ && rooms_.context.active()) ||
         (!accounts_.empty() && holds_edition_ != holds_.edition());
}

int64_t Teams::cost_of_recount(const GangGroup& group) const {
  constexpr int64_t kStepsPerGroup = 10;
  const Team* team = groups_.get(group.id).team;
  return team != nullptr ? kStepsPerGroup * std::ssize(accounts_.at(team).groups) : 0;
}

bool Teams::recount() {
  if (fleet_changed_ && rooms_.context.active()) compare_with_fleet();
  for (const GroupId id : std::exchange(touched_, {})) {
    const GangGroup* group = rooms_.gangs.find(id);
    if (group == nullptr) continue;
    Counted& counted = groups_[id];
    if (counted.team == nullptr) counted.team = find_team(rooms_.config().teams, group->ns);
    const GroupChips chips = count_chips(rooms_.cache, rooms_.ledger.reservations, *group);
    counted.chips = chips.whole();
    counted.backed = chips.backed();
    accounts_[counted.team].groups.insert(id);
    stale_.insert(counted.team);
  }
  if (std::exchange(holds_edition_, holds_.edition()) != holds_edition_) {
    for (const auto& [team, account] : accounts_) stale_.insert(team);
  }
  bool changed = false;
  for (const Team* team : std::exchange(stale_, {})) changed |= recount(*team);
  return changed;
}

// The room of a workload counts once. With an heir, it counts where that will stand once it starts.
void Teams::add_kept_room(const Team& team, std::vector<Entry>& entries) const {
  for (const auto& [id, hold] : holds_.all()) {
    if (!outlives_group(hold.kind) || hold.key.contender.team != &team) continue;
    Entry* heir = nullptr;
    for (Entry& entry : entries) {
      if (entry.group == nullptr || !belongs_to(hold, *entry.group)) continue;
      const auto rank = [](const Entry& each) {
        return std::pair(!each.holds.empty(), !each.has_room);
      };
      if (heir == nullptr || rank(entry) < rank(*heir)) heir = &entry;
    }
    ChipCounts chips;
    for (const auto& [host, amount] : rooms_.ledger.loads.held_for_members(id)) {
      chips.add_room(rooms_.cache, rooms_.fleet().find(host), amount);
    }
    if (heir == nullptr) {
      heir = &entries.emplace_back(Entry{
          .priority = hold.key.contender.priority, .start = hold.key.created, .chips = chips});
    }
    heir->holds.push_back(id);
    if (!std::exchange(heir->has_room, true)) heir->own = std::move(chips);
  }
}

std::vector<Teams::Entry> Teams::entries_of(const Team& team, const Account& account) {
  std::vector<Entry> entries;
  entries.reserve(account.groups.size());
  for (const GroupId id : account.groups) {
    const GangGroup& group = *rooms_.gangs.find(id);
    const Hold* hold = holds_.of(id);
    const bool has_cleared = hold != nullptr && hold->kind == HoldKind::kPreemption;
    const Counted& counted = groups_.get(id);
    Entry& entry =
        entries.emplace_back(Entry{.priority = group.summary.top_priority,
                                   .start = group.summary.started_at,
                                   .group = &group,
                                   .has_room = has_cleared || group.summary.started ||
                                               !rooms_.ledger.reservations.of(id).empty(),
                                   .chips = counted.chips,
                                   .awaits_room = has_cleared && !group.summary.started});
    if (entry.has_room) entry.own = has_cleared ? counted.chips : counted.backed;
  }
  add_kept_room(team, entries);
  // Ids depend on the order in which pods were seen, so names decide between equal starts.
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    const GangGroup* group = entry.group;
    return std::tuple(-int64_t{entry.priority}, entry.start, !entry.has_room,
                      group != nullptr ? group->summary.created : Time(),
                      group != nullptr ? std::string_view(group->key) : "");
  });
  return entries;
}

bool Teams::recount(const Team& team) {
  Account& account = accounts_[&team];
  const std::vector<Entry> entries = entries_of(team, account);
  std::vector<Standing> standings;
  standings.reserve(entries.size());
  Chips guaranteed;
  Chips used;
  account.borrowed.clear();
  // What is guaranteed ahead of the first that has reclaimed room and has yet to start in it.
  std::optional<std::pair<int32_t, Chips>> before_reclaimer;
  for (const Entry& entry : entries) {
    const bool fits = fits_guarantee(team, guaranteed, entry.chips);
    Standing& standing =
        standings.emplace_back(&team, fits ? Share::kGuaranteed : Share::kBorrowed);
    if (entry.chips.empty()) standing.share = Share::kNone;
    if (before_reclaimer && before_reclaimer->first != entry.priority) before_reclaimer.reset();
    standing.has_reclaimed = entry.group != nullptr && standings_.of(entry.group->id).has_reclaimed;
    standing.yields = !fits && !entry.has_room && before_reclaimer &&
                      fits_guarantee(team, before_reclaimer->second, entry.chips);
    if (!entry.has_room) continue;
    if (fits && standing.has_reclaimed && !entry.group->summary.started && !before_reclaimer) {
      before_reclaimer.emplace(entry.priority, guaranteed);
    }
    entry.own.tally(used);
    if (fits || !entry.awaits_room) entry.own.tally(fits ? guaranteed : account.borrowed);
  }
  const bool counts_changed = std::exchange(account.used, used) != used;

  bool changed = false;
  for (const auto [entry, standing] : std::views::zip(entries, standings)) {
    const Share before = entry.group != nullptr
                             ? standings_.of(entry.group->id).share
                             : holds_.all().at(entry.holds.front()).key.contender.share;
    if (entry.has_room && before == Share::kGuaranteed && standing.share == Share::kBorrowed)
      queue_.note_new_victim();
    for (const HoldId hold : entry.holds) holds_.set_share(hold, standing.share);
    if (entry.group == nullptr) continue;
    groups_[entry.group->id].own = entry.own;
    if (!entry.chips.empty()) {
      constexpr double kPrecision = 1000;
      const auto borrowed =
          static_cast<double>(chips_in(account.borrowed, entry.chips.all().front().name()));
      standing.borrowed = std::llround(kPrecision * borrowed / team.weight);
    }
    changed |= publish(*entry.group, standing, counts_changed);
  }
  return changed;
}

bool Teams::publish(const GangGroup& group, Standing standing, bool counts_changed) {
  const Standing before = std::exchange(standings_.groups_[group.id], standing);
  const bool changed = before != standing;
  if (!queue_.of(group.id).key) return false;
  if (changed) {
    queue_.enqueue(group);
    holds_.follow(group);
  }
  const bool limit_moved = counts_changed && !standing.team->limit.empty();
  if (limit_moved || before.yields != standing.yields) queue_.replan(group.id);
  return changed || limit_moved;
}

void Teams::compare_with_fleet() {
  fleet_changed_ = false;
  Chips promised;
  for (const Team& team : rooms_.config().teams) {
    for (const auto& [name, chips] : team.guaranteed) promised[name] += chips;
  }
  for (const auto& [name, chips] : promised) {
    const int64_t present = chips_in_fleet(rooms_.fleet(), name);
    const int64_t excess = std::max<int64_t>(chips - present, 0);
    if (std::exchange(overcommitted_[name], excess) == 0 && excess > 0)
      rooms_.context.emit(Overcommitted{name, chips, present});
  }
}

Chips Teams::used_by_others(const GangGroup& waiter) const {
  const Counted& counted = groups_.get(waiter.id);
  Chips used = accounts_.at(counted.team).used;
  counted.own.tally(used, -1);
  return used;
}

std::optional<why::TeamLimit> Teams::over_limit(const GangGroup& waiter, Where where) const {
  const Counted& counted = groups_.get(waiter.id);
  if (counted.team == nullptr || counted.team->limit.empty()) return std::nullopt;
  return breach_of_limit(*counted.team, used_by_others(waiter), counted.chips, where);
}

std::optional<why::TeamLimit> Teams::over_limit(const GangGroup& waiter, const Request& request,
                                                const Placement& placement,
                                                std::span<const OwnerId> gone) const {
  const Team* team = groups_.get(waiter.id).team;
  if (team == nullptr || team->limit.empty()) return std::nullopt;
  ChipCounts chips;
  for (size_t g = 0; g < request.gangs.size(); ++g) {
    for (size_t m = 0; m < request.gangs[g].members.size(); ++m) {
      chips.add_room(rooms_.cache, placement.gangs[g].hosts[m],
                     request.gangs[g].members[m].need->requests);
    }
  }
  Chips used = used_by_others(waiter);
  for (const OwnerId owner : gone) {
    const auto id = owner.as<GroupId>();
    if (id && groups_.get(*id).team == team) groups_.get(*id).own.tally(used, -1);
  }
  return breach_of_limit(*team, used, chips, Where::kAnywhere);
}

std::optional<Request> Teams::within_limit(const GangGroup& group, const Request& request) const {
  const Counted& counted = groups_.get(group.id);
  if (counted.team == nullptr || counted.team->limit.empty() || !wants_only_slices(request))
    return std::nullopt;
  const Chips used = used_by_others(group);
  std::optional<Request> narrower;
  for (const auto& [name, limit] : counted.team->limit) {
    if (name.contains('/') || chips_in(used, name) + counted.chips.of(std::string(kTpu)) <= limit)
      continue;
    if (!narrower) narrower = request;
    for (GangRequest& gang : narrower->gangs) gang.slice->barred_accelerators.push_back(name);
  }
  return narrower;
}

std::optional<why::TeamShare> Teams::share_of(const GangGroup& waiter) const {
  const Counted& counted = groups_.get(waiter.id);
  if (counted.team == nullptr || counted.chips.empty()) return std::nullopt;
  const ChipCount& count = counted.chips.all().front();
  const Chips& guaranteed = counted.team->guaranteed;
  const std::string& name =
      !guaranteed.contains(count.name()) && guaranteed.contains(count.resource) ? count.resource
                                                                                : count.name();
  return why::TeamShare{counted.team->name,
                        name,
                        chips_in(guaranteed, name),
                        chips_in(used_by_others(waiter), name),
                        count.chips,
                        standings_.of(waiter.id).share == Share::kGuaranteed};
}

}  // namespace slicepack::engine
