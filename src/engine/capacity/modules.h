#pragma once

#include <algorithm>
#include <set>

#include "engine/cache/cache.h"
#include "engine/core/context.h"
#include "engine/gangs/gangs.h"
#include "engine/ledger/ledger.h"
#include "engine/schedule/schedule.h"

namespace slicepack::engine {

// The modules that capacity depends on.
struct CapacityModules {
  Context& context;
  Cache& cache;
  const Gangs& gangs;
  const Ledger& ledger;
  const Schedule& schedule;

  [[nodiscard]] const Fleet& fleet() const { return cache.fleet(); }
  [[nodiscard]] Time now() const { return context.now(); }
  // Whether `when` has come. If not, the capacity module is reviewed then.
  [[nodiscard]] bool due(Time when) const { return context.agenda.due(SettleDue::kCapacity, when); }
  // Whether a pod uses the host's chips, or a started gang has them.
  [[nodiscard]] bool is_in_use(const Host& host) const {
    return std::ranges::any_of(host.loads, [this](const Load& load) {
      return (load.amount.tpus() > 0 && !load.is_unbound_pod()) || ledger.loads.is_home(load);
    });
  }
};

// Whether the group would start as soon as it had room.
inline bool has_its_pods(const GangGroup& group) {
  return group.summary.started || !group.summary.together || !group.summary.incomplete;
}

}  // namespace slicepack::engine
