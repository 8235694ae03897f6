#include "kube/inbox.h"

#include <utility>

namespace slicepack {

void Inbox::post(Change change) {
  {
    const std::lock_guard lock(mutex_);
    changes_.push_back(std::move(change));
  }
  arrived_.notify_one();
}

void Inbox::post_when_room(Change change, const std::stop_token& stop) {
  {
    std::unique_lock lock(mutex_);
    if (!taken_.wait(lock, stop, [this] { return changes_.size() < kBacklog; })) return;
  }
  post(std::move(change));
}

void Inbox::poke() {
  {
    const std::lock_guard lock(mutex_);
    poked_ = true;
  }
  arrived_.notify_one();
}

void Inbox::wait(Clock::duration at_most) {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, at_most, [this] { return poked_ || !changes_.empty(); });
  poked_ = false;
}

std::vector<Inbox::Change> Inbox::take() {
  const std::lock_guard lock(mutex_);
  if (changes_.size() >= kBacklog) taken_.notify_all();
  return std::exchange(changes_, {});
}

}  // namespace slicepack
