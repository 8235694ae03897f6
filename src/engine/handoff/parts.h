#pragma once

#include "engine/handoff/allocations.h"
#include "engine/handoff/barrier.h"
#include "engine/handoff/overtaker.h"
#include "engine/handoff/singles.h"

namespace slicepack::engine {

// The parts of handoff that keep records.
struct HandoffParts {
  explicit HandoffParts(HandoffRooms above) : rooms(above) {}
  HandoffParts(const HandoffParts&) = delete;
  HandoffParts& operator=(const HandoffParts&) = delete;

  const HandoffRooms rooms;
  Pace pace{rooms.context, rooms.cache};
  Permits permits;
  BindCalls calls{rooms.context};
  Allocations allocations{rooms, permits, calls};
  Nominator nominator{rooms.context, rooms.cache};
  Vetter vetter{rooms};
  Refusals refusals{rooms, pace, calls, permits, nominator, vetter};
  Turns turns{rooms, calls};
  Barrier barrier{rooms, pace, calls, permits, refusals, turns};
  Sleepers sleepers{rooms, nominator};
  Singles singles{rooms, permits, nominator, vetter, sleepers};
  Overtaker overtaker{rooms, permits, sleepers};
};

}  // namespace slicepack::engine
