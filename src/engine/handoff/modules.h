#pragma once

#include "engine/direct/direct.h"
#include "engine/status/reasons.h"

namespace slicepack::engine {

// The modules that handoff depends on.
struct HandoffModules {
  Context& context;
  Cache& cache;
  Gangs& gangs;
  Ledger& ledger;
  Commit& commit;
  Schedule& schedule;
  Direct& direct;
  const Reasons& reasons;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
  [[nodiscard]] const Config& config() const { return context.config; }
  [[nodiscard]] Time now() const { return context.now(); }
  [[nodiscard]] const Slot* slot_of(const PodRecord& record) const {
    return ledger.reservations.slot_of(record);
  }
};

}  // namespace slicepack::engine
