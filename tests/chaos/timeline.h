#pragma once

#include <fmt/base.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>

#include "model/time.h"

namespace slicepack::chaos {

using namespace std::chrono_literals;

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  // Loaded dice always show their middle face.
  void set_loaded(bool is_loaded) { is_loaded_ = is_loaded; }

  int below(size_t count) {
    if (is_loaded_) return static_cast<int>(count / 2);
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<int>((z ^ (z >> 31)) % count);
  }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool percent(int chance) { return below(100) < chance; }
  Duration up_to(Duration most) { return Duration(below(most.count() + 1)); }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  uint64_t state_;
  bool is_loaded_ = false;
};

// Simulated time. Steps that are due together run in the order in which they were scheduled.
class Timeline {
 public:
  static constexpr Time kStart{500'000h};

  explicit Timeline(bool tracing) : tracing_(tracing) {}

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] int64_t steps() const { return steps_; }
  [[nodiscard]] bool tracing() const { return tracing_; }

  void after(Duration delay, std::function<void()> step) {
    due_.emplace(now_ + delay, std::move(step));
  }

  // False if the steps do not die down.
  [[nodiscard]] bool run_for(Duration span) {
    const Time end = now_ + span;
    const int64_t limit = steps_ + kMostSteps;
    while (!due_.empty() && due_.begin()->first <= end) {
      if (steps_ >= limit) return false;
      run_next();
    }
    now_ = end;
    return true;
  }

  // Stops sooner if the time is up.
  void run_steps(int count, Duration longest) {
    const Time end = now_ + longest;
    for (; count > 0 && !due_.empty() && due_.begin()->first <= end; --count) run_next();
  }

  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (!tracing_) return;
    fmt::print("{:9.3f} ", std::chrono::duration<double>(now_ - kStart).count());
    fmt::println(format, std::forward<Args>(args)...);
  }

 private:
  void run_next() {
    ++steps_;
    const auto step = due_.extract(due_.begin());
    now_ = step.key();
    step.mapped()();
  }

  static constexpr int64_t kMostSteps = 300'000;

  bool tracing_;
  Time now_ = kStart;
  int64_t steps_ = 0;
  std::multimap<Time, std::function<void()>> due_;
};

}  // namespace slicepack::chaos
