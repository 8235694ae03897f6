#pragma once

#include <chrono>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/engine.h"

namespace slicepack::bench {

// This thread's CPU time, which other work on the machine disturbs less than it does the clock.
std::chrono::nanoseconds cpu_time();

// The engine, with an API server and a kube-scheduler that never fail and take no time. Without
// direct binding, every pod is tried once when it is created, and again when it is nominated. Not
// thread-safe.
class Stage {
 public:
  // What one settle() did, by UID.
  struct Changes {
    std::vector<std::string> bound;
    std::vector<std::string> evicted;  // Terminating; the caller removes them.
  };

  explicit Stage(Config config) : tries_pods_(!config.direct_binding), engine_(std::move(config)) {}

  // Returns the pod's new UID.
  std::string create(Pod pod);
  void terminate(const std::string& uid);
  void fail(const std::string& uid);
  void remove(const std::string& uid);
  // Carries out effects until there are none. Throws if a bind call is refused.
  Changes settle();

  [[nodiscard]] const Pod& pod(const std::string& uid) const { return pods_.at(uid); }
  Engine& engine() { return engine_; }
  [[nodiscard]] Time now() const { return now_; }
  void advance_to(Time time) { now_ = std::max(now_, time); }

  // Adds up the CPU time spent inside the engine, and not in the stage, while `act` runs.
  template <typename Act>
  std::chrono::nanoseconds engine_time_of(Act act) {
    timing_ = true;
    spent_ = {};
    act();
    timing_ = false;
    return spent_;
  }
  // Calls the engine, on the clock.
  template <typename Call>
  void timed(Call call) {
    if (timing_) spent_ -= cpu_time();
    call();
    if (timing_) spent_ += cpu_time();
  }

 private:
  void show(Pod pod);
  void carry_out(const Effect& effect, Changes& changes);
  void attempt(const Pod& pod);

  bool tries_pods_;
  Engine engine_;
  Time now_{std::chrono::sys_days(std::chrono::year(2026) / 1 / 5)};
  std::unordered_map<std::string, Pod> pods_;
  std::deque<std::string> untried_;
  std::deque<std::string> nominated_;
  uint64_t last_id_ = 0;
  bool timing_ = false;
  std::chrono::nanoseconds spent_{};
};

}  // namespace slicepack::bench
