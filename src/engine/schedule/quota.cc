#include "engine/schedule/quota.h"

#include <algorithm>

#include "engine/core/invariant.h"
#include "model/set_if_new.h"

namespace slicepack::engine {
namespace {

// Raises each kind of chips in `chips` to at least the number in `least`.
void raise_to(ChipCounts& chips, const ChipCounts& least) {
  for (ChipCount count : std::vector(chips.all())) {
    count.chips = least.of(count.resource) - chips.of(count.resource);
    chips.add(std::move(count));
  }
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
  counted.owner = owner_path_of(owner_of(group.summary.active.front()->summary.first->pod));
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
                    .owner = owner_path_of(restart.owner),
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
    } else if (most != Entitlement::kBorrowed && is_within_guarantee(team, taken, counted.chips)) {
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
      account.guaranteed_owners.try_emplace(counted.owner, entry.entitlement, counted.priority);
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

}  // namespace slicepack::engine
