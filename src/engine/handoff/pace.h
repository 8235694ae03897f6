#pragma once

#include <algorithm>
#include <deque>

#include "engine/cache/cache.h"

namespace slicepack::engine {

// How long kube-scheduler may take to get round to a pod.
class Pace {
 public:
  static constexpr Duration kBusyWindow = std::chrono::seconds(2);

  Pace(const Context& context, const Cache& cache) : context_(context), cache_(cache) {}

  void note_call() {
    calls_.push_back(context_.now());
    if (calls_.size() > kBusyCalls) calls_.pop_front();
  }

  // Whether kube-scheduler is working through a backlog, and so may simply not have reached a pod.
  [[nodiscard]] bool is_busy() const {
    return calls_.size() == kBusyCalls && calls_.front() + kBusyWindow > context_.now();
  }

  // How long a woken pod may go untried, even though no call shows that kube-scheduler is busy.
  [[nodiscard]] Duration longest_silence() const {
    const auto tries = static_cast<int64_t>(cache_.queued_pods() * cache_.fleet().size());
    const auto round = std::chrono::floor<std::chrono::seconds>(kRetryTime * tries);
    return kLongestPodBackoff + std::min<Duration>(round, kLongestRetryRound);
  }

 private:
  static constexpr size_t kBusyCalls = 20;
  // kube-scheduler may leave a woken pod in its own back-off for 10 s.
  static constexpr Duration kLongestPodBackoff = std::chrono::seconds(11);
  // Whenever room appears, kube-scheduler retries every pod that lacked room, each on every node,
  // and calls us for none of them. On two cores it needs about half of this for each pod and node.
  static constexpr std::chrono::microseconds kRetryTime{20};
  static constexpr Duration kLongestRetryRound = std::chrono::minutes(15);

  const Context& context_;
  const Cache& cache_;
  std::deque<Time> calls_;
};

}  // namespace slicepack::engine
