#include "engine/schedule/quota.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/core/invariant.h"
#include "model/set_if_new.h"
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

int64_t chips_in(const Chips& chips, const std::string& name) {
  const auto found = chips.find(name);
  return found != chips.end() ? found->second : 0;
}

// Every chip must be of a kind that the guarantee names, and every count that it names must hold.
bool fits(const Team& team, const Chips& taken, const ChipCounts& chips) {
  const auto is_named = [&team](const std::string& name) { return team.guaranteed.contains(name); };
  const auto is_covered = [&](const ChipCount& count) {
    return is_named(count.resource) ||
           (!count.accelerators.empty() && std::ranges::all_of(count.accelerators, is_named));
  };
  return !chips.empty() && std::ranges::all_of(chips.all(), is_covered) &&
         std::ranges::all_of(team.guaranteed, [&](const auto& entry) {
           const int64_t wanted = chips.of(entry.first);
           return wanted == 0 || chips_in(taken, entry.first) + wanted <= entry.second;
         });
}

std::optional<why::TeamLimit> breach_of_limit(const Team& team, const Chips& used,
                                              const ChipCounts& chips) {
  for (const auto& [name, limit] : team.limit) {
    const int64_t wanted = chips.of(name);
    if (wanted > 0 && chips_in(used, name) + wanted > limit)
      return why::TeamLimit{team.name, name, limit, chips_in(used, name), wanted};
  }
  return std::nullopt;
}

// Raises each kind of chips in `chips` to at least the number in `least`.
void raise_to(ChipCounts& chips, const ChipCounts& least) {
  for (ChipCount count : std::vector(chips.all())) {
    count.chips = least.of(count.resource) - chips.of(count.resource);
    chips.add(std::move(count));
  }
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

// The chips of `gangs` of an elastic set's first gangs, which are alike but for a head.
ChipCounts chips_of_gangs(const ChipCounts& all, const GangGroup& group, int gangs) {
  ChipCounts chips;
  for (const Gang* gang :
       gangs > 0 ? std::span(group.summary.active) : std::span<const Gang* const>()) {
    const PodRecord& lead = *gang->summary.lead;
    if (!lead.membership->set || lead.membership->set->min == 0) continue;
    for (ChipCount count : all.all()) {
      count.chips = std::min(
          count.chips, lead.pod.requests.get(count.resource) * gang->summary.spec.size * gangs);
      chips.add(std::move(count));
    }
    break;
  }
  return chips;
}

std::string booking_key_for(const std::string& topology, const ChipCounts& chips) {
  const auto on_tpus = std::ranges::find(chips.all(), kTpu, &ChipCount::resource);
  const bool has_one_shape = !topology.empty() && chips.all().size() == 1 &&
                             on_tpus != chips.all().end() && on_tpus->accelerators.size() == 1;
  return has_one_shape ? booking_key(on_tpus->name(), topology) : "";
}

std::string name_of(const std::optional<WorkloadOwner>& owner) {
  return owner ? owner->path() : "";
}

// The key that a spare gang or worker shares with the gangs that its workload cannot do without.
std::string elastic_set_of(const GangGroup& group) {
  if (!group.summary.elastic_set.empty() || group.summary.active.empty())
    return group.summary.elastic_set;
  const auto owner = owner_of(group.summary.active.front()->summary.first->pod);
  const auto ref = owner.and_then(&WorkloadOwner::ref);
  return ref && is_kubeflows(ref->kind) ? name_of(owner) : "";
}

std::string_view namespace_of(std::string_view name) { return name.substr(0, name.find('/')); }

}  // namespace

void Quota::touch(GroupId group) {
  if (!facts_.config().teams.empty()) touched_.insert(group);
}

void Quota::forget(GroupId group) {
  touched_.erase(group);
  const Team* team = team_of(group);
  if (team != nullptr &&
      (accounts_[team].groups.erase(group) > 0 || !groups_.get(group).restarts.empty()))
    stale_.insert(team);
  groups_.erase(group);
}

void Quota::reset() {
  accounts_.clear();
  booked_.clear();
  teams_by_namespace_.clear();
  groups_ = {};
  restarts_.clear();
  touched_.clear();
  stale_.clear();
  --holds_edition_;
}

const Team* Quota::team_of(const std::string& ns) const {
  constexpr size_t kMostRemembered = 100'000;
  if (teams_by_namespace_.size() > kMostRemembered) teams_by_namespace_.clear();
  const auto [known, added] = teams_by_namespace_.try_emplace(ns);
  if (added) known->second = find_team(facts_.config().teams, ns);
  return known->second;
}

void Quota::set_booked(std::map<const Team*, Chips> booked) {
  if (booked == booked_) return;
  for (const auto* bookings : {&booked, &booked_}) {
    for (const Team* team : *bookings | std::views::keys) {
      stale_.insert(team);
      accounts_[team].edition = ++last_edition_;
    }
  }
  booked_ = std::move(booked);
}

bool Quota::is_stale() const {
  return !facts_.config().teams.empty() &&
         (!touched_.empty() || !stale_.empty() || holds_edition_ != facts_.ledger.holds.edition() ||
          fleet_edition_ != facts_.fleet().edition());
}

Quota::Counted Quota::count(Workload& workload) {
  const GangGroup& group = *workload.group;
  const Ledger& ledger = facts_.ledger;
  const Hold* hold = ledger.holds.of(group.id);
  const bool is_placed = group.summary.started || !ledger.reservations.of(group.id).empty();
  const bool has_cleared = hold != nullptr && hold->kind == HoldKind::kCleared;
  const bool returns = workloads_.restarts.is_returning(workload);
  Counted counted{.team = team_of(group.id),
                  .has_room = workloads_.has_room(workload),
                  .is_waiter = !group.summary.started,
                  .is_only_held = !is_placed && !returns,
                  .is_overdue = workloads_.incomplete.is_overdue(group),
                  .is_spare = workload.elastic.is_spare,
                  .ns = group.ns,
                  .topology = group.topology(),
                  .restarts = workload.restarts};
  if (counted.team == nullptr) counted.team = team_of(group.ns);
  for (const Gang* gang : group.gangs) {
    if (!gang->summary.evicting) continue;
    for (const PodRecord* record : gang->members) {
      if (record->bound())
        counted.leaving.add_room(facts_.cache, facts_.fleet().find(record->node()),
                                 record->pod.requests);
    }
  }

  if (const Hold& vacated = ledger.holds.vacated_by(group.id);
      !is_placed && !vacated.loads.empty()) {
    counted.chips.add_room(facts_.cache, vacated.room);
    counted.is_only_held = false;
  } else if (!is_placed && hold != nullptr && (has_cleared || !returns)) {
    counted.chips.add_room(facts_.cache, hold->room);
  } else if (!is_placed) {
    for (const HoldId id : workload.restarts) {
      if (const Hold* own = ledger.holds.find(id)) counted.chips.add_room(facts_.cache, own->room);
    }
  }
  counted.charged = counted.chips;
  // Room that is only kept may have lost hosts. Its workload is guaranteed only if all of it fits.
  if (counted.has_room && !is_placed)
    raise_to(counted.chips, count_chips(facts_.cache, ledger, group).wanted);
  if (counted.has_room && counted.chips.empty()) {
    const GroupChips chips = count_chips(facts_.cache, ledger, group);
    counted.chips = chips.whole();
    counted.charged = chips.backed();
    // The spots that the group has vacated are still its own.
    if (workload.run && workload.run->room && !ledger.holds.vacated_by(group.id).loads.empty()) {
      ChipCounts had;
      had.add_room(facts_.cache, *workload.run->room);
      raise_to(counted.charged, had);
    }
  }

  state::Seniority& seniority = workload.seniority();
  if (!counted.has_room) {
    seniority.admitted_at.reset();
    return counted;
  }
  // Workloads that get room in the same moment stay in the order in which they got it.
  if (!seniority.admitted_at) seniority.admitted_at = seniority.started_at;
  if (!seniority.admitted_at)
    seniority.admitted_at = std::max(facts_.now(), last_admission_ + Duration(1));
  last_admission_ = std::max(last_admission_, *seniority.admitted_at);
  counted.priority = workload.priority();
  counted.admitted_at = *seniority.admitted_at;
  counted.place = seniority.place;
  counted.owner = name_of(owner_of(group.summary.active.front()->summary.first->pod));
  counted.covered = chips_of_gangs(counted.charged, group, workload.elastic.stood_in_for);
  counted.elastic_set = elastic_set_of(group);
  return counted;
}

void Quota::recount() {
  if (!is_stale()) return;
  const Holds& holds = facts_.ledger.holds;
  // What held room counts for also depends on its nodes.
  if (set_if_new(fleet_edition_, facts_.fleet().edition())) {
    holds_edition_ = holds.edition() - 1;
    for (const auto& [id, restart] : workloads_.restarts.all()) {
      if (restart.replacement) touched_.insert(*restart.replacement);
    }
  }
  if (set_if_new(holds_edition_, holds.edition())) {
    touched_.merge(holders_);
    holders_.clear();
    stale_.insert_range(std::exchange(restarts_, {}) | std::views::keys);
    for (const auto& [id, hold] : holds.all()) {
      if (hold.group != GroupId{}) {
        holders_.insert(hold.group);
      } else {
        restarts_[find_team(facts_.config().teams, namespace_of(hold.name))].push_back(id);
      }
    }
    touched_.insert_range(holders_);
    stale_.insert_range(restarts_ | std::views::keys);
  }
  for (const GroupId id : std::exchange(touched_, {})) {
    const GangGroup* group = facts_.gangs.find(id);
    if (group == nullptr) continue;
    const Counted counted = count(workloads_.of(*group));
    Account& account = accounts_[counted.team];
    const bool counts = (counted.has_room && !counted.chips.empty()) || !counted.leaving.empty();
    const bool has_counted =
        counts ? !account.groups.insert(id).second : account.groups.erase(id) > 0;
    const Counted before = std::exchange(groups_[id], counted);
    if ((before != counted && (counts || has_counted)) || before.restarts != counted.restarts)
      stale_.insert(counted.team);
  }
  for (const Team* team : std::exchange(stale_, {})) {
    Account fresh = tally(*team, {});
    Account& account = accounts_[team];
    if (account.leaving == fresh.leaving && account.entries == fresh.entries) continue;
    fresh.groups = std::move(account.groups);
    fresh.edition = ++last_edition_;
    account = std::move(fresh);
  }
}

void Quota::check_counts() {
  if (facts_.config().teams.empty()) return;
  for (const auto& [id, group] : facts_.gangs.groups()) {
    invariant(count(workloads_.of(group)) == groups_.get(id),
              "schedule: each group's chips have been counted");
  }
  for (const auto& [team, account] : accounts_) {
    invariant(tally(*team, {}).entries == account.entries,
              "schedule: each team's chips have been counted");
  }
}

Quota::Account Quota::tally(const Team& team, std::span<const OwnerId> gone) const {
  Account account;
  std::vector<Entry>& entries = account.entries;
  for (const GroupId id : account_of(&team).groups) {
    const Counted& counted = groups_.get(id);
    counted.leaving.tally(account.leaving);
    if (is_counted(id)) entries.push_back({id, counted});
  }
  const auto own = restarts_.find(&team);
  for (const HoldId id :
       own != restarts_.end() ? std::span(own->second) : std::span<const HoldId>()) {
    const Hold* hold = facts_.ledger.holds.find(id);
    if (hold == nullptr) continue;
    const Restart& restart = workloads_.restarts.all().at(id);
    if (restart.replacement) continue;
    const state::Seniority& seniority = restart.seniority;
    Counted counted{.is_spare = restart.is_spare,
                    .priority = restart.priority,
                    .admitted_at = seniority.admitted_at.value_or(seniority.place.since),
                    .place = seniority.place,
                    .owner = name_of(restart.owner),
                    .ns = std::string(namespace_of(restart.name)),
                    .topology = restart.topology};
    counted.chips.add_room(facts_.cache, hold->room);
    counted.charged = counted.chips;
    entries.push_back({id, std::move(counted)});
  }
  std::erase_if(entries, [&](const Entry& entry) { return std::ranges::contains(gone, entry.id); });
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
    return std::tuple(entry.counted.is_spare, -int64_t{entry.counted.priority},
                      entry.counted.admitted_at, entry.counted.place);
  });

  Chips taken;
  for (Entry& entry : entries) {
    const Counted& counted = entry.counted;
    account.positions[entry.id] = account.positions.size();
    const Entitlement most = account.most_for(counted.is_spare, counted.elastic_set);
    if (most == Entitlement::kBooked && is_booked(&team, taken, counted.topology, counted.chips)) {
      entry.entitlement = Entitlement::kBooked;
    } else if (most != Entitlement::kBorrowed && fits(team, taken, counted.chips)) {
      entry.entitlement = Entitlement::kGuaranteed;
    }
    if (!counted.is_spare && !counted.elastic_set.empty()) {
      Entitlement& least =
          account.minimums.try_emplace(counted.elastic_set, entry.entitlement).first->second;
      least = std::min(least, entry.entitlement);
    }
    if (counted.is_waiter) entry.ahead = taken;
    counted.charged.tally(account.used_in[counted.ns]);
    if (entry.entitlement != Entitlement::kBooked) counted.charged.tally(account.used);
    if (entry.entitlement == Entitlement::kBorrowed) {
      if (!counted.is_only_held) counted.charged.tally(account.borrowed);
      continue;
    }

    if (entry.entitlement == Entitlement::kBooked) {
      const std::string key = booking_key_for(counted.topology, counted.chips);
      const std::string tpu(kTpu);
      const int64_t chips = counted.charged.of(tpu) - counted.covered.of(tpu);
      account.booked[key] += chips;
      if (!counted.is_overdue) taken[key] += chips;
    } else if (!counted.is_overdue) {
      counted.charged.tally(taken);
      counted.covered.tally(taken, -1);
    }
    account.guaranteed_down_to[seat_of(counted.is_spare, counted.priority)] = taken;
    if (!counted.owner.empty() && !counted.is_spare)
      account.guaranteed_owners.try_emplace(counted.owner, counted.priority);
  }
  return account;
}

bool Quota::is_booked(const Team* team, const Chips& taken, const std::string& topology,
                      const ChipCounts& chips) const {
  const auto booked = booked_.find(team);
  if (booked == booked_.end()) return false;
  const std::string key = booking_key_for(topology, chips);
  return booked->second.contains(key) &&
         chips_in(taken, key) + chips.all().front().chips <= booked->second.at(key);
}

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
                         : owners.find(name_of(owner_of(pods.front()->pod)));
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
  return {{true, std::min(priority, found->second)}, team};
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
         fits(*team, ahead_of(waiter.id), chips);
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
