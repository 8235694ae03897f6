#pragma once

#include <map>
#include <set>

#include "chaos/picture.h"
#include "engine/engine.h"

namespace slicepack::chaos {

// Checks each decision of one engine against what that engine could know: what its watch and its
// callers have shown it, and its own writes. With a lagging watch it can promise no more than that
// about nodes and other schedulers' pods. Throws Violation.
class Witness {
 public:
  explicit Witness(World& world) : world_(world), shown_{.world = &world} {}

  void set_mode(Mode mode);
  void show(const Change& change);
  void retain(const Cluster& listed);
  void filtered(const PodPtr& pod, const std::vector<int>& offered, const FilterResult& result);
  void preempted(const PodPtr& pod, const std::vector<PreemptCandidate>& candidates,
                 const std::vector<size_t>& kept);
  // Before the engine gets the call.
  void called(CallId call, const SimPod& pod, int site, const Engine& engine);
  void abandoned(CallId call) { calls_.erase(call); }
  void binding_done(int pod, WriteResult result);
  // The effects of one settle.
  void judge(const std::vector<Effect>& effects);

  [[nodiscard]] size_t open_calls() const { return calls_.size(); }
  [[nodiscard]] bool has_event(int pod) const { return announced_.contains(pod); }
  // The workloads whose pods it has written to, each with the time of the last write.
  [[nodiscard]] const std::map<int, Time>& last_writes() const { return last_writes_; }

 private:
  struct Call {
    int pod = 0;
    int site = 0;
    Time since;
    Amount reserved;  // On that site, for gangs.
  };
  enum class Binding { kWriting, kUnknown, kDone };

  void meet(const PodPtr& pod);
  void forget_binding(int pod);
  void note_write(const PodRef& pod);
  void judge_answer(const Answer& answer);
  void judge_binding(const Placed& placed);
  void judge_start(const Placed& member, const Picture& before);
  void judge_eviction(const Evict& evict);
  void judge_preemption(const Evict& evict);

  World& world_;
  Picture shown_;
  Mode mode_ = Mode::kSyncing;
  std::set<int> deleted_;
  std::set<std::pair<int, int>> allowed_;  // Pod and site.
  std::map<CallId, Call> calls_;
  std::map<int, Binding> bindings_;  // Those that the watch has not shown.
  std::set<uint64_t> evictions_;
  std::vector<Evict> preemptions_;  // Of the batch that is being judged.
  std::set<int> announced_;
  std::map<int, Time> last_writes_;
};

}  // namespace slicepack::chaos
