#pragma once

#include <map>
#include <set>
#include <vector>

#include "chaos/replica.h"

namespace slicepack::chaos {

// A model kube-scheduler. It tries one pod at a time from its own lagging cache: the nominated node
// first, then a sample. It assumes the pod, and leaves the bind call open while it goes on.
class Scheduler {
 public:
  explicit Scheduler(World& world);

  // Forgets all state, and calls `extender` from now on. Null leaves the cluster without a
  // scheduler.
  void restart(Replica* extender);
  [[nodiscard]] bool running() const { return extender_ != nullptr; }
  // The retry of every pod that has slept for five minutes.
  void retry_sleepers();

 private:
  enum class Stage { kQueued, kTrying, kAsleep, kAssumed };
  struct Entry {
    Stage stage = Stage::kQueued;
    int failures = 0;
    Time not_before;
    bool rejected_by_extender = false;
    bool woken = false;  // The pod was woken while it was being tried.
    int assumed = kNone;
    CallId call = 0;
  };
  struct Attempt {
    PodPtr pod;
    std::vector<int> offered;
    bool nominated_only = false;
    bool met_nominee = false;  // Some other pod was nominated when its nodes were filtered.
    std::set<int> unresolvable;
    std::string rejection;
  };

  void show(const Change& change);
  void wake(int id);
  void wake_all(bool room_has_changed);
  void enqueue(int id, Duration delay);
  void later(Duration delay, std::function<void()> step);

  [[nodiscard]] int site_of(const SimPod& pod) const;
  [[nodiscard]] bool can_allocate(const SimPod& pod, const Site& site) const;
  [[nodiscard]] bool admits(const SimPod& pod, int site) const;
  [[nodiscard]] std::vector<Amount> room_for(const SimPod& pod) const;
  [[nodiscard]] bool sees_nominee_beside(const SimPod& pod) const;
  std::vector<int> sample(const SimPod& pod);

  void next_cycle();
  void offer(Attempt attempt);
  void filter(Attempt attempt);
  void assume(const PodPtr& pod, int site);
  void call_bind(const PodPtr& pod, int site);
  void give_up(const Attempt& attempt);
  int preempt(const Attempt& attempt);
  void report(int id, const std::string& message, int nominated);
  void fail(int id);

  World& world_;
  Watch watch_;
  Replica* extender_ = nullptr;
  Cluster cache_;
  std::map<int, Entry> pending_;
  std::set<std::pair<int, int>> ready_;  // Minus the priority, and the id.
  bool busy_ = false;
  int life_ = 0;
  int next_site_ = 0;
};

}  // namespace slicepack::chaos
