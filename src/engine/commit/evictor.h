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

  // Whether it is a pod of the kind that we evict, and not on its way out already.
  [[nodiscard]] bool can_evict(const PodRecord& record) const;

  // Takes note of a mark that an earlier leader left, and of when a terminating pod should end.
  void put_pod(const PodRecord& record);
  // A pod that outstays its grace period is stuck from then on.
  void review(const PodRecord& record);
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
    std::optional<Time> refused_since;
  };

  void set_evicting(const PodRecord& record, bool evicting);
  void set_stuck(const PodRecord& record, bool stuck);

  Context& context_;
  Cache& cache_;
  Gangs& gangs_;
  Ledger& ledger_;
  std::map<EvictionId, Eviction> evictions_;
  std::set<PodId> marked_;
};

// The members that are not being evicted yet, bound ones first. Those that are not bound go with
// their gang: left alone, they would start by themselves.
Pods remaining_pods(const Gang& gang);
Pods remaining_pods(const GangGroup& group);

}  // namespace slicepack::engine
