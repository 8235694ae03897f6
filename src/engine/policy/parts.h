#pragma once

#include "engine/policy/backing.h"
#include "engine/policy/backoff.h"
#include "engine/policy/blockers.h"
#include "engine/policy/drafts.h"
#include "engine/policy/expediter.h"
#include "engine/policy/holds.h"
#include "engine/policy/incomplete.h"
#include "engine/policy/lending.h"
#include "engine/policy/moves.h"
#include "engine/policy/pacer.h"
#include "engine/policy/preemption.h"
#include "engine/policy/queue.h"
#include "engine/policy/repair.h"
#include "engine/policy/restarts.h"
#include "engine/policy/starvation.h"
#include "engine/policy/teams.h"

namespace slicepack::engine {

// The parts of policy that keep records. Admission, Round and Completion put them to work.
struct PolicyParts {
  explicit PolicyParts(PolicyRooms above) : rooms(above) {}
  PolicyParts(const PolicyParts&) = delete;
  PolicyParts& operator=(const PolicyParts&) = delete;

  const PolicyRooms rooms;
  Backoffs backoffs{rooms.context};
  Drafts drafts{rooms, backoffs};
  Standings standings;
  Queue queue{rooms.context, standings};
  Pacer pacer{rooms};
  StandIns stand_ins{rooms};
  Holds holds{rooms, queue, standings};
  Teams teams{rooms, standings, queue, holds};
  Expediter expediter{queue, holds};
  Incomplete incomplete{rooms, queue};
  Lending lending{rooms, queue, holds, standings};
  Victims victims{rooms, queue, standings, incomplete, lending};
  Blockers blockers{rooms, incomplete};
  Restarts restarts{rooms, queue, holds};
  Moves moves{rooms, queue, standings, teams, victims, holds, restarts};
  Preemption preemption{rooms, victims, holds, backoffs, moves, teams, incomplete};
  Starvation starvation{rooms, queue, holds, backoffs, victims, preemption, moves};
  Repair repair{rooms, drafts, teams, holds, restarts};

  // Whether the waiter may take room from others, or hold any, going by the pods that it has.
  [[nodiscard]] bool has_title(const GangGroup& group, const Request& request) const {
    return is_backed(group, request) && !incomplete.is_distrusted(group);
  }

  // Reserves all the room of a plan, which ends the group's holds.
  void grant(const GangGroup& group, const std::vector<Draft>& gangs, const Placement& placement) {
    holds.drop_all(group);
    for (size_t g = 0; g < gangs.size(); ++g) {
      rooms.ledger.reservations.reserve(group.id, gangs[g], placement.gangs[g], placement.option);
    }
    if (!group.summary.started) rooms.ledger.reservations.keep_together(group.id);
  }
};

}  // namespace slicepack::engine
