#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <vector>

#include "kube/waiting.h"

namespace slicepack {

// Runs jobs on a fixed number of threads, the most urgent lane first. Thread-safe. Destroying it
// stops the jobs that are running and drops the rest.
class WriteQueue {
 public:
  // kEvents runs one job at a time, to keep their order, and drops the oldest when it is full.
  enum class Lane { kBindings, kUpdates, kEvents };
  using Job = std::move_only_function<void(const std::stop_token&)>;

  static constexpr size_t kMaxEvents = 32768;

  explicit WriteQueue(int threads);
  ~WriteQueue();

  void push(Lane lane, Job job);
  // No job starts in the lane for this long.
  void pause(Lane lane, Duration length);

 private:
  struct Queue {
    std::deque<Job> jobs;
    Clock::time_point paused_until;
    int running = 0;
  };

  Queue& queue(Lane lane) { return queues_.at(static_cast<size_t>(lane)); }
  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::array<Queue, 3> queues_;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace slicepack
