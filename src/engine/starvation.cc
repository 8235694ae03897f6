#include "engine/starvation.h"

#include <algorithm>

#include "engine/holds.h"
#include "engine/queue.h"
#include "placement/slice_choice.h"
#include "placement/victims.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// How many starvation timeouts a hold may last without gain. It doubles each time that the hold has
// passed on, so that a waiter outlasts any job that does end. Giving up wastes all the room that
// has drained, so by default it is six hours, which most training jobs are shorter than.
constexpr int kPatience = 72;
constexpr Duration kLongestPatience = 7 * 24h;
// Choosing among nodes is dearer than choosing among slices, so it is not done at every event.
constexpr Duration kNodeHoldPause = 5s;

bool contested_ahead(const State& s, const Unit& unit, const Request& request) {
  return std::ranges::any_of(s.holds, [&](const auto& entry) {
    const Hold& other = entry.second;
    if (other.kind != HoldKind::kStarvation || other.unit == unit.id || *unit.place < other.place) {
      return false;
    }
    return concerns(request, *s.fleet.find(other.hosts.front())) ||
           concerns(request, *s.fleet.find(other.hosts.back()));
  });
}

// The pods and reservations that the hold still waits for.
int count_blockers(const State& s, const Hold& held, const std::vector<OwnerId>& blockers) {
  const Owners owners(blockers.begin(), blockers.end());
  int count = 0;
  for (const HostId host : held.hosts) {
    count += static_cast<int>(std::ranges::count_if(s.fleet.find(host)->loads, [&](const Load& l) {
      return l.kind != LoadKind::kClaim && owners.contains(l.owner);
    }));
  }
  return count;
}

Duration patience_of(const State& s, const Unit& unit) {
  const Duration first = std::max<Duration>(kPatience * s.config.starvation_timeout, 1s);
  return doubled(first, unit.patience.passes, std::max(first, kLongestPatience));
}

// Whether the hold is worth choosing again. A set must take any slice that comes free at once.
bool may_improve(State& s, const Unit& unit, const Request& request, const Hold& held) {
  if (held.disturbed) return true;
  const GangRequest& gang = request.gangs[0];
  if (!gang.slice) return s.due(unit.id, held.since + kNodeHoldPause);
  if (request.options() > 1 || gang != request.gangs.back()) return true;
  return s.now >= held.since + s.config.starvation_timeout ||
         (request.gangs.size() > 1 && best_open_slice(View(s.fleet), gang, 0) != nullptr) ||
         s.due(unit.id, unit.patience.gained_at + patience_of(s, unit));
}

}  // namespace

void guard_against_starvation(State& s, Unit& unit, const Request& request, const Owners& passed,
                              bool& considered) {
  const Muster& muster = unit.muster;
  Patience& patience = unit.patience;
  const Time from = std::max({muster.created + s.config.starvation_timeout,
                              unit.setbacks.trusted_at, patience.rests_until});
  const bool admissible =
      !muster.together ||
      (!muster.incomplete && std::cmp_less_equal(request.members(), s.config.barrier_capacity));
  if (!admissible || !s.due(unit.id, from) || considered) {
    drop_hold(s, unit);
    return;
  }
  considered = true;
  if (contested_ahead(s, unit, request)) {
    drop_hold(s, unit);
    return;
  }
  const Hold* held = hold_of(s, unit);
  if (held != nullptr && !may_improve(s, unit, request, *held)) return;
  if (held == nullptr) patience.least_blockers.reset();

  const auto clearing = find_clearing(s.fleet, request, passed, [&](OwnerId owner) {
    return s.holds.contains(owner)
               ? std::nullopt
               : std::optional(Cost{.budget_violations = patience.stubborn.contains(owner) ? 1 : 0,
                                    .pods = 1});
  });
  if (!clearing) {
    drop_hold(s, unit);
    return;
  }
  hold(s, unit, HoldKind::kStarvation, request, clearing->placement);
  const int blockers = count_blockers(s, *hold_of(s, unit), clearing->victims);
  if (!patience.least_blockers || blockers < *patience.least_blockers) {
    patience.least_blockers = blockers;
    patience.gained_at = s.now;
  }
  const Duration limit = patience_of(s, unit);
  if (!s.due(unit.id, patience.gained_at + limit)) return;

  ++patience.passes;
  patience.rests_until = s.now + limit;
  patience.stubborn = Owners(clearing->victims.begin(), clearing->victims.end());
  s.alarms.set(unit.id, patience.rests_until);
  drop_hold(s, unit);
}

}  // namespace slicepack::engine
