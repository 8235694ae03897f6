#pragma once

#include <set>

#include "engine/schedule/bookings.h"
#include "engine/schedule/budget.h"
#include "engine/schedule/hazards.h"
#include "engine/schedule/memo.h"
#include "engine/schedule/queue.h"

namespace slicepack::engine {

// The parts of schedule that last from one pass to the next. All can be worked out again from the
// facts and the workloads.
struct ScheduleParts {
  explicit ScheduleParts(Workloads& all) : facts(all.facts), workloads(all) {}
  ScheduleParts(const ScheduleParts&) = delete;
  ScheduleParts& operator=(const ScheduleParts&) = delete;

  const Facts& facts;
  Workloads& workloads;
  Quota quota{workloads};
  Queue queue{facts, quota};
  Memo memo{facts};
  Hazards hazards{workloads};
  Bookings bookings{workloads, quota, queue};
  StepBudget budget{facts};
  std::set<GroupId> guests;
  std::set<GroupId> interruptible;  // Started groups that are willing to move.
  std::set<GroupId> overrunning;    // Past their team's maxRuntime.
  // Counters for the memo. victims_edition changes whenever someone may have become a victim, and
  // domains_freed whenever a pod has gone that kept others out of a large topology domain.
  uint64_t victims_edition = 0;
  uint64_t slices_edition = 0;  // Of the Slice objects, by which holds choose among equal room.
  uint64_t domains_freed = 0;
  // The conditions under which a pass over the whole line last changed nothing.
  std::optional<uint64_t> settled_under;
  // From a start without stored state until the plan has settled. Any waiter that has starved may
  // have had a hold, so such waiters go by age, ahead of fair share.
  bool has_forgotten_holds = facts.config().stores_state;
};

// What applying a verdict has done.
enum class Change {
  kNone,
  kRoomTaken,  // Free room was reserved, which takes nothing from the groups ahead.
  kOther,
};

}  // namespace slicepack::engine
