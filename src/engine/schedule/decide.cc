#include "engine/schedule/decide.h"

#include <algorithm>

#include "engine/schedule/blockers.h"
#include "engine/schedule/complete.h"
#include "engine/schedule/detour.h"
#include "engine/schedule/hold.h"
#include "engine/schedule/preempt.h"
#include "engine/schedule/start.h"

namespace slicepack::engine {
namespace {

// Whether the shortage involves partitions on which forming a slice has failed and will be retried.
// Such a reason tells more than the count of draining hosts.
bool awaits_rest(const Reason& reason) {
  const auto* shortage = std::get_if<why::SliceShortage>(&reason);
  return shortage != nullptr && shortage->forming && shortage->forming->resting > 0;
}

why::Draining draining(const Hold& hold) { return {static_cast<int>(hold.room.hosts().size())}; }

Verdict keeping_hold(const Turn& turn, Reason reason) {
  Verdict verdict{.reason = wait_reason(std::move(reason))};
  if (turn.held != nullptr) verdict.hold = *turn.held;
  return verdict;
}

Verdict through_gate(const Turn& turn, Verdict start) {
  if (!turn.gated) return start;
  return turn.could_start ? keeping_hold(turn, *turn.gated)
                          : Verdict{.reason = wait_reason(*turn.gated)};
}

// While an elastic set's first gangs are being bound, each extra gang holds the free room that it
// would start in. Whoever started there meanwhile would overtake the extra gang, or be evicted at
// once.
Verdict await_set(const Turn& turn) {
  Verdict verdict{.reason = wait_reason(waiting_for_set(turn.group))};
  if (const auto start = start_in_free_room(turn)) {
    const Placement placement{.gangs = {start->grants->front().placement}};
    verdict.hold = hold_on(HoldKind::kCleared, *turn.bid.request, placement);
  }
  return verdict;
}

Verdict decide_for_waiter(const Turn& turn) {
  if (turn.workload.elastic.awaits_set) return await_set(turn);
  auto room = start_in_free_room(turn);
  if (room) {
    auto detour = detour_from(turn, *room);
    if (!detour) return through_gate(turn, std::move(*room));
    const std::optional<Reason>& incomplete = turn.group.summary.incomplete;
    detour->reason =
        wait_reason(detour->hold ? draining(*detour->hold) : incomplete.value_or(why::Planned()));
    if (!detour->hold && turn.held != nullptr) detour->hold = *turn.held;
    return std::move(*detour);
  }
  Reason reason = std::move(room.error());
  if (turn.only_fits) return keeping_hold(turn, std::move(reason));
  const Request& request = *turn.bid.request;
  const bool is_hopeless =
      is_infeasible(reason) || std::holds_alternative<why::SearchLimit>(reason);
  const bool was_refused = turn.workload.refused_plans > 0;

  std::optional<Verdict> verdict;
  if (!is_hopeless && !was_refused) verdict = clear_room(turn);
  if (verdict && verdict->victims.empty() && !awaits_rest(reason))
    reason = draining(*verdict->hold);
  if (auto guest = verdict || is_hopeless ? std::nullopt : start_as_guest(turn))
    return through_gate(turn, std::move(*guest));
  if (was_refused && turn.is_last) return {.backs_off = true};
  if (!verdict && !is_hopeless && !was_refused) verdict = hold_room(turn);
  if (!verdict) verdict.emplace();

  auto blocker = is_hopeless ? std::nullopt : find_blocker(turn, request, reason);
  verdict->reason = wait_reason(std::move(reason), std::move(blocker));
  return std::move(*verdict);
}

}  // namespace

Verdict decide(const Turn& turn) {
  return turn.group.summary.started ? complete(turn) : decide_for_waiter(turn);
}

}  // namespace slicepack::engine
