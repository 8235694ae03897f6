#pragma once

#include <atomic>
#include <memory>
#include <stop_token>

#include "kube/waiting.h"

namespace slicepack {

// An unbroken stretch of leadership. A write belongs to the term in which it was decided, and is
// sent only while that term lasts. Thread-safe.
class Term {
 public:
  explicit Term(Clock::time_point until = Clock::time_point::max()) : until_(until) {}

  // Reads the clock, so it is right even in a process that has just been frozen for a while.
  [[nodiscard]] bool lasts() const {
    return !end_.stop_requested() && Clock::now() < until_.load();
  }
  [[nodiscard]] Clock::time_point began() const { return began_; }
  // Stops the writes that are in flight.
  [[nodiscard]] std::stop_token ended() const { return end_.get_token(); }

  void extend(Clock::time_point until) { until_ = until; }
  void end() { end_.request_stop(); }

 private:
  const Clock::time_point began_ = Clock::now();
  std::atomic<Clock::time_point> until_;
  std::stop_source end_;
};

using TermPtr = std::shared_ptr<const Term>;

}  // namespace slicepack
