#include "engine/queue.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/holds.h"
#include "engine/lifecycle.h"
#include "engine/preemption.h"
#include "engine/repair.h"
#include "engine/reservations.h"
#include "engine/starvation.h"
#include "placement/diagnosis.h"
#include "placement/planner.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// A search that reached its bound is dear, so it must not be repeated at every event.
constexpr Duration kSearchPause = 10s;

std::shared_ptr<const Request> shared_request(State& s, Unit& unit) {
  Request request = request_of(s, unit, draft_unit(s, unit));
  for (const auto& [place, other] : s.queue) {
    if (other->request && other->request->gangs == request.gangs) return other->request;
  }
  return std::make_shared<const Request>(std::move(request));
}

bool concerns_any(const State& s, const Request& request, const Touched& touched) {
  return touched.all || std::ranges::any_of(touched.hosts, [&](HostId id) {
           const Host* host = s.fleet.find(id);
           return host != nullptr && concerns(request, *host);
         });
}

// Those of the hosts that no gang has claimed.
Touched unclaimed(const State& s, Touched touched) {
  std::erase_if(touched.hosts, [&](HostId id) {
    const Host* host = s.fleet.find(id);
    return host != nullptr && std::ranges::any_of(host->loads, [&](const Load& load) {
             return load.kind == LoadKind::kClaim && !s.holds.contains(load.owner);
           });
  });
  return touched;
}

bool wants_only_slices(const Request& request) {
  return std::ranges::all_of(request.gangs, [](const GangRequest& gang) {
    return gang.slice && std::ranges::none_of(gang.members, &Want::outside);
  });
}

std::vector<HostId> hosts_of(const Unit& unit) {
  std::vector<HostId> hosts;
  for (const Berth& berth : unit.berths) {
    for (const Seat& seat : berth.seats) hosts.push_back(seat.host);
  }
  std::ranges::sort(hosts);
  return hosts;
}

// What this round has found out about one request.
struct Finding {
  std::optional<bool> concerned;
  VerdictPtr verdict;  // Set once it has failed.
  bool cannot_preempt = false;
  bool hold_considered = false;
};

class Round {
 public:
  explicit Round(State& s)
      : s_(s), touched_(std::exchange(s.freed, {})), unclaimed_(unclaimed(s, touched_)) {}

  void run() {
    s_.queue_stirred = false;
    for (auto next = s_.queue.begin(); next != s_.queue.end();) {
      const Place place = next->first;
      Unit& unit = *next->second;
      const size_t waiting = s_.queue.size();
      if (unit.muster.started) {
        serve_started(unit);
      } else {
        serve_unstarted(unit);
      }
      if (!s_.freed.empty() || overtaken_) {
        s_.freed.add(touched_);
        s_.queue_stirred = true;
        break;
      }
      next = s_.queue.size() == waiting ? std::next(next) : s_.queue.upper_bound(place);
    }
    refresh_reasons();
  }

 private:
  // Room that was taken changes the numbers in the others' reasons.
  void refresh_reasons() {
    if (filled_.empty()) return;
    std::unordered_map<const Request*, bool> concerned;
    for (const auto& [place, unit] : s_.queue) {
      if (!unit->request) continue;
      const auto [known, added] = concerned.try_emplace(unit->request.get());
      if (added) known->second = concerns_any(s_, *unit->request, filled_);
      if (known->second) s_.replan(*unit);
    }
  }

  // Pods come and go inside other gangs' slices all the time. That is nothing to a waiter that
  // needs slices of its own, unless it could evict those gangs. Like waiters share the first one's
  // answer, and it has the highest priority.
  [[nodiscard]] const Touched& room_that_matters_to(const Unit& unit) const {
    const bool may_evict =
        s_.config.preemption && s_.priorities.begin()->first < unit.muster.top_priority;
    return may_evict || !wants_only_slices(*unit.request) ? touched_ : unclaimed_;
  }

  void serve_unstarted(Unit& unit) {
    // Its review has yet to say what it now wants.
    if (!unit.request) return;
    const std::shared_ptr<const Request> request = unit.request;
    Finding& finding = findings_[request];
    if (!unit.needs_plan) {
      if (!touched_.all && unit.verdict && is_infeasible(unit.verdict->reason)) return;
      if (!finding.concerned) {
        finding.concerned = concerns_any(s_, *request, room_that_matters_to(unit));
      }
      if (!*finding.concerned) return;
    }
    unit.needs_plan = !s_.due(unit.id, unit.plan_not_before);
    if (unit.needs_plan) return;

    const Owners passed = holds_passed_by(s_, unit);
    // Those behind see no more room than those ahead, unless some is held for them.
    const bool favoured = owns_hold(s_, unit);
    VerdictPtr verdict = favoured ? nullptr : finding.verdict;
    if (!verdict) {
      const View view(s_.fleet, Horizon::kNow, &passed);
      Budget budget;
      auto placement = plan(view, *request, budget);
      if (placement) {
        if (!passed.empty() && !favoured) spare_holds(*request, *placement);
        admit(unit, *placement);
        return;
      }
      verdict = finding.verdict = verdict_of(diagnose(view, *request, placement.error()));
    }
    if (unit.setbacks.refusals > 0) {
      back_off(s_, unit);
      return;
    }
    wait(unit, *request, passed, verdict, finding);
  }

  // A unit that may pass a hold does not undo it while there is as good room elsewhere.
  void spare_holds(const Request& request, Placement& placement) const {
    Budget budget;
    auto elsewhere = plan(View(s_.fleet), request, budget);
    if (elsewhere && elsewhere->option == placement.option) placement = std::move(*elsewhere);
  }

  void wait(Unit& unit, const Request& request, const Owners& passed, VerdictPtr verdict,
            Finding& finding) {
    const bool undecided = std::holds_alternative<why::SearchLimit>(verdict->reason);
    if (undecided) unit.plan_not_before = s_.now + kSearchPause;
    if (undecided || is_infeasible(verdict->reason)) {
      drop_hold(s_, unit);
    } else if (preempt_for(s_, unit, request, passed, finding.cannot_preempt)) {
      verdict = verdict_of(why::Draining{static_cast<int>(s_.holds.at(*unit.hold).hosts.size())});
    } else if (const Hold* held = hold_of(s_, unit); held != nullptr &&
                                                     held->kind == HoldKind::kStarvation &&
                                                     held->since == s_.now && !held->disturbed) {
      // A hold moves once in a moment. It is drawn to pools that are partly held already, and would
      // chase the hold that it pushes out of one from pool to pool.
      finding.hold_considered = true;
    } else {
      guard_against_starvation(s_, unit, request, passed, finding.hold_considered);
    }
    set_verdict(s_, unit, std::move(verdict));
  }

  void admit(Unit& unit, const Placement& placement) {
    const int seats = unit.muster.together ? static_cast<int>(unit.request->members()) : 0;
    if (s_.barrier_seats + seats > s_.config.barrier_capacity) {
      s_.behind_barrier.insert(unit.id);
      if (seats > s_.config.barrier_capacity) drop_hold(s_, unit);
      set_verdict(s_, unit, verdict_of(why::BarrierFull{seats, s_.config.barrier_capacity}));
      return;
    }
    s_.barrier_seats += unit.barrier_seats = seats;
    // Planning again in the same moment is no progress.
    if (unit.released_at != s_.now || unit.setbacks.refusals > 0) unit.progress_at = s_.now;
    dequeue(s_, unit);
    take(unit, draft_unit(s_, unit), placement);
    s_.review(unit);
  }

  void take(Unit& unit, const std::vector<Draft>& drafts, const Placement& placement) {
    drop_holds_of(s_, unit);
    const size_t reviews = s_.units_to_review.size();
    for (size_t g = 0; g < drafts.size(); ++g) {
      reserve(s_, unit, drafts[g], placement.gangs[g], placement.option);
      if (!unit.muster.started) filled_.add(placement.gangs[g].hosts.front()->id);
    }
    // Someone has lost a reservation, and is not back in the queue yet.
    overtaken_ |= s_.units_to_review.size() > reviews;
  }

  void serve_started(Unit& unit) {
    if (!std::exchange(unit.needs_plan, false) && !has_stake(unit)) return;
    const std::vector<HostId> before = hosts_of(unit);
    for (auto next = unit.berths.begin(); next != unit.berths.end();) {
      Berth& berth = *next++;
      if (berth.makeshift) release_berth(s_, unit, berth, Freed::kQuietly);
    }
    const Owners passed = holds_passed_by(s_, unit);
    std::vector<Draft> drafts = draft_unit(s_, unit);
    VerdictPtr verdict;
    if (!drafts.empty() && !complete(unit, drafts, passed)) {
      verdict = salvage(unit, std::move(drafts), passed);
    }
    unit.needs_plan = false;
    const std::vector<HostId> after = hosts_of(unit);
    for (const HostId host : before) {
      if (!std::ranges::binary_search(after, host)) s_.free_up(host);
    }
    const bool settled = !verdict && std::ranges::none_of(unit.berths, &Berth::makeshift);
    set_verdict(s_, unit, std::move(verdict));
    if (!relocate(s_, unit, passed) && settled) dequeue(s_, unit);
  }

  bool has_stake(const Unit& unit) const {
    if (touched_.all) return true;
    return std::ranges::any_of(touched_.hosts, [&](HostId id) {
      const Host* host = s_.fleet.find(id);
      return host != nullptr && std::ranges::any_of(unit.muster.active, [&](const Gang* gang) {
               return !is_tpu_gang(*gang) || host->chips > 0 || !gang->roll.unbound.empty();
             });
    });
  }

  // Room for all these gangs: free room if possible, else room that is draining, else room that
  // unstarted units have reserved.
  bool complete(Unit& unit, const std::vector<Draft>& drafts, const Owners& passed) {
    const Request request = request_of(s_, unit, drafts);
    const auto attempt = [&](Horizon horizon, const Owners& ignored) {
      Budget budget;
      const auto placement = plan(View(s_.fleet, horizon, &ignored), request, budget);
      if (placement) take(unit, drafts, *placement);
      return placement.has_value();
    };
    if (attempt(Horizon::kNow, passed) || attempt(Horizon::kDrained, passed)) return true;
    // A unit that is being deleted lacks members too, and must not upset anyone for them.
    const auto has_pods = [](const Draft& d) { return d.gang && !d.gang->roll.unbound.empty(); };
    if (std::ranges::none_of(drafts, has_pods)) return false;
    Owners unstarted = passed;
    for (const auto& [id, other] : s_.units) {
      if (!other.muster.started && !other.berths.empty()) unstarted.insert(id);
    }
    return unstarted.size() > passed.size() && attempt(Horizon::kDrained, unstarted);
  }

  // There is no drop for a started unit: each gang, and each member of a started gang, gets what
  // there is. Returns why some do not.
  VerdictPtr salvage(Unit& unit, std::vector<Draft> drafts, const Owners& passed) {
    const bool alone = drafts.size() == 1;
    std::vector<Draft> left;
    for (Draft& draft : drafts) {
      const bool hopeless = alone || (!left.empty() && left.back().request == draft.request);
      if (hopeless || !complete(unit, {draft}, passed)) left.push_back(std::move(draft));
    }
    if (left.empty()) return nullptr;
    const Request request = request_of(s_, unit, left);
    const View view(s_.fleet, Horizon::kDrained, &passed);
    // A gang whose slice is damaged says so itself; the verdict is for the others.
    std::vector<Draft> unexplained = left;
    std::erase_if(unexplained, [&](const Draft& d) { return d.gang && damage_to(s_, *d.gang); });
    VerdictPtr verdict = verdict_of(diagnose(
        view, unexplained.empty() ? request : request_of(s_, unit, unexplained), Miss::kNoFit));
    if (unit.setbacks.cause && std::ranges::any_of(left, [](const Draft& draft) {
          return std::ranges::any_of(draft.request.members,
                                     [](const Want& want) { return !want.refused.empty(); });
        })) {
      verdict = unit.setbacks.cause;
    }
    bool cannot_preempt = false;
    if (preempt_for(s_, unit, request, passed, cannot_preempt)) return verdict;
    for (Draft& draft : left) {
      if (draft.request.bound.empty() || (draft.request.slice && draft.request.home == nullptr)) {
        continue;
      }
      draft.request.partial = true;
      Budget budget;
      if (const auto placement = plan(view, request_of(s_, unit, {draft}), budget)) {
        reserve(s_, unit, draft, placement->gangs[0], placement->option);
        unit.berths.back().makeshift = true;
      }
    }
    return verdict;
  }

  State& s_;
  Touched touched_;
  Touched unclaimed_;
  Touched filled_;
  bool overtaken_ = false;
  std::unordered_map<std::shared_ptr<const Request>, Finding> findings_;
};

}  // namespace

bool concerns(const Request& request, const Host& host) {
  const GangRequest* last = nullptr;
  const size_t options = request.options();
  for (const GangRequest& gang : request.gangs) {
    if (last != nullptr && *last == gang) continue;
    last = &gang;
    for (size_t option = 0; option < options; ++option) {
      for (const Host::Link link : host.links) {
        if (gang.slice && gang.slice->accepts(Shape::of(*link.slice)) &&
            selects(gang, option, *link.slice)) {
          return true;
        }
      }
      const Need* checked = nullptr;
      for (const Want& want : gang.members) {
        if ((gang.slice && !want.outside) || want.need.get() == checked) continue;
        checked = want.need.get();
        if (obstacle(host, *checked, option) == Obstacle::kNone) return true;
      }
    }
  }
  return false;
}

void enqueue(State& s, Unit& unit) {
  const Muster& muster = unit.muster;
  const Place place{!muster.started, -int64_t{muster.top_priority}, muster.created, unit.id};
  if (unit.place != place) {
    if (unit.place) s.queue.erase(*unit.place);
    unit.place = place;
    s.queue[place] = &unit;
    unit.needs_plan = true;
  }
  if (!muster.started && !unit.request) {
    unit.request = shared_request(s, unit);
    unit.needs_plan = true;
  }
  s.queue_stirred |= unit.needs_plan;
}

void dequeue(State& s, Unit& unit) {
  if (unit.place) s.queue.erase(*std::exchange(unit.place, std::nullopt));
  unit.request = nullptr;
}

void serve_queue(State& s) { Round(s).run(); }

}  // namespace slicepack::engine
