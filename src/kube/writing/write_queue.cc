#include "kube/writing/write_queue.h"

namespace slicepack {

WriteQueue::WriteQueue(int threads) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { work(stop_.get_token()); });
}

WriteQueue::~WriteQueue() {
  stop_.request_stop();
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void WriteQueue::push(Lane lane, Job job) {
  {
    const std::lock_guard lock(mutex_);
    auto& jobs = queue(lane).jobs;
    if (lane == Lane::kEvents && jobs.size() >= kMaxEvents) jobs.pop_front();
    jobs.push_back(std::move(job));
  }
  wake_.notify_one();
}

void WriteQueue::pause(Lane lane, Duration length) {
  const std::lock_guard lock(mutex_);
  queue(lane).paused_until = std::max(queue(lane).paused_until, Clock::now() + length);
}

void WriteQueue::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto now = Clock::now();
    auto look_again = now + std::chrono::hours(1);
    Queue* chosen = nullptr;
    for (Queue& lane : queues_) {
      if (lane.jobs.empty() || (&lane == &queue(Lane::kEvents) && lane.running > 0)) continue;
      if (lane.paused_until > now) {
        look_again = std::min(look_again, lane.paused_until);
      } else if (chosen == nullptr) {
        chosen = &lane;
      }
    }
    if (chosen == nullptr) {
      wake_.wait_until(lock, look_again);
      continue;
    }
    Job job = std::move(chosen->jobs.front());
    chosen->jobs.pop_front();
    ++chosen->running;
    // When a pause ends, only one thread may be awake.
    if (!chosen->jobs.empty() && chosen != &queue(Lane::kEvents)) wake_.notify_one();
    lock.unlock();
    job(stop);
    job = nullptr;
    lock.lock();
    --chosen->running;
  }
}

}  // namespace slicepack
