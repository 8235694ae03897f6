#pragma once

#include "engine/policy/policy.h"

namespace slicepack::engine {

// The rooms that direct stands on.
struct DirectRooms {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  Ledger& ledger;
  Commit& commit;
  Policy& policy;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
};

}  // namespace slicepack::engine
