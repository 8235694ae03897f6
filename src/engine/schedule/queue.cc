#include "engine/schedule/queue.h"

#include <algorithm>

#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

// Whether every unbound member is known not to be rejected outright, and has been shown by the
// watch. Until then an eviction could be in vain: a call may be about a pod that has gone, or come
// before the watch shows that earlier pods have freed room.
bool is_vetted(const Cache& cache, const GangGroup& group) {
  const auto vetted = [&](const PodRecord* record) {
    return record->pending->confirmed &&
           (record->vetting().passed || cache.may_bind_directly(*record));
  };
  // Members tend to be vetted in order, so the last is the likeliest to fail the test.
  return std::ranges::all_of(group.summary.active | std::views::reverse, [&](const Gang* gang) {
    return std::ranges::all_of(gang->summary.unbound | std::views::reverse, vetted);
  });
}

// Equal requests have equal hashes.
uint64_t hash_of(const Request& request) {
  const Want& first = request.gangs.front().members.front();
  return Digest()
      .add(request.members())
      .add(std::bit_cast<uintptr_t>(first.need.get()))
      .add(first.footprint && !first.footprint->inert() ? first.footprint->hash() : 0)
      .value();
}

}  // namespace

void Queue::enqueue(Workload& workload) {
  const GroupId id = workload.group->id;
  Waiter& waiter = waiters_[id];
  waiter.workload = &workload;
  ++waiter.reviews;
  waiter.is_quiet = false;
  not_quiet_.insert(id);
  if (!std::exchange(waiter.is_queued, true)) {
    ++namespaces_[workload.group->ns];
    ++arrivals_;
  }
  if (ordered_.insert(id).second) order_.push_back(id);
}

void Queue::dequeue(Workload& workload, WaitReasonPtr reason) {
  const GroupId id = workload.group->id;
  if (!reason && !waiters_.contains(id)) return;
  Waiter& waiter = waiters_[id];
  not_quiet_.erase(id);
  if (waiter.is_queued && --namespaces_[workload.group->ns] == 0)
    namespaces_.erase(workload.group->ns);
  waiter = {.workload = &workload, .reviews = waiter.reviews + 1, .reason = std::move(reason)};
}

void Queue::forget(GroupId group) { waiters_.erase(group); }

void Queue::report(Waiter& waiter, WaitReasonPtr reason) {
  if (waiter.reason == reason) return;
  if (!waiter.reason || !reason || waiter.reason->text != reason->text)
    facts_->context.publish(ReasonChanged{&waiter.group()});
  waiter.reason = std::move(reason);
}

void Queue::set_quiet(Waiter& waiter, bool is_quiet) {
  if (!waiter.is_queued || std::exchange(waiter.is_quiet, is_quiet) == is_quiet) return;
  if (is_quiet) {
    not_quiet_.erase(waiter.group().id);
  } else {
    not_quiet_.insert(waiter.group().id);
  }
}

std::vector<Waiter*> Queue::all_but_quiet() {
  std::vector<Waiter*> waiters;
  waiters.reserve(not_quiet_.size());
  for (const GroupId id : not_quiet_) waiters.push_back(&waiters_[id]);
  return waiters;
}

std::vector<Waiter*> Queue::line() {
  std::vector<Waiter*> line;
  line.reserve(order_.size());
  std::erase_if(order_, [&](GroupId id) {
    Waiter* waiter = waiters_.find(id);
    if (waiter == nullptr || !waiter->is_queued) return ordered_.erase(id) > 0;
    line.push_back(waiter);
    return false;
  });
  return line;
}

std::vector<const Waiter*> Queue::line() const {
  std::vector<const Waiter*> line;
  for (const GroupId id : order_) {
    if (const Waiter& waiter = of(id); waiter.is_queued && !waiter.ask.bids.empty())
      line.push_back(&waiter);
  }
  return line;
}

RequestPtr Queue::intern(const RequestPtr& request) {
  if (!request) return nullptr;
  const uint64_t hash = hash_of(*request);
  for (auto [at, end] = requests_.equal_range(hash); at != end; ++at) {
    if (RequestPtr known = at->second.lock(); known && known->gangs == request->gangs) return known;
  }
  if (requests_.size() >= sweep_at_) {
    std::erase_if(requests_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = std::max(sweep_at_, 2 * requests_.size());
  }
  requests_.emplace(hash, request);
  return request;
}

void Queue::update(Waiter& waiter, const Gate& gate) {
  const Fleet& fleet = facts_->fleet();
  const GangGroup& group = waiter.group();
  Ask& ask = waiter.ask;
  // A located request points at hosts and slices, so it is not shared and depends on the fleet.
  const bool is_located = group.summary.started || waiter.workload->elastic.first;
  const auto basis = [&] {
    return Digest()
        .add(waiter.reviews)
        .add(expiries_)
        .add(fleet.footprints().edition())
        .add(ask.has_rules || group.summary.started ? fleet.catalog().edition() : 0)
        .add(is_located ? fleet.edition() : 0)
        .value();
  };
  if (ask.basis != basis()) {
    RequestPtr request = std::make_shared<const Request>(
        request_of(*facts_, *waiter.workload, drafts_of(*facts_, group)));
    if (!is_located) request = intern(request);
    const auto any_member = [&](const auto& test) {
      return group.find_unbound([&](const PodRecord& member) { return test(*member.footprint); }) !=
             nullptr;
    };
    ask = {.request = request,
           .has_rules = request->has_rules(),
           .has_unknown_rule = any_member(
               [this](const Footprint& pod) { return facts_->cache.has_unknown_host_rule(pod); }),
           .minds_company = any_member([](const Footprint& pod) {
             const Rules& own = pod.rules();
             return !own.affinity.empty() || !own.spread.empty() || !own.claims.empty();
           }),
           .wants_only_slices = wants_only_slices(*request),
           .is_backed = is_backed(group, *request),
           .is_vetted = is_vetted(facts_->cache, group),
           .demand = group.summary.started ? 0 : gate.demand_of(group, request->members())};
    ask.basis = basis();
  }
  update_bids(waiter);
}

// A waiter that accepts several accelerators may be booked or guaranteed on some, and borrow
// others.
void Queue::update_bids(Waiter& waiter) {
  const GangGroup& group = waiter.group();
  Ask& ask = waiter.ask;
  const Team* team = quota_->team_of(group.id);
  if (team == nullptr || group.summary.started) {
    if (ask.bids.empty()) ask.bids.push_back({.request = ask.request, .within_limit = ask.request});
    if (team != nullptr)
      ask.bids.front().entitlement = quota_->contender_of(group.id).tier.entitlement();
    ask.bids.front().limit =
        team != nullptr ? quota_->outgrown_limit(*waiter.workload) : std::nullopt;
    return;
  }
  const uint64_t basis = Digest().add(quota_->edition(team)).add(facts_->fleet().edition()).value();
  if (std::exchange(ask.bids_basis, basis) == basis) return;
  const Cache& cache = facts_->cache;
  ask.wish = {};
  ask.wish.add_wishes(cache, *ask.request);
  const auto narrowed = [&](const RequestPtr& request, const ChipCounts& wish,
                            const ChipTest& test) {
    const RequestPtr narrower = narrow(cache, *team, request, wish, test);
    return narrower == request || (narrower && !narrower->near.empty()) ? narrower
                                                                        : intern(narrower);
  };
  const auto bid_for = [&](Entitlement entitlement, const RequestPtr& request) {
    Bid bid{entitlement, request, request};
    if (team->limit.empty()) return bid;
    ChipCounts wish;
    wish.add_wishes(cache, *request);
    bid.within_limit = narrowed(request, wish, [&](const ChipCounts& chips) {
      auto limit = quota_->over_limit(group.id, chips);
      if (limit && !bid.limit) bid.limit = limit;
      return !limit;
    });
    return bid;
  };

  // The old bids keep their requests alive until replaced, so the new bids get the same objects.
  std::vector<Bid> bids;
  const auto fits_booking = [&](const ChipCounts& chips) {
    return quota_->fits_booking(group.id, chips);
  };
  if (const RequestPtr booked =
          quota_->has_bookings(team) ? narrowed(ask.request, ask.wish, fits_booking) : nullptr) {
    bids.push_back({Entitlement::kBooked, booked, booked});
    if (booked == ask.request) {
      ask.bids = std::move(bids);
      return;
    }
  }
  const RequestPtr guaranteed = narrowed(ask.request, ask.wish, [&](const ChipCounts& chips) {
    return quota_->fits_guarantee(group, chips);
  });
  if (guaranteed) bids.push_back(bid_for(Entitlement::kGuaranteed, guaranteed));
  // Members that span slices keep all of each, so their charge is known only from their placement.
  if (guaranteed != ask.request ||
      std::ranges::any_of(ask.request->gangs, &GangRequest::spans_slices))
    bids.push_back(bid_for(Entitlement::kBorrowed, ask.request));
  ask.bids = std::move(bids);
}

}  // namespace slicepack::engine
