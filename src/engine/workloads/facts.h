#pragma once

#include "engine/cache/cache.h"
#include "engine/commit/commit.h"
#include "engine/gangs/gangs.h"
#include "engine/ledger/ledger.h"

namespace slicepack::engine {

// The modules that `workloads` and `schedule` depend on.
struct Facts {
  Context& context;
  const Cache& cache;
  const Gangs& gangs;
  Ledger& ledger;
  Commit& commit;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
  [[nodiscard]] const Config& config() const { return context.config; }
  [[nodiscard]] Time now() const { return context.now(); }
  // Whether `when` has come. If not, the group is reviewed then.
  [[nodiscard]] bool due(const GangGroup& group, Time when) const {
    return context.agenda.due(group.id, when);
  }
  // Whether `when` has come. If not, a pass is made then, but no group is reviewed.
  [[nodiscard]] bool has_come(Time when) const {
    return context.agenda.due(SettleDue::kPass, when);
  }
};

}  // namespace slicepack::engine
