#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <random>
#include <stop_token>

#include "model/time.h"

namespace slicepack {

using Clock = std::chrono::steady_clock;

// Returns false, at once, if a stop is requested.
inline bool sleep_for(Clock::duration pause, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
  return !stop.stop_requested();
}

// Pauses that double from 100 ms to 5 s, with jitter so that replicas do not retry in step.
class Backoff {
 public:
  Duration next() {
    const Duration pause = step_;
    step_ = std::min(2 * step_, kLongest);
    return pause - Duration(std::random_device()() % (pause.count() / 4));
  }
  void reset() { step_ = kShortest; }

 private:
  static constexpr Duration kShortest{100};
  static constexpr Duration kLongest{5000};

  Duration step_ = kShortest;
};

}  // namespace slicepack
