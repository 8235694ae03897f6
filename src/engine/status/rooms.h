#pragma once

#include "engine/policy/policy.h"

namespace slicepack::engine {

// The rooms that status reads.
struct StatusRooms {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  const Ledger& ledger;
  const Policy& policy;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
};

}  // namespace slicepack::engine
