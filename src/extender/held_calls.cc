#include "extender/held_calls.h"

namespace slicepack {

std::variant<Answer, HeldCalls::Unanswered> HeldCalls::hold(const std::function<void(CallId)>& ask,
                                                            const std::stop_token& hung_up) {
  Call call;
  const std::stop_callback on_hang_up(hung_up, [&] {
    const std::lock_guard lock(mutex_);
    call.wake.notify_one();
  });
  std::unique_lock lock(mutex_);
  if (calls_.size() >= capacity_) return Unanswered::kFull;
  const CallId id = ++last_id_;
  calls_.emplace(id, &call);
  lock.unlock();
  ask(id);
  lock.lock();
  call.wake.wait(lock, [&] { return call.answer || hung_up.stop_requested(); });
  calls_.erase(id);
  if (call.answer) return *std::move(call.answer);
  return Unanswered::kHungUp;
}

void HeldCalls::answer(Answer answer) {
  const std::lock_guard lock(mutex_);
  const auto found = calls_.find(answer.call);
  if (found == calls_.end()) return;
  found->second->answer = std::move(answer);
  found->second->wake.notify_one();
}

}  // namespace slicepack
