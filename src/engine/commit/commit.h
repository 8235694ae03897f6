#pragma once

#include "engine/commit/binder.h"
#include "engine/commit/dry_runs.h"
#include "engine/commit/evictor.h"
#include "engine/commit/scheduled_condition.h"
#include "engine/commit/suspensions.h"

namespace slicepack::engine {

// The writes that cannot be taken back, each followed until the API server's answer is definite.
class Commit {
 public:
  Commit(Context& context, Cache& cache, Gangs& gangs, Ledger& ledger)
      : binder(context, cache, gangs, ledger),
        scheduled_condition(context, cache),
        dry_runs(context, cache),
        evictor(context, cache, gangs, ledger),
        suspensions(context, cache) {}

  Binder binder;
  ScheduledCondition scheduled_condition;
  DryRuns dry_runs;
  Evictor evictor;
  Suspensions suspensions;

  void check_invariants() const {
    binder.check_invariants();
    scheduled_condition.check_invariants();
    dry_runs.check_invariants();
    evictor.check_invariants();
  }
};

}  // namespace slicepack::engine
