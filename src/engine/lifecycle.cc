#include "engine/lifecycle.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/binder.h"
#include "engine/completion.h"
#include "engine/holds.h"
#include "engine/nominator.h"
#include "engine/queue.h"
#include "engine/refusals.h"
#include "engine/repair.h"
#include "engine/reservations.h"
#include "engine/roll.h"
#include "engine/roster.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackOff = 10s;
constexpr Duration kLongestBackOff = 10min;
// Other slices to try after a refusal, before backing off.
constexpr int kMaxRefusals = 3;
// How many timeouts long a unit may wait for its turn with a busy kube-scheduler.
constexpr int kBusyTimeouts = 10;

const PodRecord* find_unbound(const Unit& unit, auto predicate) {
  for (const Gang* gang : unit.muster.active) {
    const auto found = std::ranges::find_if(gang->roll.unbound, predicate);
    if (found != gang->roll.unbound.end()) return *found;
  }
  return nullptr;
}

// Required affinity to its own labels would pull the gang to wherever its earlier pods still are.
bool has_predecessors(const State& s, const Gang& gang) {
  const auto leaving = s.leaving.find(gang.ns);
  if (leaving == s.leaving.end()) return false;
  const Pod& pod = gang.roll.first->pod;
  return std::ranges::any_of(pod.pod_affinity, [&](const PodAffinityTerm& term) {
    return matches(term.selector, pod.labels) &&
           std::ranges::any_of(leaving->second, [&](const PodRecord* other) {
             return matches(term.selector, other->pod.labels) &&
                    s.fleet.find(other->pod.node)->present;
           });
  });
}

// What keeps an unstarted unit from having room, other than the lack of it.
std::optional<Reason> blocker(State& s, Unit& unit) {
  const Muster& muster = unit.muster;
  const auto any_gang = [&](auto predicate) {
    return std::ranges::any_of(muster.active, predicate);
  };
  if (any_gang([](const Gang* gang) { return gang->roll.evicting; })) return why::BeingEvicted();
  if (muster.disagreement) return muster.disagreement;
  if (muster.incomplete) {
    const bool known = !any_gang([&](const Gang* gang) {
      return gang->roll.spec.size == 0 || (muster.together && !is_tpu_gang(*gang));
    });
    // A gang that stays incomplete while it waits would only time out in its turn.
    if (muster.together && unit.berths.empty()) {
      unit.timed_out_once |= s.due(unit.id, unit.changed_at + s.config.assemble_timeout);
    }
    if (!known || (muster.together && unit.timed_out_once)) return muster.incomplete;
  }
  const auto refused = [](const PodRecord* record) { return refused_outright(*record); };
  if (const PodRecord* record = find_unbound(unit, refused)) {
    return why::Refused{.pod = record->pod.ref.name, .message = record->pod.unschedulable_message};
  }
  if (any_gang([&](const Gang* gang) { return has_predecessors(s, *gang); })) {
    s.behind_predecessors.insert(unit.id);
    return why::Predecessors();
  }
  if (!s.due(unit.id, unit.setbacks.until)) return unit.setbacks.cause->reason;
  return std::nullopt;
}

void stand_aside(State& s, Unit& unit, std::optional<Reason> reason) {
  release_all(s, unit);
  dequeue(s, unit);
  drop_hold(s, unit);
  unit.verdict = reason ? verdict_of(std::move(*reason)) : nullptr;
}

void check_timeout(State& s, Unit& unit) {
  const Duration timeout = s.config.assemble_timeout;
  if (!s.due(unit.id, unit.progress_at + timeout)) return;
  const auto absent = [](const PodRecord* record) { return !record->pending->call; };
  const auto untried = [](const PodRecord* record) {
    return !record->pending->has_arrived && record->pending->strikes.count == 0;
  };
  if (scheduler_is_busy(s) && find_unbound(unit, untried) != nullptr &&
      s.now < unit.progress_at + (kBusyTimeouts * timeout)) {
    s.alarms.set(unit.id, s.now + 1s);
    return;
  }
  if (find_unbound(unit, untried) != nullptr &&
      !s.due(unit.id, unit.progress_at + longest_silence(s))) {
    return;
  }
  unit.timed_out_once = true;
  const PodRecord* late = find_unbound(unit, absent);
  // An incomplete gang now stands aside by itself. Any other must let go here, even if every call
  // has come, or it would be reviewed without end.
  if (late == nullptr && !(unit.muster.together && unit.muster.incomplete)) {
    late = unit.muster.active.front()->roll.first;
  }
  if (late != nullptr) {
    why::TimedOut cause{.pod = late->pod.ref.name, .message = late->pod.unschedulable_message};
    if (is_ours(cause.message)) cause.message.clear();
    for (const Gang* gang : unit.muster.active) {
      cause.expected += static_cast<int>(gang->roll.unbound.size());
      cause.arrived += static_cast<int>(std::ssize(gang->roll.unbound) -
                                        std::ranges::count_if(gang->roll.unbound, absent));
    }
    unit.setbacks.cause = verdict_of(std::move(cause));
    back_off(s, unit);
  }
  s.review(unit);
}

void review_unstarted(State& s, Unit& unit) {
  if (auto reason = blocker(s, unit)) {
    stand_aside(s, unit, std::move(reason));
    return;
  }
  refit(s, unit);
  if (unit.berths.empty()) {
    enqueue(s, unit);
    return;
  }
  unit.verdict = nullptr;
  if (open_barrier(s, unit)) {
    announce_start(s, unit);
  } else {
    check_timeout(s, unit);
  }
}

bool lacks_room(const Unit& unit) {
  return std::ranges::any_of(unit.berths, &Berth::makeshift) ||
         unit.muster.gangs_missing > std::ranges::count(unit.berths, nullptr, &Berth::gang) ||
         std::ranges::any_of(unit.muster.active, [](const Gang* gang) {
           return gang->berth == nullptr && (!gang->roll.unbound.empty() || gang->roll.missing > 0);
         });
}

void review_started(State& s, Unit& unit) {
  leave_barrier(s, unit);
  refit(s, unit);
  if (open_barrier(s, unit)) return;
  review_vacancies(s, unit);
  const bool movable = review_damage(s, unit);
  if (lacks_room(unit) || movable) {
    enqueue(s, unit);
  } else {
    dequeue(s, unit);
    drop_hold(s, unit);
    unit.verdict = nullptr;
  }
}

void recount(State& s, Unit& unit) {
  bool stale = unit.changed;
  regroup(s, unit);
  for (Gang* gang : unit.gangs) {
    if (!std::exchange(gang->roll_stale, false)) continue;
    gang->roll = take_roll(*gang);
    gang->seats_stale = stale = true;
    update_claims(s, *gang);
  }
  if (!stale) return;
  const bool was_started = unit.muster.started;
  unit.muster = take_muster(unit);
  unit.request = nullptr;
  unit.needs_plan = true;
  // What was planned around bound members is no start for a gang that is free to move.
  if (was_started && !unit.muster.started) {
    release_all(s, unit);
    unit.progress_at = s.now;
  }
  // With the timeout gone, its members need watching one by one.
  if (!was_started && unit.muster.started) {
    for (const Gang* gang : unit.muster.active) {
      for (const PodRecord* record : gang->roll.unbound) s.review(*record);
    }
  }
  if (!std::exchange(unit.changed, false)) return;
  unit.changed_at = s.now;
  unit.setbacks = {};
  unit.victims.clear();
  if (const auto hold = unit.hold) s.holds.at(*hold).disturbed = true;
}

}  // namespace

void review_unit(State& s, Unit& unit) {
  recount(s, unit);
  s.behind_predecessors.erase(unit.id);
  if (unit.muster.active.empty()) {
    stand_aside(s, unit, std::nullopt);
    unit.timed_out_once = false;
    unit.patience = {};
    s.alarms.cancel(unit.id);
    if (unit.gangs.empty()) {
      s.units_by_key.erase(unit.key);
      s.units.erase(s.units.find(unit.id));
    }
    return;
  }
  if (!s.active()) {
    stand_aside(s, unit, why_inactive(s.mode));
    // Whoever leads meanwhile may say something else.
    unit.announced.clear();
    unit.announce_at.reset();
    return;
  }
  if (unit.muster.started) {
    review_started(s, unit);
  } else {
    review_unstarted(s, unit);
  }
  review_announcement(s, unit);
}

void review_seat(State& s, PodRecord& record) {
  Pending& pending = *record.pending;
  const Seat* seat = pending.seat;
  const auto host = seat != nullptr && !seat->draining ? std::optional(seat->host) : std::nullopt;
  if (record.bound() || host == pending.planned) return;
  pending.planned = host;
  pending.strikes = {};
  pending.has_arrived = false;
  pending.allowed.clear();
  fail_call(s, record, "reservation_dropped",
            (host ? "the gang's plan has changed: " : "the gang's reservation was dropped: ") +
                reason_for(s, record, Detail::kStable));
  aim(s, record, host ? s.fleet.find(*host)->name() : "");
}

void note_refusal(State& s, Gang& gang, why::Refused refusal) {
  Unit& unit = *gang.unit;
  unit.setbacks.cause = verdict_of(std::move(refusal));
  unit.request = nullptr;
  if (unit.muster.started) {
    release_berth(s, unit, *gang.berth);
  } else if (++unit.setbacks.refusals > kMaxRefusals) {
    back_off(s, unit);
  } else {
    release_all(s, unit);
  }
  s.review(unit);
}

void note_acceptance(State& s, Unit& unit) {
  // A host can be on offer only until the other members arrive, so this must not go on for ever.
  if (unit.setbacks.count <= 2) unit.setbacks.until = std::min(unit.setbacks.until, s.now);
  unit.request = nullptr;
  s.replan(unit);
  s.review(unit);
}

void note_failed_binding(State& s, Unit& unit, why::BindingRefused refusal) {
  // The back-off only bites if no other member gets bound.
  if (unit.setbacks.until > s.now) return;
  unit.setbacks.cause = verdict_of(std::move(refusal));
  unit.setbacks.until = s.now + doubled(1s, unit.setbacks.count++, kLongestBackOff);
}

void back_off(State& s, Unit& unit) {
  Setbacks& setbacks = unit.setbacks;
  const Duration first = std::min(kFirstBackOff, s.config.assemble_timeout);
  setbacks.until = s.now + doubled(first, setbacks.count++, kLongestBackOff);
  setbacks.trusted_at = setbacks.until + kLongestBackOff;
  setbacks.evicted_in_vain = !unit.victims.empty();
  setbacks.refusals = 0;
  setbacks.avoided_slices.clear();
  unit.request = nullptr;
  stand_aside(s, unit, setbacks.cause->reason);
  s.review(unit);
}

}  // namespace slicepack::engine
