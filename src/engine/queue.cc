#include "engine/queue.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/completion.h"
#include "engine/holds.h"
#include "engine/lifecycle.h"
#include "engine/preemption.h"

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
        if (std::exchange(unit.needs_plan, false) || has_stake(unit))
          overtaken_ |= complete_started(s_, unit);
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
  // needs slices of its own, unless it could evict those gangs, or hold their slices now. Like
  // waiters share the first one's answer, and it has the highest priority.
  [[nodiscard]] const Touched& room_that_matters_to(const Unit& unit) const {
    const bool may_evict =
        s_.config.preemption && s_.priorities.begin()->first < unit.muster.top_priority;
    if (touched_.turn_passed) return touched_;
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
    overtaken_ |= reserve_all(s_, unit, draft_unit(s_, unit), placement);
    for (const GangPlacement& gang : placement.gangs) filled_.add(gang.hosts.front()->id);
    s_.review(unit);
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
