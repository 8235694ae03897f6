#pragma once

#include "engine/schedule/schedule.h"

namespace slicepack::engine {

// The modules that direct depends on.
struct DirectModules {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  Ledger& ledger;
  Commit& commit;
  Schedule& schedule;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
};

}  // namespace slicepack::engine
