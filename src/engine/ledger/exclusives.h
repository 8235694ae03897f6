#pragma once

#include <string>
#include <vector>

#include "engine/gangs/gang.h"
#include "engine/ledger/loads.h"

namespace slicepack::engine {

// Makes the slices that a started gang's bound members are in exclusive to that gang, as with
// Slurm's --exclusive.
class Exclusives {
 public:
  explicit Exclusives(Loads& loads) : loads_(loads) {}

  // Puts exclusive loads on those slices, and on no others. The gang's summary must be up to date.
  void update(const Gang& gang);
  // A slice may have gained or lost a host, so the next update adds the loads afresh.
  void invalidate(GangId gang);
  void drop(GangId gang);

  [[nodiscard]] const std::vector<LoadRef>& of(GangId gang) const { return gangs_.get(gang).loads; }
  [[nodiscard]] size_t load_count() const;

 private:
  struct Exclusive {
    std::vector<LoadRef> loads;       // Includes the loads on a victim's idle hosts.
    std::vector<std::string> slices;  // Keys; empty during an eviction.
  };

  void add(const Gang& gang, HostId host, LoadKind kind, Resources amount);
  void drain_idle_hosts(const Gang& gang);

  Loads& loads_;
  Table<GangId, Exclusive> gangs_;
};

}  // namespace slicepack::engine
