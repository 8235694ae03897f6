#include "engine/schedule/line.h"

#include <algorithm>

#include "engine/workloads/expedite.h"

namespace slicepack::engine {
namespace {

constexpr Duration kDueTogether = std::chrono::seconds(10);

// Records a straggler: a pod that should have ended long ago, in room that the preemptor has
// evicted for. Pods on a dead node may never end, but that room is lost anyway.
void note_straggler(const Facts& facts, Workload& preemptor) {
  state::History& history = preemptor.history;
  const bool may_have_one =
      history.awaits_victims || (history.failed_evictions > 0 && history.stragglers.empty());
  const Hold* hold = may_have_one ? facts.ledger.holds.of(preemptor.group->id) : nullptr;
  if (hold == nullptr || hold->kind != HoldKind::kCleared) return;
  for (const auto& [id, record] : facts.cache.stuck()) {
    const Host* host = facts.fleet().find(record->node());
    if (host == nullptr || host->is_lost() || !hold->hosts.contains(host->id) ||
        !bars_kept_room(facts, *record, *host) ||
        std::ranges::contains(history.stragglers, record->pod.ref.uid))
      continue;
    // Pods that were due to end together become stuck one after another, and count once.
    const auto was_due_with_it = [&](const std::string& uid) {
      const PodRecord* known = facts.cache.find(uid);
      return known != nullptr && known->pod.grace_ends && record->pod.grace_ends &&
             std::chrono::abs(*known->pod.grace_ends - *record->pod.grace_ends) < kDueTogether;
    };
    if (std::ranges::any_of(history.stragglers, was_due_with_it)) continue;
    history.stragglers.push_back(record->pod.ref.uid);
    if (std::exchange(history.awaits_victims, false)) ++history.failed_evictions;
    return;
  }
}

}  // namespace

bool Line::line_up_some(const std::vector<Waiter*>& waiters) {
  for (Waiter* waiter : waiters) add_entries(*waiter);
  std::ranges::stable_sort(entries_, {}, &Entry::rank);
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    const Waiter& waiter = *entry.waiter;
    return waiter.group().summary.started || entry.bid != waiter.ask.bids.data() ||
           (waiter.sorted_as == entry.rank && !wants_swap(*waiter.workload));
  });
}

void Line::line_up_all() {
  is_whole_ = true;
  entries_.clear();
  holders_.clear();
  const std::vector<Waiter*> waiters = parts_.queue.line();
  std::vector<Workload*> unstarted;
  for (const Waiter* waiter : waiters) {
    if (!waiter->group().summary.started) unstarted.push_back(waiter->workload);
  }
  if (std::ranges::any_of(unstarted, [](const Workload* each) { return wants_swap(*each); })) {
    swap_places(unstarted);
    for (const Workload* each : unstarted) parts_.quota.touch(each->group->id);
    parts_.quota.recount();
  }

  entries_.reserve(waiters.size());
  for (Waiter* waiter : waiters) {
    const size_t first = entries_.size();
    add_entries(*waiter);
    if (first < entries_.size()) waiter->sorted_as = entries_[first].rank;
  }
  if (std::ranges::is_sorted(entries_, {}, &Entry::rank)) return;
  std::ranges::stable_sort(entries_, {}, &Entry::rank);
  std::vector<GroupId> order;
  for (const Entry& entry : entries_) {
    if (entry.bid == entry.waiter->ask.bids.data()) order.push_back(entry.waiter->group().id);
  }
  parts_.queue.set_order(std::move(order));
}

void Line::add_entries(Waiter& waiter) {
  Workload& workload = *waiter.workload;
  const GangGroup& group = waiter.group();
  const Quota& quota = parts_.quota;
  parts_.queue.update(waiter, gate_);
  note_straggler(facts_, workload);
  const Hold* hold = facts_.ledger.holds.of(group.id);
  const Team* team = quota.team_of(group.id);
  const std::vector<Bid>& bids = waiter.ask.bids;
  const bool may_have_held =
      parts_.has_forgotten_holds &&
      workload.seniority().place.since + facts_.config().starvation_timeout <= facts_.now();
  for (const Bid& bid : bids) {
    Entry entry{.rank = {.recovers = workload.run && !workload.run->room,
                         .tier = workload.tier(bid.entitlement),
                         .place = workload.seniority().place,
                         .key = workload.key},
                .waiter = &waiter,
                .bid = &bid};
    if (hold != nullptr &&
        (bids.size() == 1 || quota.contender_of(hold->id).tier.entitlement() == bid.entitlement))
      entry.held = hold;
    if (group.summary.started || parts_.workloads.restarts.is_returning(workload)) {
      entry.rank.stage = Rank::Stage::kStarted;
    } else if (entry.held != nullptr) {
      entry.rank.stage = Rank::Stage::kHolding;
      entry.rank.place.since = hold->since;
    } else if (team != nullptr && !waiter.ask.wish.empty() && !may_have_held) {
      entry.rank.share = fair_share_.of(team, group.ns, waiter.ask.wish.all().front());
    }
    entries_.push_back(entry);
    if (entry.held == nullptr || hold->kind != HoldKind::kWait) continue;
    Holder& holder = holders_.emplace_back(entry.rank, hold);
    if (hold->lendable) holder.lender.emplace(facts_, *hold, Contender{entry.rank.tier, team});
  }
}

}  // namespace slicepack::engine
