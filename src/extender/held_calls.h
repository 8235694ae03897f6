#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <unordered_map>

#include "engine/effects.h"

namespace slicepack {

// Bind calls that wait for their answers. An answer wakes only its own call. Thread-safe.
class HeldCalls {
 public:
  enum class Unanswered { kFull, kHungUp };

  explicit HeldCalls(size_t capacity) : capacity_(capacity) {}

  // Gives the new call's id to `ask`, and waits until it is answered or the caller hangs up.
  std::variant<Answer, Unanswered> hold(const std::function<void(CallId)>& ask,
                                        const std::stop_token& hung_up);

  // An answer to a call that is no longer held is dropped.
  void answer(Answer answer);

 private:
  struct Call {
    std::condition_variable wake;
    std::optional<Answer> answer;
  };

  const size_t capacity_;
  std::mutex mutex_;
  CallId last_id_ = 0;
  std::unordered_map<CallId, Call*> calls_;
};

}  // namespace slicepack
