#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "engine/engine.h"
#include "kube/waiting.h"
#include "workload/classifier.h"

namespace slicepack {

// Changes on their way to the engine: watch events, results of writes, bind calls. What arrives
// while the engine is busy is taken as one batch, in order. Thread-safe.
class Inbox {
 public:
  using Change = std::move_only_function<void(Engine&, Time)>;

  // Never blocks.
  void post(Change change);
  // For endless sources, such as watches: first waits until the backlog is short.
  void post_when_room(Change change, const std::stop_token& stop);
  // Ends a wait() though nothing was posted.
  void poke();

  void wait(Clock::duration at_most);
  std::vector<Change> take();

  // The engine's classifier. An annotation can take tens of milliseconds to parse, so whoever
  // brings a pod has its annotations parsed first, outside the engine's lock.
  [[nodiscard]] const std::shared_ptr<Classifier>& classifier() const { return classifier_; }

 private:
  // Limits both the memory and the time for which one batch holds the engine's lock.
  static constexpr size_t kBacklog = 2048;

  const std::shared_ptr<Classifier> classifier_ = std::make_shared<Classifier>();
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable_any taken_;
  std::vector<Change> changes_;
  bool poked_ = false;
};

}  // namespace slicepack
