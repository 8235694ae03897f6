#include "engine/usage/meter.h"

#include <algorithm>
#include <ranges>

#include "model/set_if_new.h"

namespace slicepack::engine {

Meter::User Meter::measure(OwnerId owner) const {
  const auto pod = owner.as<PodId>();
  const PodRecord* single = pod ? facts_.cache.find(*pod) : nullptr;
  User user;
  ChipCounts counts;
  std::string ns;
  if (const GangGroup* group = facts_.gangs.find(owner); group && group->summary.started) {
    counts = count_chips(facts_.cache, facts_.ledger, *group).used;
    user.since = group->summary.started_at;
    ns = group->ns;
  } else if (single != nullptr && !single->membership && single->live() && single->bound()) {
    counts.add_room(facts_.cache, facts_.fleet().find(single->node()), single->pod.requests);
    user.since = single->started;
    ns = single->pod.ref.ns;
  }
  for (const ChipCount& count : counts.all()) {
    user.chips.emplace_back(std::string(facts_.config().team_of(ns)), ns, count.name(),
                            count.resource, quota_.contender_of(owner).tier.entitlement(),
                            static_cast<int>(std::min<int64_t>(count.chips, state::kMostChips)));
  }
  return user;
}

bool Meter::measure_again() {
  bool has_changed = false;
  for (const OwnerId owner : std::exchange(touched_, {})) {
    User user = measure(owner);
    if (const auto known = users_.find(owner); known != users_.end()) add(sums_, known->second, -1);
    add(sums_, user, +1);
    if (user.chips.empty()) {
      has_changed |= users_.erase(owner) > 0;
    } else {
      has_changed |= std::exchange(users_[owner], user).chips != user.chips;
    }
  }
  if (!set_if_new(quota_edition_, quota_.edition())) return has_changed;
  for (auto& [owner, user] : users_) {
    const Entitlement entitlement = quota_.contender_of(owner).tier.entitlement();
    if (user.chips.front().entitlement == entitlement) continue;
    add(sums_, user, -1);
    for (state::ChipsInUse& use : user.chips) use.entitlement = entitlement;
    add(sums_, user, +1);
    has_changed = true;
  }
  return has_changed;
}

void Meter::add(Sums& sums, const User& user, int sign) {
  for (state::ChipsInUse use : user.chips) {
    const int64_t chips = std::exchange(use.chips, 0);
    int64_t& sum = sums[use];
    sum += sign * chips;
    if (sum == 0) sums.erase(use);
  }
}

std::vector<state::ChipsInUse> Meter::in_use(Time since) const {
  Sums sums;
  for (const User& user : users_ | std::views::values) {
    if (user.since <= since) add(sums, user, +1);
  }
  return listed(sums);
}

std::vector<state::ChipsInUse> Meter::listed(const Sums& sums) {
  const auto kind_of = [](const state::ChipsInUse& use) {
    return std::tie(use.ns, use.accelerator, use.entitlement);
  };
  std::vector<state::ChipsInUse> list;
  std::map<decltype(kind_of(list[0])), size_t> positions;
  for (const auto& [use, sum] : sums) {
    const auto [position, added] = positions.try_emplace(kind_of(use), list.size());
    if (added) list.push_back(use);
    int& chips = list[position->second].chips;
    chips = static_cast<int>(std::min<int64_t>(chips + sum, state::kMostChips));
  }
  std::ranges::sort(list);
  return list;
}

void Meter::count_to_now() {
  seen_ = seen();
  accounts_.count_to(facts_.now(), facts_.config().half_life);
}

bool Meter::catch_up() {
  const Context& context = facts_.context;
  bool has_changed = measure_again();
  if (!is_counting_ && !context.active()) return false;
  if (!std::exchange(is_counting_, true)) has_changed = true;
  const auto is_checkpoint_due = [this] {
    return facts_.config().stores_state && !accounts_.in_use().empty() &&
           facts_.context.agenda.due(SettleDue::kUsage,
                                     accounts_.counted_to() + state::kUsageInterval);
  };
  if (!has_changed && !is_checkpoint_due()) return false;
  count_to_now();
  if (has_changed) accounts_.set_in_use(in_use());
  facts_.context.agenda.cancel(SettleDue::kUsage);
  is_checkpoint_due();
  return true;
}

// An eviction is counted when it is decided, so that count and decision are stored together.
void Meter::on(const EvictionDecided& event) {
  const Gang* gang = facts_.gangs.gang_of(*event.pod);
  const OwnerId owner = gang != nullptr ? OwnerId(gang->group->id) : OwnerId(event.pod->id);
  const auto user = users_.find(owner);
  if (!is_counting_ || user == users_.end()) return;
  count_to_now();
  accounts_.add_eviction(user->second.chips.front());
}

// The last leader may have run for up to one interval after its last count, so the chips in use at
// that count are charged for that long. After that, only what still runs is known.
void Meter::restore(const state::Usage& stored) {
  const Time now = facts_.now();
  const Duration half_life = facts_.config().half_life;
  measure_again();
  accounts_ = Accounts(stored, now);
  accounts_.count_to(std::min(now, accounts_.counted_to() + state::kUsageInterval), half_life);
  std::set<Time> starts{accounts_.counted_to()};
  for (const User& user : users_ | std::views::values)
    starts.insert(std::max(std::min(user.since, now), accounts_.counted_to()));
  for (const Time start : starts) {
    accounts_.count_to(start, half_life);
    accounts_.set_in_use(in_use(start));
  }
  accounts_.count_to(now, half_life);
  accounts_.set_in_use(in_use());
  is_counting_ = true;
}

void Meter::hand_over() {
  seen_ = seen();
  accounts_ = {};
  is_counting_ = false;
  facts_.context.agenda.cancel(SettleDue::kUsage);
}

Meter::TeamTimes Meter::seen() const {
  TeamTimes times = seen_;
  const Duration span = std::max(facts_.now() - accounts_.counted_to(), Duration(0));
  for (const state::ChipsInUse& use : accounts_.in_use())
    times[{use.team, use.accelerator}] += use.chips * span;
  return times;
}

}  // namespace slicepack::engine
