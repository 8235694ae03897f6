#pragma once

#include <map>
#include <set>

#include "chaos/kept.h"
#include "engine/engine.h"

namespace slicepack::chaos {

// Checks each decision of one engine against what that engine could know: what its watch and its
// callers have shown it, and its own writes. With a lagging watch, the engine can promise no more
// than that about nodes and other schedulers' pods. Throws Violation.
class Witness {
 public:
  explicit Witness(World& world) : world_(world), shown_{.world = &world} {}

  void set_mode(Mode mode);
  void restore(const state::State& stored, const std::vector<KeptRoom>& rooms);
  void show(const Change& change);

  void retain(const Cluster& listed);
  // A pod that waits for a claim is no member, and the watch may show its claim go first.
  void claim_gone(int pod);
  // An empty `slice` means that the Slice has gone.
  void show_slice(const std::string& name, const std::optional<CatalogObject>& slice);
  void forget_slices() { shown_.slices.clear(); }
  void filtered(const PodPtr& pod, const std::vector<int>& offered, const FilterResult& result);
  void preempted(const PodPtr& pod, const std::vector<PreemptCandidate>& candidates,
                 const std::vector<size_t>& kept);
  // Before the engine gets the call.
  void called(CallId call, const SimPod& pod, int site);
  void abandoned(CallId call) { calls_.erase(call); }
  void binding_done(int pod, WriteResult result);
  void eviction_done(const Evict& evict);
  // The effects of one settle, and the room that is kept after it.
  void judge(const std::vector<Effect>& effects, const std::vector<KeptRoom>& rooms);

  [[nodiscard]] size_t open_calls() const { return calls_.size(); }
  [[nodiscard]] bool has_event(int pod) const { return announced_.contains(pod); }

 private:
  struct Call {
    int pod = 0;
    int site = 0;
    Time since;
    Amount reserved;  // On that site, for gangs.
  };
  enum class Binding { kWriting, kUnknown, kDone };

  void meet(const PodPtr& pod);
  void forget_old_calls();
  void forget_binding(int pod);
  void note_write(const PodRef& pod) const;
  void judge_answer(const Answer& answer);
  [[nodiscard]] Amount reserved_on(int site) const;
  // Each returns the room on the pod's node that is not the pod's to take.
  [[nodiscard]] Amount judge_call(const Placed& placed) const;
  Amount judge_direct(const Placed& placed);
  void judge_binding(const Placed& placed, const Amount& reserved);
  void judge_displacement(const Displacement& report, const std::vector<Kept>& kept);
  void count_displacement(const Displacement& report);
  void judge_start(const Placed& member, const Picture& before);
  void judge_eviction(const Evict& evict);
  void judge_suspension(const Suspend& write) const;

  World& world_;
  Picture shown_;
  std::vector<Kept> kept_;
  Mode mode_ = Mode::kSyncing;
  std::set<int> deleted_;
  std::map<int, Time> only_met_;  // Pods that only calls have shown, with the time of the last.
  std::set<int> claimless_;
  std::set<std::pair<int, int>> allowed_;  // Pod and site.
  std::map<CallId, Call> calls_;
  std::map<int, Binding> bindings_;  // The bindings that the watch has not shown.
  std::set<uint64_t> evictions_;
  std::set<std::pair<int, int>> written_;  // Bindings: pod and site.
  std::set<int> condemned_;                // Pods whose eviction has its grounds, or was stored.
  std::set<int> announced_;
  // By the preemptor's pod, and the victim's workload and slot.
  std::map<std::tuple<int, const Workload*, int>, std::vector<Time>> displaced_at_;
};

}  // namespace slicepack::chaos
