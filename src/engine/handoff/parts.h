#pragma once

#include "engine/handoff/allocations.h"
#include "engine/handoff/barrier.h"
#include "engine/handoff/overtaker.h"
#include "engine/handoff/singles.h"

namespace slicepack::engine {

// The parts of handoff that keep records.
struct HandoffParts {
  explicit HandoffParts(HandoffModules above) : modules(above) {}
  HandoffParts(const HandoffParts&) = delete;
  HandoffParts& operator=(const HandoffParts&) = delete;

  const HandoffModules modules;
  Pace pace{modules.context, modules.cache};
  Permits permits;
  BindCalls calls{modules.context};
  Allocations allocations{modules, permits, calls};
  Nominator nominator{modules.context, modules.cache};
  Vetter vetter{modules};
  Refusals refusals{modules, pace, calls, permits, nominator, vetter};
  Waves waves{modules, calls};
  Barrier barrier{modules, pace, calls, permits, refusals, waves};
  Sleepers sleepers{modules, nominator};
  Singles singles{modules, permits, nominator, vetter, sleepers};
  Overtaker overtaker{modules, permits, sleepers};
};

}  // namespace slicepack::engine
