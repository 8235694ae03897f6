#include "kube/reading/lease.h"

#include "kube/decoding/timestamp.h"
#include "kube/log.h"

namespace slicepack {

LeaseMirror::LeaseMirror(std::string identity, std::function<void()> changed)
    : identity_(std::move(identity)), changed_(std::move(changed)) {}

TermPtr LeaseMirror::term() {
  const std::lock_guard lock(mutex_);
  end_if_lapsed();
  return term_;
}

std::optional<std::string> LeaseMirror::put(Json object, const std::stop_token& /*stop*/) {
  const Json spec = object["spec"];
  const auto seconds = std::clamp<int64_t>(spec["leaseDurationSeconds"].integer().value_or(0), 0,
                                           std::numeric_limits<int32_t>::max());
  const Duration trusted = Duration(std::chrono::seconds(seconds)) * 2 / 3;
  const Time renewed = parse_timestamp(spec["renewTime"].text()).value_or(Time());
  follow(spec["holderIdentity"].text(), std::min(renewed + trusted - wall_clock(), trusted));
  return std::string(object["metadata"]["name"].text());
}

void LeaseMirror::remove(Json /*object*/) { follow("", Duration()); }

void LeaseMirror::retain(Keys keys) {
  if (keys.empty()) follow("", Duration());
}

void LeaseMirror::follow(std::string_view holder, Duration left) {
  const bool ours =
      (holder == identity_ || holder.starts_with(identity_ + "_")) && left > Duration();
  std::unique_lock lock(mutex_);
  const bool new_holder = std::exchange(holder_, holder) != holder;
  // A new holder with our host name is a restarted kube-scheduler. Others may have led in between.
  if (term_ && (new_holder || !ours)) term_->end();
  end_if_lapsed();
  if (term_) {
    term_->extend(Clock::now() + left);
  } else if (ours) {
    term_ = std::make_shared<Term>(Clock::now() + left);
  }
  lock.unlock();
  if (new_holder) log::info("lease holder", {{"holder", holder}, {"identity", identity_}});
  changed_();
}

void LeaseMirror::end_if_lapsed() {
  if (!term_ || term_->lasts()) return;
  term_->end();
  term_.reset();
}

}  // namespace slicepack
