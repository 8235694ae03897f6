#include "engine/commit/scheduled_condition.h"

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

bool is_wrong(const PodRecord& record) {
  return record.ours && record.live() && !record.pod.node.empty() && record.pod.said_unscheduled;
}

}  // namespace

void ScheduledCondition::review(const PodRecord& record) {
  if (!is_wrong(record)) return forget(record.id);
  Repair& repair = repairs_[record.id];
  if (!context_.active() || !context_.agenda.due(record.id, repair.next)) return;
  repair.next = context_.now() + doubled(4s, repair.writes++, 10min);
  context_.agenda.set(record.id, repair.next);
  context_.emit(MarkScheduled{record.pod.ref});
}

void ScheduledCondition::review_all() {
  for (const auto& [pod, repair] : repairs_) context_.agenda.review(pod);
}

void ScheduledCondition::check_invariants() const {
  for (const auto& [id, record] : cache_.tracked()) {
    invariant(is_wrong(*record) == repairs_.contains(id),
              "commit: a bound pod that is said to be unscheduled is being repaired");
  }
}

}  // namespace slicepack::engine
