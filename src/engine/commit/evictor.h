#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/cache/cache.h"
#include "engine/gangs/gangs.h"
#include "engine/ledger/ledger.h"

namespace slicepack::engine {

// Sees evictions through. The DisruptionTarget mark is the point of no return: a gang with one
// marked pod is evicted whole, by whichever replica leads.
class Evictor {
 public:
  Evictor(Context& context, Cache& cache, Gangs& gangs, Ledger& ledger)
      : context_(context), cache_(cache), gangs_(gangs), ledger_(ledger) {}

  // The pods count as terminating from now on. Each gets an event with the message.
  void evict(const Pods& pods, EvictionCause cause, const std::string& message);
  void write_done(EvictionId id, WriteResult result);
  void retry(EvictionId id);

  // Takes note of a mark that an earlier leader left on one of our pods.
  void put_pod(const PodRecord& record);
  [[nodiscard]] bool has_marks() const { return !marked_.empty(); }
  // Finishes the evictions that those marks began.
  void resume();
  // Another replica leads now, and the marks tell it what has begun.
  void hand_over();

  void check_invariants() const;

 private:
  struct Eviction {
    std::vector<std::string> uids;
    EvictionCause cause = EvictionCause::kPreemption;
    std::string message;
    int failures = 0;
  };

  void set_evicting(const PodRecord& record, bool evicting);

  Context& context_;
  Cache& cache_;
  Gangs& gangs_;
  Ledger& ledger_;
  std::map<EvictionId, Eviction> evictions_;
  std::set<PodId> marked_;
};

// The bound members that are not being evicted yet.
Pods running_pods(const Gang& gang);
Pods running_pods(const GangGroup& group);

}  // namespace slicepack::engine
