#include "engine/policy/preemption.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/policy/proven_hosts.h"

namespace slicepack::engine {
namespace {

// Victims' marks keep these words, so that a new leader can tell whose they are.
constexpr std::string_view kSecondTry = ", as an earlier victim did not end";

std::string preempted_by(const GangGroup& group) {
  return fmt::format(" by gang {} (priority ", group.full_name());
}

std::string_view opening_words(EvictionCause cause) {
  switch (cause) {
    case EvictionCause::kReclaim:
      return "Preempted, as its team has borrowed these chips,";
    case EvictionCause::kBackfill:
      return "Preempted, as its room was only lent to it,";
    case EvictionCause::kMove:
      return "Moved to other room, to make a slice whole that is needed";
    case EvictionCause::kIncomplete:
      return "Preempted, as it has lacked pods for longer than incompleteTimeout,";
    default:
      return "Preempted";
  }
}

bool is_on_ready_node(const Fleet& fleet, const PodRecord& record) {
  const Host& host = *fleet.find(record.node());
  return host.present && host.node.ready;
}

}  // namespace

bool is_vetted(const Cache& cache, const GangGroup& group) {
  const auto vetted = [&](const PodRecord* record) {
    return record->vetting().passed || cache.may_bind_directly(*record);
  };
  // Members tend to be vetted in order, so the last is the quickest to rule it out.
  return std::ranges::all_of(group.summary.active | std::views::reverse, [&](const Gang* gang) {
    return std::ranges::all_of(gang->summary.unbound | std::views::reverse, vetted);
  });
}

bool Preemption::may_clear(const Shortfall& shortfall) const {
  const GangGroup& group = shortfall.group;
  if (awaits_pins(group)) return false;
  const Backoff& backoff = backoffs_.of(group.id);
  return (!backoff.evicted_in_vain || rooms_.due(group, backoff.trusted_at)) &&
         shortfall.could_start;
}

// Pods on a dead node may never finish terminating.
bool Preemption::victims_drain(GroupId group) const {
  return std::ranges::any_of(evicted_.get(group), [&](PodId id) {
    const PodRecord* record = rooms_.cache.find(id);
    if (record == nullptr || !record->bound() || record->pod.phase != PodPhase::kActive) {
      return false;
    }
    // An eviction that ended with our term, before any mark was written, left its victims running.
    if (record->live() && !record->evicting) return false;
    return !record->stuck && is_on_ready_node(rooms_.fleet(), *record);
  });
}

Preemption::Straggler Preemption::straggler_of(const GangGroup& preemptor) const {
  Straggler found;
  for (const auto& [id, record] : rooms_.cache.stuck()) {
    const std::string& message = record->pod.eviction_message;
    if (!message.contains(preempted_by(preemptor)) || !record->bound() ||
        !is_on_ready_node(rooms_.fleet(), *record)) {
      continue;
    }
    found = {record, message.ends_with(kSecondTry)};
    if (found.of_second_try) break;
  }
  return found;
}

// With nowhere else to go, it keeps the room for a while. The victims' replacements would take
// it, only to be evicted again once the straggler has gone.
bool Preemption::waits_for_straggler(const GangGroup& preemptor, const Hold& held) const {
  constexpr Duration kPatience = std::chrono::minutes(10);
  return straggler_of(preemptor).pod != nullptr && !rooms_.due(preemptor, held.since + kPatience);
}

void Preemption::displace(const GangGroup& preemptor, const Clearance& clearance,
                          const PodRecord* straggler) {
  std::vector<PodId> evicted;
  bool by_priority = true;
  for (const OwnerId victim : clearance.clearing.victims) {
    const GangGroup* group = rooms_.gangs.find(victim);
    const auto move = std::ranges::find(clearance.moves, group, &Move::group);
    const EvictionCause cause =
        move != clearance.moves.end() ? EvictionCause::kMove : *victims_.grounds(preemptor, victim);
    by_priority &= cause == EvictionCause::kPreemption;
    if (cause == EvictionCause::kMove) moves_.begin(*move);
    if (cause == EvictionCause::kIncomplete) incomplete_.note_eviction(*group);
    if (group != nullptr) teams_.note_victim(preemptor, *group);
    const Pods pods = victims_.pods_of(victim);
    for (const PodRecord* record : pods) evicted.push_back(record->id);
    rooms_.commit.evictor.evict(
        pods, cause,
        fmt::format("{}{}{}){}", opening_words(cause), preempted_by(preemptor),
                    preemptor.summary.least_priority, straggler != nullptr ? kSecondTry : ""));
    if (const auto loser = victim.as<GroupId>()) {
      holds_.drop_restarts(*group);
      rooms_.ledger.reservations.release_all(*loser);
      rooms_.context.agenda.review(*loser);
    }
  }
  if (evicted.empty()) return;
  rooms_.context.publish(Preempting{&preemptor, evicted.size(), straggler, by_priority});
  evicted_[preemptor.id] = std::move(evicted);
}

std::optional<Clearing> Preemption::clear_for(const Shortfall& shortfall,
                                              const Request& request) const {
  const GangGroup& group = shortfall.group;
  return find_clearing(rooms_.fleet(), request, shortfall.passed, [&](OwnerId owner) {
    return shortfall.over_limit && !teams_.is_teammate(group, owner)
               ? std::nullopt
               : victims_.cost_of(group, owner);
  });
}

// A pod may be in the way by the very rule that we do not know, so kube-scheduler's victims go too.
std::optional<Clearing> Preemption::clear_as_proven(const Shortfall& shortfall,
                                                    const Request& request) const {
  auto clearing = clear_for(shortfall, request);
  if (!clearing) return std::nullopt;
  for (const PodRecord* pod :
       victims_in_proofs(rooms_.cache, shortfall.group, clearing->placement)) {
    const Gang* gang = rooms_.gangs.gang_of(*pod);
    const OwnerId owner = gang != nullptr ? OwnerId(gang->group->id) : OwnerId(pod->id);
    if (std::ranges::contains(clearing->victims, owner)) continue;
    if (!victims_.cost_of(shortfall.group, owner)) return std::nullopt;
    clearing->victims.push_back(owner);
  }
  return clearing;
}

Pods Preemption::pods_of(const Clearing& clearing) const {
  Pods pods;
  for (const OwnerId victim : clearing.victims) pods.append_range(victims_.pods_of(victim));
  return pods;
}

std::optional<Clearance> Preemption::choose_victims(const Shortfall& shortfall,
                                                    bool& hopeless) const {
  const GangGroup& group = shortfall.group;
  auto clearing = clear_for(shortfall, shortfall.request);
  hopeless = !clearing && group.summary.may_preempt && !shortfall.over_limit;
  const bool may_move = !clearing && !shortfall.over_limit && moves_.may_help(group);
  if (may_move || (clearing && !pods_of(*clearing).empty())) {
    const auto proven = request_on_proven_hosts(rooms_.cache, shortfall);
    if (may_move) return proven ? std::nullopt : moves_.plan_for(shortfall);
    if (proven) clearing = clear_as_proven(shortfall, *proven);
  }
  if (!clearing ||
      (shortfall.over_limit &&
       teams_.over_limit(group, shortfall.request, clearing->placement, clearing->victims))) {
    return std::nullopt;
  }
  return Clearance{std::move(*clearing)};
}

Preemption::Outcome Preemption::make_room(const Shortfall& shortfall, bool& hopeless) {
  const GangGroup& group = shortfall.group;
  const Hold* held = holds_.of(group.id);
  const bool holding = held != nullptr && held->kind == HoldKind::kPreemption;
  const auto give_up = [&] {
    if (holding && shortfall.could_start && waits_for_straggler(group, *held))
      return Outcome::kDraining;
    if (holding) holds_.drop(group.id);
    return Outcome::kNone;
  };
  // The last that it could displace may be the very one whose room it now holds.
  const bool has_victims = victims_.could_evict_anyone(group) || moves_.may_help(group) || holding;
  if (!has_victims || !may_clear(shortfall) || (hopeless && !holding)) return give_up();
  if (holding && (holds_.is_fresh(*held) || (!held->disturbed && victims_drain(group.id)))) {
    return rooms_.commit.dry_runs.is_awaited_by(group.id) ? Outcome::kChecking : Outcome::kDraining;
  }
  const auto clearance = choose_victims(shortfall, hopeless);
  if (!clearance) return give_up();
  const Pods pods = pods_of(clearance->clearing);
  // Whatever keeps pods from ending may do so everywhere. Without a limit of one more try, the
  // preemptor would then go through the whole fleet.
  const Straggler straggler = straggler_of(group);
  if (!pods.empty() && (!is_vetted(rooms_.cache, group) || group.in_doubt() ||
                        victims_drain(group.id) || straggler.of_second_try)) {
    return give_up();
  }
  holds_.take(group, HoldKind::kPreemption, shortfall.request, clearance->clearing.placement);
  if (!rooms_.commit.dry_runs.vouch_for(pods, group.id)) return Outcome::kChecking;
  displace(group, *clearance, straggler.pod);
  return Outcome::kDraining;
}

}  // namespace slicepack::engine
