#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <thread>

#include "engine/engine.h"
#include "extender/engine_lock.h"
#include "extender/held_calls.h"
#include "extender/observer.h"
#include "kube/inbox.h"
#include "kube/reading/cluster_watch.h"
#include "kube/state/keeper.h"
#include "kube/writing/writer.h"

namespace slicepack {

// Bind calls that may be held beyond Config::barrier_capacity, so that a full barrier leaves room
// for single pods.
inline constexpr int kBindsBesideBarrier = 128;

// Gives the engine a clock, a lock and a thread. Thread-safe.
//
//   watches, write results, bind calls ──▶ inbox ──▶ engine ──▶ writes, answers, metrics
//                        filter, prioritize, preempt ──┘
//
// The thread takes the inbox in batches, settles once for each, and keeps the engine's deadlines.
// Filter, prioritize and preempt calls come one at a time and kube-scheduler waits for each, so
// they take the lock themselves. The lock is never held across I/O.
class Runtime {
 public:
  // These are called under the lock, and must not block.
  struct Cluster {
    std::function<Standing()> standing;
    std::function<void(Write, TermPtr)> submit;
    // Both are needed with Config::stores_state; state::Store has their contract.
    std::function<std::optional<state::StatePtr>(const TermPtr&)> recall_state;
    std::function<void(SaveState, TermPtr)> save_state;
  };

  Runtime(const Config& config, Inbox& inbox, Cluster cluster, Observer& observer);
  ~Runtime();

  FilterResult filter(const Pod& pod, std::span<const std::string> nodes);
  std::vector<int> prioritize(const Pod& pod, std::span<const std::string> nodes);
  std::vector<size_t> preempt(const Pod& pod, std::span<const PreemptCandidate> candidates);
  // Blocks until the engine answers, or the caller hangs up.
  Answer bind(const BindRequest& request, const std::stop_token& hung_up);

  // For reports, which go after scheduling. Returns view(engine), which must be quick.
  template <typename View>
  auto read(View view) {
    const EngineLock::Reader lock(mutex_);
    return view(std::as_const(engine_));
  }
  // Runs a reading to its end, and gives way between its pieces. Returns how long it had the lock.
  Clock::duration read_in_pieces(const std::function<Reading(const Engine&)>& begin);
  // The overload for one of Engine's own readings. Returns the view.
  template <typename View>
  View read_in_pieces(Reading (Engine::*reading)(View&) const) {
    View view;
    read_in_pieces([&](const Engine& engine) { return (engine.*reading)(view); });
    return view;
  }

  // Admits nothing more, and waits for the bindings that have begun and for the state to be stored.
  // Returns how many bindings are left.
  size_t finish(Duration grace);

  // The wall clock at start-up, plus the time since: it never runs backwards.
  [[nodiscard]] Time now() const;
  // These never wait for the lock.
  [[nodiscard]] bool ready() const { return ready_; }
  [[nodiscard]] bool leading() const { return leading_; }
  [[nodiscard]] bool stuck() const;

 private:
  using Lock = std::unique_lock<EngineLock>;

  void run(const std::stop_token& stop);
  // Brings in the inbox and the mode. Returns whether anything changed.
  bool take_changes();
  // Gives the engine the stored state, once in each leader term. Returns false while the state is
  // being read.
  bool restore_state();
  void enter(Mode mode);
  // Settles the engine and carries out its effects. Unlocks before the effects that need no lock,
  // and returns unlocked.
  void settle(Lock& lock);
  void report(const Effect& effect);
  void await_start(Lock& lock);
  void await_nominations();
  void await_direct_bindings(const std::string& uid);

  Inbox& inbox_;
  const Cluster cluster_;
  Observer& observer_;
  const Time started_;
  const Clock::time_point started_steady_ = Clock::now();
  HeldCalls held_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> leading_ = false;
  std::atomic<Clock::time_point> last_cycle_ = Clock::now();

  EngineLock mutex_;
  std::condition_variable_any mode_changed_;
  std::condition_variable_any nominations_written_;
  std::condition_variable_any bindings_written_;
  Engine engine_;
  TermPtr term_;
  TermPtr restored_term_;
  Mode logged_mode_ = Mode::kSyncing;
  Clock::time_point mode_since_ = Clock::now();
  Time next_cycle_;
  bool stopping_ = false;

  std::jthread thread_;
};

}  // namespace slicepack
