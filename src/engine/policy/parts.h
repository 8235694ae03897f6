#pragma once

#include "engine/policy/backoff.h"
#include "engine/policy/blockers.h"
#include "engine/policy/drafts.h"
#include "engine/policy/holds.h"
#include "engine/policy/preemption.h"
#include "engine/policy/queue.h"
#include "engine/policy/repair.h"
#include "engine/policy/restarts.h"
#include "engine/policy/starvation.h"

namespace slicepack::engine {

// The parts of policy that keep records. Admission, Round and Completion put them to work.
struct PolicyParts {
  explicit PolicyParts(PolicyRooms above) : rooms(above) {}
  PolicyParts(const PolicyParts&) = delete;
  PolicyParts& operator=(const PolicyParts&) = delete;

  const PolicyRooms rooms;
  Backoffs backoffs{rooms.context};
  Drafts drafts{rooms, backoffs};
  Queue queue{rooms.context};
  Holds holds{rooms, queue};
  Victims victims{rooms};
  Blockers blockers{rooms};
  Preemption preemption{rooms, victims, holds, backoffs};
  Starvation starvation{rooms, queue, holds, backoffs};
  Restarts restarts{rooms, queue, holds};
  Repair repair{rooms, drafts, holds, restarts};

  // Reserves all the room of a plan, which ends the group's holds.
  void grant(const GangGroup& group, const std::vector<Draft>& gangs, const Placement& placement) {
    holds.drop_all(group);
    for (size_t g = 0; g < gangs.size(); ++g) {
      rooms.ledger.reservations.reserve(group.id, gangs[g], placement.gangs[g], placement.option);
    }
  }
};

}  // namespace slicepack::engine
