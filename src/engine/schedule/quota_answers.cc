// What Quota answers from its counts. quota.cc keeps the counts.
#include <algorithm>
#include <array>
#include <cmath>

#include "engine/schedule/quota.h"

namespace slicepack::engine {
namespace {

std::optional<why::TeamLimit> breach_of_limit(const Team& team, const Chips& used,
                                              const ChipCounts& chips) {
  for (const auto& [name, limit] : team.limit) {
    const int64_t wanted = chips.of(name);
    if (wanted > 0 && chips_in(used, name) + wanted > limit)
      return why::TeamLimit{team.name, name, limit, chips_in(used, name), wanted};
  }
  return std::nullopt;
}

// Whether the group has been charged for all that it can ask for. That is so if its gangs have one
// size and shape, their members the same chips, and none can have been taken for finished.
bool is_charged_in_full(const Cache& cache, const GangGroup& group) {
  const GangSummary& model = group.summary.active.front()->summary;
  const auto is_alike = [&](const PodRecord* member) {
    return std::ranges::all_of(cache.chip_resources(), [&](const std::string& name) {
      return member->pod.requests.get(name) == model.lead->pod.requests.get(name);
    });
  };
  return std::ranges::all_of(group.summary.active, [&](const Gang* gang) {
    const GangSpec& spec = gang->summary.spec;
    return spec.size == model.spec.size && spec.topologies == model.spec.topologies &&
           gang->succeeded.empty() && std::ranges::all_of(gang->members, is_alike);
  });
}

}  // namespace

const Quota::Account& Quota::account_of(const Team* team) const {
  static const Account none;
  const auto found = accounts_.find(team);
  return found == accounts_.end() ? none : found->second;
}

const Quota::Entry* Quota::entry_of(const Team* team, OwnerId id) const {
  const Account& account = account_of(team);
  const auto position = account.positions.find(id);
  return position == account.positions.end() ? nullptr : &account.entries[position->second];
}

// Pods without chips share their owner's guarantee, as a JobSet's guaranteed gangs would stop
// without its head. Anyone can name an owner, so this shields no pod that could keep others off
// accelerators which the owner does not use.
Contender Quota::without_chips(const Team* team, std::span<const PodRecord* const> pods,
                               int32_t priority) const {
  const auto& owners = account_of(team).guaranteed_owners;
  const auto found = owners.empty() || pods.empty()
                         ? owners.end()
                         : owners.find(owner_path_of(owner_of(pods.front()->pod)));
  const auto is_owners = [&](const Load& load) {
    const auto group = load.owner.as<GroupId>();
    return group && is_counted(*group) && groups_.get(*group).owner == found->first;
  };
  const auto stands_apart = [&](const PodRecord* record) {
    if (record->footprint && !record->footprint->rules().anti_affinity.empty()) return false;
    const Host* host = facts_.fleet().find(record->node());
    const auto is_offered = [host](const std::string& name) {
      return host->node.allocatable.get(name) > 0;
    };
    return host == nullptr || std::ranges::none_of(facts_.cache.chip_resources(), is_offered) ||
           std::ranges::any_of(host->loads, is_owners);
  };
  if (found == owners.end() || !std::ranges::all_of(pods, stands_apart))
    return {{false, priority}, team};
  const auto [entitlement, owners_priority] = found->second;
  return {tier_of(entitlement, std::min(priority, owners_priority), /*is_spare=*/false), team};
}

Contender Quota::contender_of(OwnerId owner) const {
  const auto& teams = facts_.config().teams;
  if (const auto pod = owner.as<PodId>()) {
    const PodRecord& record = *facts_.cache.find(*pod);
    const Team* team = record.ours ? find_team(teams, record.pod.ref.ns) : nullptr;
    return without_chips(team, std::array{&record}, record.pod.priority);
  }
  const GangGroup* group = facts_.gangs.find(owner);
  if (const auto id = owner.as<HoldId>()) {
    const auto restart = workloads_.restarts.all().find(*id);
    if (restart == workloads_.restarts.all().end()) {
      group = facts_.gangs.find(facts_.ledger.holds.find(*id)->group);
    } else if (restart->second.replacement) {
      group = facts_.gangs.find(*restart->second.replacement);
    } else {
      const Team* team = find_team(teams, namespace_of(restart->second.name));
      const Entry* entry = entry_of(team, owner);
      return {tier_of(entry != nullptr ? entry->entitlement : Entitlement::kBorrowed,
                      restart->second.priority, restart->second.is_spare),
              team};
    }
  }
  const Counted& counted = groups_.get(group->id);
  const Workload& workload = workloads_.of(group->id);
  Contender contender{workload.tier(Entitlement::kBorrowed), counted.team};
  if (const Entry* entry = entry_of(counted.team, group->id)) {
    contender.tier = workload.tier(entry->entitlement);
  } else if (!counted.chips.empty()) {
    if (fits_guarantee(*group, counted.chips))
      contender.tier = workload.tier(Entitlement::kGuaranteed);
    if (fits_booking(group->id, counted.chips))
      contender.tier = workload.tier(Entitlement::kBooked);
  } else if (!account_of(counted.team).guaranteed_owners.empty() && group->summary.started) {
    return without_chips(counted.team, remaining_pods(*group), contender.tier.priority);
  }
  return contender;
}

int64_t Quota::borrowed(const Team* team, const std::string& accelerator) const {
  constexpr double kPrecision = 1000;
  const auto chips = static_cast<double>(chips_in(account_of(team).borrowed, accelerator));
  return std::llround(kPrecision * chips / team->weight);
}

int64_t Quota::used_in(const Team* team, const std::string& ns, const std::string& resource) const {
  const auto& used = account_of(team).used_in;
  const auto found = used.find(ns);
  return found != used.end() ? chips_in(found->second, resource) : 0;
}

int64_t Quota::booked(const Team* team, const std::string& key) const {
  return chips_in(account_of(team).booked, key);
}

const Quota::Counted& Quota::counted_of(OwnerId owner) const {
  const auto hold = owner.as<HoldId>();
  const auto restart =
      hold ? workloads_.restarts.all().find(*hold) : workloads_.restarts.all().end();
  GroupId group = owner.as<GroupId>().value_or(GroupId{});
  if (restart != workloads_.restarts.all().end()) {
    if (const Entry* entry = entry_of(contender_of(owner).team, owner)) return entry->counted;
    group = restart->second.replacement.value_or(group);
  } else if (hold) {
    group = facts_.ledger.holds.find(*hold)->group;
  }
  return groups_.get(group);
}

std::string Quota::shape_of(OwnerId owner) const {
  const Counted& counted = counted_of(owner);
  return booking_key_for(counted.topology, counted.chips);
}

const Chips& Quota::ahead_of(GroupId waiter) const {
  static const Chips none;
  const Team* team = team_of(waiter);
  if (const Entry* entry = entry_of(team, waiter)) return entry->ahead;
  const auto& ladder = account_of(team).guaranteed_down_to;
  const Workload& workload = workloads_.of(waiter);
  const auto above = ladder.lower_bound(seat_of(workload.elastic.is_spare, workload.priority()));
  return above != ladder.end() ? above->second : none;
}

Entitlement Quota::most_for(GroupId waiter) const {
  const Workload& workload = workloads_.of(waiter);
  if (!workload.elastic.is_spare) return Entitlement::kBooked;
  return account_of(team_of(waiter)).most_for(/*is_spare=*/true, elastic_set_of(*workload.group));
}

bool Quota::fits_booking(GroupId group, const ChipCounts& chips) const {
  const Team* team = team_of(group);
  if (!has_bookings(team)) return false;
  const Counted& counted = groups_.get(group);
  if (!counted.is_waiter) {
    const Entry* entry = entry_of(team, group);
    return entry != nullptr && entry->entitlement == Entitlement::kBooked &&
           booking_key_for(counted.topology, chips) ==
               booking_key_for(counted.topology, counted.chips);
  }
  return most_for(group) == Entitlement::kBooked &&
         is_booked(team, ahead_of(group), counted.topology, chips);
}

bool Quota::fits_guarantee(const GangGroup& waiter, const ChipCounts& chips) const {
  const Team* team = team_of(waiter.id);
  return team != nullptr && most_for(waiter.id) != Entitlement::kBorrowed &&
         is_within_guarantee(*team, ahead_of(waiter.id), chips);
}

Chips Quota::used_by_others(GroupId group, std::span<const OwnerId> gone) const {
  const Team* team = team_of(group);
  Chips used = account_of(team).used;
  const auto take_out = [&](OwnerId owner) {
    const Entry* entry = entry_of(team, owner);
    if (entry != nullptr && entry->entitlement != Entitlement::kBooked)
      entry->counted.charged.tally(used, -1);
  };
  take_out(group);
  std::ranges::for_each(gone, take_out);
  // Spare gangs lose their booking once a part of their set's minimum has room without one.
  const Workload& workload = workloads_.of(group);
  const std::string set = has_bookings(team) ? elastic_set_of(*workload.group) : "";
  if (set.empty() || workload.elastic.is_spare) return used;
  for (const Entry& entry : account_of(team).entries) {
    if (entry.counted.is_spare && entry.counted.elastic_set == set &&
        entry.entitlement == Entitlement::kBooked && !std::ranges::contains(gone, entry.id))
      entry.counted.charged.tally(used);
  }
  return used;
}

std::optional<why::TeamLimit> Quota::over_limit(GroupId group, const ChipCounts& chips,
                                                std::span<const OwnerId> gone) const {
  const Team* team = team_of(group);
  if (team == nullptr || team->limit.empty() || fits_booking(group, chips)) return std::nullopt;
  return breach_of_limit(*team, used_by_others(group, gone), chips);
}

std::optional<why::TeamLimit> Quota::over_limit_now(GroupId group, const ChipCounts& chips) const {
  const Team* team = team_of(group);
  if (team == nullptr || team->limit.empty() || fits_booking(group, chips)) return std::nullopt;
  Chips used = used_by_others(group, {});
  for (const auto& [name, leaving] : account_of(team).leaving) used[name] += leaving;
  return breach_of_limit(*team, used, chips);
}

std::optional<why::TeamLimit> Quota::outgrown_limit(const Workload& started) const {
  const GangGroup& group = *started.group;
  if (team_of(group.id)->limit.empty() || is_charged_in_full(facts_.cache, group))
    return std::nullopt;
  const ChipCounts& chips = groups_.get(group.id).chips;
  ChipCounts had;
  if (started.run->room) had.add_room(facts_.cache, *started.run->room);
  // The room of a gang that restarts while the rest run on is still the group's own.
  std::vector<OwnerId> own;
  for (const auto& [id, restart] : workloads_.restarts.all()) {
    const Hold* hold = facts_.ledger.holds.find(id);
    if (hold == nullptr || !workloads_.restarts.is_for(id, started)) continue;
    had.add_room(facts_.cache, hold->room);
    own.emplace_back(id);
  }
  const auto has_had = [&](const ChipCount& count) {
    return chips.of(count.resource) <= had.of(count.resource);
  };
  return std::ranges::all_of(chips.all(), has_had) ? std::nullopt
                                                   : over_limit(group.id, chips, own);
}

std::vector<OwnerId> Quota::users_of(const Team* team) const {
  return {std::from_range, account_of(team).entries | std::views::transform(&Entry::id)};
}

std::optional<why::TeamShare> Quota::share_of(GroupId waiter, const ChipCounts& wish,
                                              bool guaranteed) const {
  const Team* team = team_of(waiter);
  if (team == nullptr || wish.empty()) return std::nullopt;
  const ChipCount& count = wish.all().front();
  std::string name = team->guaranteed.contains(count.resource) ? count.resource : count.name();
  const auto is_named = [team](const std::string& each) { return team->guaranteed.contains(each); };
  if (const auto named = std::ranges::find_if(count.accelerators, is_named);
      named != count.accelerators.end())
    name = *named;
  return why::TeamShare{team->name,
                        name,
                        chips_in(team->guaranteed, name),
                        chips_in(used_by_others(waiter, {}), name),
                        count.chips,
                        guaranteed};
}

std::vector<Tier> Quota::tiers_without(std::span<const OwnerId> gone) const {
  std::vector<Tier> tiers;
  for (const auto& [team, known] : accounts_) {
    for (const Entry& entry : tally(*team, gone).entries)
      tiers.push_back(tier_of(entry.entitlement, entry.counted.priority, entry.counted.is_spare));
  }
  for (const auto& [id, group] : facts_.gangs.groups()) {
    if (workloads_.has_room(workloads_.of(id)) && !is_counted(id) &&
        !std::ranges::contains(gone, OwnerId(id)))
      tiers.push_back(contender_of(id).tier);
  }
  std::ranges::sort(tiers, std::greater());
  return tiers;
}

std::vector<Tier> Quota::tiers_before(GroupId group) const {
  const Team* team = team_of(group);
  const Entry* own = entry_of(team, group);
  const OwnerId id = group;
  // A later teammate of its priority was counted behind it from the start, and so is everyone that
  // is behind a group that has started.
  if (own == nullptr ||
      (own->counted.is_waiter && (own == &account_of(team).entries.back() ||
                                  seat_of(own[1].counted.is_spare, own[1].counted.priority) <
                                      seat_of(own->counted.is_spare, own->counted.priority))))
    return tiers_without({&id, 1});
  std::vector<Tier> tiers = tiers_without({});
  tiers.erase(std::ranges::find(
      tiers, tier_of(own->entitlement, own->counted.priority, own->counted.is_spare)));
  return tiers;
}

}  // namespace slicepack::engine
