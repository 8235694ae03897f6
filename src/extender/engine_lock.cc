#include "extender/engine_lock.h"

namespace slicepack {
namespace {

template <typename Number>
void await_value(const std::atomic<Number>& number, Number wanted) {
  for (Number seen = number; seen != wanted; seen = number) number.wait(seen);
}

}  // namespace

void EngineLock::lock() {
  ++schedulers_waiting_;
  mutex_.lock();
  if (--schedulers_waiting_ == 0) schedulers_waiting_.notify_all();
}

EngineLock::Reader::Reader(EngineLock& lock) : lock_(lock) { acquire(); }

EngineLock::Reader::~Reader() { release(); }

bool EngineLock::Reader::is_in_the_way() const {
  return lock_.schedulers_waiting_ > 0 || lock_.next_ticket_ - lock_.ticket_served_ > 1;
}

void EngineLock::Reader::give_way() {
  release();
  acquire();
}

// A mutex that is unlocked and locked again at once usually stays with the same thread, hence the
// waits.
void EngineLock::Reader::acquire() {
  await_value(lock_.ticket_served_, lock_.next_ticket_++);
  await_value(lock_.schedulers_waiting_, 0);
  lock_.mutex_.lock();
}

void EngineLock::Reader::release() {
  lock_.mutex_.unlock();
  ++lock_.ticket_served_;
  lock_.ticket_served_.notify_all();
}

}  // namespace slicepack
