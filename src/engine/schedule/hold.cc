#include "engine/schedule/hold.h"

#include <algorithm>
#include <cmath>

#include "engine/schedule/passed_room.h"
#include "engine/schedule/proven_hosts.h"
#include "engine/schedule/start.h"
#include "engine/schedule/victims.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// How many starvation timeouts a hold may last without gain. The time doubles whenever the hold
// passes on, so that a waiter outlasts any job that does end. Giving up wastes all the room that
// has drained, so the default is six hours, longer than most training jobs.
constexpr int kPatience = 72;
constexpr Duration kLongestPatience = 7 * 24h;
// A guest that is evicted sooner than this has done no useful work.
constexpr Duration kShortestLoan = 5min;
constexpr Duration kShortestGap = 2s;

// What it costs to wait for a gang, by which a hold chooses its room. Large jobs tend to run longer
// than small ones, but several small ones outlast one of their size together. Counting gangs alone
// would always choose a slice that one long job has to itself.
int64_t wait_for_gang_of(int pods) {
  constexpr double kPrecision = 100;
  return std::llround(kPrecision * std::sqrt(std::max(pods, 1)));
}

// The least that waiting for a slice in use can cost, as far as is known without a look at each.
std::optional<Cost> least_wait(const Fleet& fleet, const Request& request) {
  const auto& slice = request.gangs[0].slice;
  const auto is_divided = [](const auto& entry) { return entry.first.sub_slice; };
  if (!slice || std::ranges::any_of(fleet.shapes(), is_divided)) return std::nullopt;
  return Cost{.wait = wait_for_gang_of(slice->hosts), .pods = 1};
}

// A key for the owner that, unlike its id, survives a restart of the scheduler.
state::Key stored_key_of(const Turn& turn, OwnerId owner) {
  if (const auto pod = owner.as<PodId>()) return key_of(turn.facts.cache.find(*pod)->pod.ref.uid);
  if (const auto hold = owner.as<HoldId>()) {
    const GroupId holder = turn.facts.ledger.holds.find(*hold)->group;
    return holder != GroupId{} ? turn.workloads.of(holder).key
                               : turn.workloads.restarts.all().at(*hold).group;
  }
  return turn.workloads.of(*owner.as<GroupId>()).key;
}

// kube-scheduler vouches for a member's unknown rule only on hosts where it would preempt itself.
bool could_evict_guests(const Turn& turn) {
  return turn.may_preempt() && turn.group.summary.backing == Backing::kEnough &&
         !awaits_pins(turn.group) && !has_unknown_host_rule(turn.facts.cache, turn.group);
}

// The pods and reservations that the hold still waits for.
int count_blockers(const Fleet& fleet, const Hold& hold) {
  const Owners blockers(hold.waits_for.begin(), hold.waits_for.end());
  int count = 0;
  for (const HostId host : hold.room.hosts()) {
    count += static_cast<int>(std::ranges::count_if(fleet.find(host)->loads, [&](const Load& load) {
      return load.kind != LoadKind::kExclusive && blockers.contains(load.owner);
    }));
  }
  return count;
}

class RoomChoice {
 public:
  explicit RoomChoice(const Turn& turn) : turn_(turn), lends_(could_evict_guests(turn)) {}

  [[nodiscard]] std::optional<Hold> choose() const {
    const Request& request = *turn_.bid.within_limit;
    const auto wait = [this](OwnerId owner) { return wait_for(owner); };
    const auto least = least_wait(turn_.fleet(), request);
    auto best = find_victim_set(turn_.fleet(), request, *turn_.passed, wait, least);
    // As in a preemption, another waiter's hold is left alone while there is as good room
    // elsewhere.
    if (best && turn_.held == nullptr) {
      const PassedRoom passed(turn_, best->placement);
      auto other = passed.is_taken() ? find_victim_set(turn_.fleet(), request, *turn_.passed, wait,
                                                       least, {.barred = &passed.hosts})
                                     : std::nullopt;
      if (other && total(*other) <= total(*best) &&
          is_as_good_a_fit(other->placement, best->placement))
        best = std::move(other);
    }
    if (turn_.held != nullptr && !(best && wants_only_slices(request) &&
                                   Room::of(request, best->placement) == turn_.held->room)) {
      auto here = find_victim_set(turn_.fleet(), request, *turn_.passed, wait, least,
                                  {.hosts = &turn_.held->hosts});
      if (here && (!best || total(*here) <= total(*best))) best = std::move(here);
    }
    if (!best) return std::nullopt;

    Hold hold = hold_on(HoldKind::kWait, request, best->placement);
    if (turn_.self.team != nullptr) {
      const ChipCounts charge = charge_for(turn_.facts.cache, request, best->placement);
      if (!is_within_tier(turn_, charge) || turn_.quota.over_limit(turn_.group.id, charge))
        return std::nullopt;
    }
    hold.lendable = lends_;
    hold.waits_for = std::move(best->victims);
    std::erase_if(hold.waits_for, [this](OwnerId owner) { return can_evict(owner); });
    std::ranges::sort(hold.waits_for);
    return hold;
  }

 private:
  [[nodiscard]] bool can_evict(OwnerId owner) const {
    // A pod that is being bound can be evicted in a moment.
    const auto is_being_bound = [this](const PodRecord* pod) {
      return turn_.facts.commit.binder.in_doubt(pod->id);
    };
    // A refused eviction is retried from time to time, and the hold must not move with each retry.
    const auto was_denied = [this](const PodRecord* pod) {
      return turn_.facts.commit.dry_runs.was_denied(pod->id);
    };
    if (!lends_ || !grounds_against(turn_, owner) || is_bystander(turn_, owner)) return false;
    const Pods pods = pods_of(turn_.facts, owner);
    return std::ranges::none_of(pods, was_denied) &&
           (cost_of_ending(turn_.facts, owner) || std::ranges::any_of(pods, is_being_bound));
  }

  [[nodiscard]] std::optional<Cost> wait_for(OwnerId owner) const {
    // A workload that is restarting, or has cleared its room, is waited for like one that runs.
    const auto hold = owner.as<HoldId>();
    if (hold) {
      const HoldKind kind = turn_.facts.ledger.holds.find(*hold)->kind;
      if (kind == HoldKind::kWait || (kind == HoldKind::kCleared && turn_.yields))
        return std::nullopt;
    }
    const Lot lot = lot_of(turn_.facts, owner);
    if (can_evict(owner)) return Cost{.pods = 1, .lot = lot};
    const auto pod = owner.as<PodId>();
    const auto& outlasted = turn_.workload.history.patience.outlasted;
    // A workload that has only cleared its room has all its run ahead of it.
    const bool is_endless =
        (hold && turn_.facts.ledger.holds.find(*hold)->kind == HoldKind::kCleared) ||
        (pod && turn_.facts.cache.stuck().contains(*pod) &&
         !is_expected_to_end(turn_.facts, *turn_.facts.cache.find(*pod))) ||
        (!outlasted.empty() && std::ranges::binary_search(outlasted, stored_key_of(turn_, owner)));
    int pods = 1;
    if (const GangGroup* other = turn_.facts.gangs.find(owner);
        other && !other->summary.active.empty())
      pods = other->summary.active.front()->summary.spec.size;
    if (hold) pods = static_cast<int>(turn_.facts.ledger.holds.find(*hold)->room.spots.size());
    return Cost{
        .long_runners = is_endless ? 1 : 0, .wait = wait_for_gang_of(pods), .pods = 1, .lot = lot};
  }

  // Owners that the holder can evict add nothing, so they are no reason to move the hold.
  [[nodiscard]] std::pair<int, int64_t> total(const VictimSet& victim_set) const {
    Cost cost;
    for (const OwnerId owner : victim_set.victims) cost += *wait_for(owner);
    return {cost.long_runners, cost.wait};
  }

  const Turn& turn_;
  const bool lends_;
};

}  // namespace

Duration patience_of(const Config& config, const state::Patience& patience) {
  const Duration first = std::max<Duration>(kPatience * config.starvation_timeout, 1s);
  return doubled(first, patience.rests, std::max(first, kLongestPatience));
}

std::optional<Verdict> hold_room(const Turn& turn) {
  if (!turn.may_hold || !turn.bid.within_limit) return std::nullopt;
  Verdict verdict{.hold = RoomChoice(turn).choose(), .patience = turn.workload.history.patience};
  if (!verdict.hold) return std::nullopt;
  state::Patience& patience = *verdict.patience;
  const Time now = turn.facts.now();
  const int blockers = count_blockers(turn.fleet(), *verdict.hold);
  // A hold that is taken again at once is the same hold, as it would be to a new leader.
  const bool is_new = turn.held == nullptr && turn.workload.hold_dropped_at < now - kShortestGap;
  if (is_new || !patience.fewest_blockers || blockers < *patience.fewest_blockers) {
    patience.fewest_blockers = blockers;
    patience.gained_at = now;
  } else if (turn.is_out_of_patience) {
    patience.rests_until = now + patience_of(turn.facts.config(), patience);
    ++patience.rests;
    patience.outlasted.clear();
    for (const OwnerId owner : verdict.hold->waits_for)
      patience.outlasted.push_back(stored_key_of(turn, owner));
    std::ranges::sort(patience.outlasted);
    verdict.hold.reset();
  }
  return verdict;
}

Lender::Lender(const Facts& facts, const Hold& hold, Contender holder)
    : facts_(facts), holder_(holder) {
  for (const OwnerId owner : hold.waits_for) {
    const auto pod = owner.as<PodId>();
    if (const PodRecord* record = pod ? facts.cache.find(*pod) : nullptr;
        record != nullptr && is_expected_to_end(facts, *record))
      continue;
    const GangGroup* group = facts.gangs.find(owner);
    const auto end = group != nullptr ? group->declared_end() : std::nullopt;
    needed_at_ = std::max(needed_at_, end.value_or(needed_at_));
    // A group that is past its declared end may run for any length of time.
    is_needed_soon_ &= end && *end <= facts.now() + kShortestLoan && !facts.has_come(*end);
  }
}

uint64_t Lender::digest() const {
  return Digest().add(needed_at_.time_since_epoch().count()).add(is_needed_soon_ ? 1 : 0).value();
}

bool Lender::lends_to(const GangGroup& waiter, Contender guest) const {
  const Terms& terms = waiter.summary.terms;
  if (terms.interruptible == false || is_shielded(guest, holder_)) return false;
  if (terms.max_runtime && facts_.now() + *terms.max_runtime <= needed_at_) return true;
  const bool is_evictable_at_once =
      may_take(holder_, guest) && (holder_.tier.priority > guest.tier.priority ||
                                   (facts_.config().min_run_time == Duration(0) &&
                                    waiter.summary.priorities.lowest_with_chips));
  return !is_needed_soon_ && (terms.interruptible == true || is_evictable_at_once);
}

}  // namespace slicepack::engine
