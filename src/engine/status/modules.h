#pragma once

#include "engine/schedule/schedule.h"
#include "engine/usage/meter.h"

namespace slicepack::engine {

// The modules that `status` reads.
struct StatusModules {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  const Ledger& ledger;
  const Schedule& schedule;
  const Meter& meter;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
};

}  // namespace slicepack::engine
