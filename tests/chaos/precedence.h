#pragma once

#include <set>
#include <vector>

#include "chaos/kept.h"
#include "chaos/refusal_log.h"

// Who gets room, and at whose cost. Each check throws Violation.
namespace slicepack::chaos {

// One settle of an engine.
struct Decision {
  const Picture& shown;  // With its bindings and evictions.
  const std::vector<Kept>& kept_before;
  const std::vector<Kept>& kept;
  const RefusalLog& refusals;
  const std::set<const Workload*>& preemptors;  // Those that it has ever evicted for.
  const std::set<const Workload*>& put_off;     // In this settle, or up to it.
  const Engine& engine;
};

// No new reservation passes a waiter that is ahead and fits, or takes room that is held against it.
void check_queue_order(const Decision& decision);

// The member's gang or set has just started, in no room that a started one needs.
void check_start(const Decision& decision, const Placed& member, const Picture& before);

// The preemptor now has all its room, and would not have it without this victim. Returns its
// workload.
const Workload& check_preemption(const Decision& decision, const Evict& evict);

}  // namespace slicepack::chaos
