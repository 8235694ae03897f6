#include "extender/shared_reply.h"

#include <algorithm>
#include <thread>

#include "extender/wire.h"

namespace slicepack {
namespace {

// The longest pause between two builds. A build that took longer than this was mostly waiting for
// the lock.
constexpr Clock::duration kLongestRest = std::chrono::milliseconds(100);

}  // namespace

HttpReply SharedReply::get() {
  const auto asked = Clock::now();
  std::unique_lock lock(mutex_);
  if (most_waiting_ && waiting_ >= *most_waiting_) {
    if (last_) return *last_;
    return {.status = 503, .body = wire::error_reply("too many requests wait for the engine")};
  }
  ++waiting_;
  lock.unlock();
  const auto leave = [this](SharedReply* /*self*/) {
    const std::lock_guard guard(mutex_);
    if (--waiting_ == 0 && !most_waiting_) last_.reset();
  };
  const std::unique_ptr<SharedReply, decltype(leave)> also_after_a_throw(this, leave);
  return *made_since(asked);
}

std::shared_ptr<const HttpReply> SharedReply::made_since(Clock::time_point asked) {
  const std::lock_guard making(making_);
  if (const std::lock_guard lock(mutex_); last_ && made_from_ > asked) return last_;
  std::this_thread::sleep_until(rests_until_);
  const auto began = Clock::now();
  auto reply = std::make_shared<const HttpReply>(make_());
  made_from_ = began;
  rests_until_ = Clock::now() + std::min(Clock::now() - began, kLongestRest);
  const std::lock_guard lock(mutex_);
  return last_ = std::move(reply);
}

}  // namespace slicepack
