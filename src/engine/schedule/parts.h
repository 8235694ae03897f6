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
  std::set<GroupId> interruptible;  // Those that have started.
  std::set<GroupId> overrunning;    // Past their team's maxRuntime.
  // For the memo. These change whenever someone may have become a victim, and whenever a pod has
  // gone that kept others out of a large domain.
  uint64_t victims_edition = 0;
  uint64_t slices_edition = 0;  // Of the Slice objects, by which holds choose among equal room.
  uint64_t domains_freed = 0;
  // The conditions under which a pass over the whole line last changed nothing.
  std::optional<uint64_t> settled_under;
};

// What applying a verdict has done.
enum class Change {
  kNone,
  kRoomTaken,  // Free room was reserved, which takes nothing from those ahead.
  kOther,
};

}  // namespace slicepack::engine
