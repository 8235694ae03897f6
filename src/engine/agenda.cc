#include "engine/agenda.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/binder.h"
#include "engine/cluster.h"
#include "engine/evictor.h"
#include "engine/holds.h"
#include "engine/lifecycle.h"
#include "engine/nominator.h"
#include "engine/queue.h"
#include "engine/refusals.h"
#include "engine/roster.h"
#include "engine/singles.h"

namespace slicepack::engine {
namespace {

// A pod that came in a call is forgotten if the watch does not show it within this time.
constexpr Duration kUnconfirmedTime = std::chrono::minutes(2);

void ring_alarms(State& s) {
  while (const auto id = s.alarms.take_due(s.now)) {
    if (*id >= kEventAlarm) {
      s.units_to_review.insert(*id - kEventAlarm);
    } else if (Unit* unit = s.find_unit(*id)) {
      s.review(*unit);
      if (unit->place) s.replan(*unit);
    } else if (const PodRecord* record = s.find_pod(*id)) {
      s.review(*record);
    } else if (s.evictions.contains(*id)) {
      retry_eviction(s, *id);
    } else if (s.holds.contains(*id)) {
      drop_hold(s, *id);
    }
  }
}

void review_pod(State& s, PodRecord& record) {
  const Pending& pending = *record.pending;
  if (!pending.confirmed && !record.bound() &&
      s.due(record.id, pending.known_since + kUnconfirmedTime)) {
    remove_pod(s, record, /*bury=*/false);
    return;
  }
  review_binding(s, record);
  if (!record.ours) return;
  review_seat(s, record);
  review_refusals(s, record);
  review_single(s, record);
  review_nomination(s, record);
  announce_mistake(s, record);
}

// One step of the work that has been noted. Each kind waits until the kinds above it are done, so
// that it never acts on a stale roll, or on a seat that is about to be given back.
bool step(State& s) {
  if (!s.undealt.empty() || !s.families_with_gaps.empty()) {
    deal(s);
  } else if (s.active() && !s.marked_pods.empty()) {
    resume_evictions(s);
  } else if (!s.units_to_review.empty()) {
    const OwnerId id = s.units_to_review.extract(s.units_to_review.begin()).value();
    if (Unit* unit = s.find_unit(id)) review_unit(s, *unit);
  } else if (s.queue_stirred || !s.freed.empty()) {
    serve_queue(s);
  } else if (s.active() && !s.freed_for_singles.empty()) {
    wake_parked(s);
  } else if (!s.pods_to_review.empty()) {
    const OwnerId id = s.pods_to_review.extract(s.pods_to_review.begin()).value();
    if (PodRecord* record = s.find_pod(id); record != nullptr && record->pending) {
      review_pod(s, *record);
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace

void catch_up(State& s, Time now) {
  s.now = std::max(s.now, now);
  ring_alarms(s);
  while (step(s)) {
  }
}

}  // namespace slicepack::engine
