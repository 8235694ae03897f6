#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_set>

#include "engine/cache/cache.h"
#include "engine/core/table.h"

namespace slicepack::engine {

// A pod's nominatedNodeName and wake annotation, as we want them and as we have written them.
struct Nomination {
  std::string target;
  std::string disowned;  // A node that kube-scheduler has nominated the pod to, and that we refuse.
  bool wake = false;     // Write even if nothing else differs, to make kube-scheduler look again.
  bool queued = false;
  bool writing = false;
  std::optional<Nominate> unconfirmed;  // Written, and not shown by the watch yet.
  int failures = 0;
  Time retry_at;
};

// Keeps each pending pod's nomination in line with its plan, and wakes pods. Writes are handed out
// a few at a time and decided at the last moment, so that needless ones are never sent.
class Nominator {
 public:
  Nominator(Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  // Nominates the pod to `node`, or withdraws the nomination if `node` is empty.
  void aim(PodId pod, const std::string& node);
  // Makes kube-scheduler try the pod again.
  void wake(PodId pod);
  // kube-scheduler is trying the pod, with success, so no wake is needed.
  void note_awake(PodId pod);
  // The pod's binding has begun, which takes the nomination away.
  void note_binding(PodId pod);
  // Clears kube-scheduler's own nomination to `node`. After a veto in preempt, kube-scheduler would
  // keep the nomination for ever, and so keep the node from every other pod.
  void disown(PodId pod, const std::string& node);
  void stop_disowning(PodId pod);

  // Takes note of a new version of the pod.
  void observe(const PodRecord& record);
  // Queues a write if the pod needs one.
  void review(const PodRecord& record);
  void send();
  void write_done(const std::string& uid, WriteResult result);
  void forget(PodId pod);

  [[nodiscard]] const Nomination& of(PodId pod) const { return pods_.get(pod); }
  [[nodiscard]] bool is_clearing() const { return !clearing_.empty(); }
  [[nodiscard]] size_t in_progress() const { return outbox_.size() + writing_.size(); }
  [[nodiscard]] size_t size() const { return pods_.size(); }

 private:
  [[nodiscard]] bool is_stale(const PodRecord& record) const;
  [[nodiscard]] std::optional<Nominate> write_for(const PodRecord& record) const;

  Context& context_;
  const Cache& cache_;
  Table<PodId, Nomination> pods_;
  std::deque<PodId> outbox_;
  std::unordered_set<std::string> writing_;  // UIDs, as a write may outlast its pod.
  std::unordered_set<PodId> clearing_;
  uint64_t writes_ = 0;
};

}  // namespace slicepack::engine
