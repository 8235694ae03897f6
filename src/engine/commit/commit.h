#pragma once

#include "engine/commit/binder.h"
#include "engine/commit/evictor.h"

namespace slicepack::engine {

// The writes that cannot be taken back, each followed until the API server's answer is definite.
class Commit {
 public:
  Commit(Context& context, Cache& cache, Gangs& gangs, Ledger& ledger)
      : binder(context, cache, gangs, ledger), evictor(context, cache, gangs, ledger) {}

  Binder binder;
  Evictor evictor;

  void check_invariants() const {
    binder.check_invariants();
    evictor.check_invariants();
  }
};

}  // namespace slicepack::engine
