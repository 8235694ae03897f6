#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/cache/cache.h"
#include "engine/gangs/gangs.h"
#include "engine/ledger/ledger.h"

namespace slicepack::engine {

// Carries out evictions. An eviction is stored before any of its pods is touched, and its pods are
// all marked with DisruptionTarget before any is deleted. The next leader can finish it from the
// stored record or from the marks. Where possible, the pods' own controller is made to delete them,
// and the evictor deletes only the pods that remain.
class Evictor {
 public:
  Evictor(Context& context, Cache& cache, Gangs& gangs, Ledger& ledger)
      : context_(context), cache_(cache), gangs_(gangs), ledger_(ledger) {}

  // The pods count as terminating from now on. Each gets an event with the message.
  void evict(const Pods& pods, EvictionCause cause, const std::string& message);
  // Cuts the grace period of pods that are terminating already to maxGracePeriod, once.
  void hurry(const Pods& pods, const std::string& message);
  void write_done(EvictionId id, WriteResult result);
  void retry(EvictionId id);

  // Whether the pod is of a kind that we evict, and is not terminating or being evicted already.
  [[nodiscard]] bool can_evict(const PodRecord& record) const;

  // Whether the pod's workload is being suspended, which will take the pod too.
  [[nodiscard]] bool is_being_suspended(const PodRecord& record) const;

  // The evictions that are under way.
  [[nodiscard]] std::vector<state::Eviction> stored() const;
  // The newest eviction that waits to be stored, if any does.
  [[nodiscard]] std::optional<EvictionId> newest_unstored() const;
  // Begins the evictions up to `newest`, which no longer wait to be stored.
  void note_stored(EvictionId newest);
  void restore(std::span<const state::Eviction> evictions);

  // Takes note of a mark that an earlier leader left, and of when a terminating pod should end.
  void put_pod(const PodRecord& record);
  // A pod that outstays its grace period is stuck from then on.
  void review(const PodRecord& record);
  void forget(PodId pod) { hurried_.erase(pod); }
  [[nodiscard]] bool has_marks() const { return !marked_.empty(); }
  // Finishes the evictions that an earlier leader has marked or stored.
  void resume();
  // Another replica leads now, and learns from the pods' marks which evictions have begun.
  void hand_over();

  void check_invariants() const;

 private:
  struct Eviction {
    std::vector<std::string> uids;
    EvictionCause cause = EvictionCause::kPreemption;
    std::string message;  // Without kMessagePrefix.
    Time decided_at;
    bool has_begun = false;
    int failures = 0;
    std::optional<Time> refused_since;
    std::map<WorkloadRef, std::optional<int64_t>> suspended;  // With the generation of each.
    bool asks_owners = false;  // The latest write goes through the owners.
    // Once controllers have been asked to delete the pods: their deadline, and how many pods were
    // left when it was set.
    std::optional<Time> owners_until;
    size_t pods_left = 0;
  };

  void begin(EvictionId id);
  bool awaits_owners(EvictionId id, Eviction& eviction, const Pods& pods);
  void finish(EvictionId id);
  void ask_owners(Eviction& eviction, Pods& pods, Evict& effect);
  [[nodiscard]] bool outstays(const PodRecord& record, Time from) const;
  void set_evicting(const PodRecord& record, bool evicting);
  void set_stuck(const PodRecord& record, bool stuck);

  Context& context_;
  Cache& cache_;
  Gangs& gangs_;
  Ledger& ledger_;
  std::map<EvictionId, Eviction> evictions_;
  // Pods whose eviction an earlier leader has begun, with its record if that was stored.
  std::map<PodId, std::optional<state::Eviction>> marked_;
  std::set<PodId> hurried_;
};

// The members that are not being evicted yet, bound ones first. Unbound members are evicted with
// their gang: left alone, they would start by themselves.
Pods remaining_pods(const Gang& gang);
Pods remaining_pods(const GangGroup& group);

}  // namespace slicepack::engine
