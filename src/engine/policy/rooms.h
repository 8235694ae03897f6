#pragma once

#include "engine/commit/commit.h"
#include "engine/ledger/ledger.h"

namespace slicepack::engine {

// The rooms that policy stands on.
struct PolicyRooms {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  Ledger& ledger;
  Commit& commit;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
  [[nodiscard]] const Config& config() const { return context.config; }
  [[nodiscard]] Time now() const { return context.now(); }
  // Whether `when` has come. If not, the group is reviewed then, and planned again if it waits.
  [[nodiscard]] bool due(const GangGroup& group, Time when) const {
    return context.agenda.due(group.id, when);
  }
};

}  // namespace slicepack::engine
