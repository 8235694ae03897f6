#include "extender/connections.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <span>

namespace slicepack {
namespace {

// An eighth of the usual stack size. Only the pages that a handler touches take memory.
constexpr size_t kStackBytes = size_t{1} << 20;
constexpr uint64_t kStopId = 0;
constexpr auto kLingerTime = std::chrono::milliseconds(500);
// How long a connection may stall before it can be cut off, as a prompt client may still need a
// moment between two packets. With 128 connections and a full backlog of 4,096, a new connection
// then waits at most 0.64 s.
constexpr auto kStallGrace = std::chrono::milliseconds(20);
constexpr auto kLongestWaitForRoom = std::chrono::seconds(1);
// The limit on connections that were cut off, and whose descriptors are not closed yet.
constexpr size_t kMostCutOff = 8;

// Whether one of the descriptors is ready before the deadline.
bool poll_until(std::span<pollfd> wanted, Clock::time_point deadline) {
  int ready = 0;
  do {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    ready = poll(wanted.data(), wanted.size(), std::max(static_cast<int>(left.count()), 0));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

void add_to_epoll(int epoll, int fd, uint32_t events, uint64_t id) {
  epoll_event event{.events = events, .data = {.u64 = id}};
  epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

// std::thread cannot be given a stack size.
bool start_detached(void* (*function)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, function, argument) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

}  // namespace

Connections::Connections(Limits limits, Serve serve)
    : limits_(limits),
      serve_(std::move(serve)),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      stopping_(eventfd(0, EFD_CLOEXEC)) {
  add_to_epoll(epoll_.get(), stopping_.get(), EPOLLIN, kStopId);
  watcher_ = std::jthread([this] { watch_for_hang_ups(); });
}

Connections::~Connections() {
  eventfd_write(stopping_.get(), 1);
  watcher_.join();
  std::unique_lock lock(mutex_);
  closing_ = true;
  arrived_.notify_all();
  const auto empty = [this] { return threads_ == 0; };
  for (auto& [id, open] : open_) open.hang_up.request_stop();
  if (emptied_.wait_for(lock, std::chrono::seconds(1), empty)) return;
  for (const auto& [id, open] : open_) shutdown(open.socket, SHUT_RDWR);
  emptied_.wait(lock, empty);
}

bool Connections::adopt(int socket) {
  Lock lock(mutex_);
  refusing_ = !make_room(lock);
  crowded_ = refusing_;
  if (refusing_) return false;
  if (idle_ > unserved_.size()) {
    arrived_.notify_one();
  } else if (start_detached(run, this)) {
    ++threads_;
    ++idle_;
  } else {
    return false;
  }
  const uint64_t id = ++last_id_;
  unserved_.push_back(&open_.emplace(id, Connection{.id = id, .socket = socket}).first->second);
  add_to_epoll(epoll_.get(), socket, EPOLLRDHUP | EPOLLONESHOT, id);
  return true;
}

// New connections wait in the kernel's backlog meanwhile, in the order in which they came.
bool Connections::make_room(Lock& lock) {
  const auto give_up_at = Clock::now() + (refusing_ ? Duration(0) : kLongestWaitForRoom);
  while (open_.size() - cut_off_.size() >= limits_.connections) {
    crowded_ = true;
    const auto now = Clock::now();
    auto look_again_at = give_up_at;
    if (!stalled_.empty() && cut_off_.size() < kMostCutOff) {
      const auto due = stalled_.begin()->first.first + kStallGrace;
      if (due <= now) {
        cut_off(stalled_.begin());
        continue;
      }
      look_again_at = due;
    } else if (now >= give_up_at && cut_off_.empty()) {
      return false;
    }
    room_changed_.wait_until(lock, std::max<Clock::time_point>(look_again_at, now + Duration(1)));
  }
  return true;
}

void Connections::free_memory(uint64_t spared) {
  for (auto at = stalled_.begin();
       stalled_bytes_ > limits_.stalled_bytes && at != stalled_.end();) {
    at = at->second.bytes > 0 && at->first.second != spared ? cut_off(at) : std::next(at);
  }
}

Connections::StalledByAge::iterator Connections::cut_off(StalledByAge::iterator stalled) {
  shutdown(stalled->second.socket, SHUT_RDWR);
  cut_off_.insert(stalled->first.second);
  stalled_bytes_ -= stalled->second.bytes;
  return stalled_.erase(stalled);
}

void* Connections::run(void* argument) {
  static_cast<Connections*>(argument)->work();
  return nullptr;
}

void Connections::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    arrived_.wait_for(lock, kLingerTime, [this] { return closing_ || !unserved_.empty(); });
    --idle_;
    if (unserved_.empty()) break;
    const Connection open = *unserved_.front();
    unserved_.pop_front();
    lock.unlock();
    serve_(open);
    lock.lock();
    close(open.socket);
    open_.erase(open.id);
    cut_off_.erase(open.id);
    crowded_ = crowded_ && !std::exchange(refusing_, false);
    room_changed_.notify_one();
    ++idle_;
  }
  if (--threads_ == 0) emptied_.notify_all();
}

bool Connections::await(const Connection& connection, const Stall& stall) {
  const bool reading = stall.until == Stall::Until::kReadable;
  std::array<pollfd, 2> wanted{
      {{.fd = connection.socket, .events = static_cast<int16_t>(reading ? POLLIN : POLLOUT)},
       {.fd = reading ? stopping_.get() : -1, .events = POLLIN}}};
  if (poll_until(wanted, Clock::now())) return wanted[1].revents == 0;

  const std::pair key(stall.since, connection.id);
  Lock lock(mutex_);
  if (cut_off_.contains(connection.id)) return false;
  stalled_[key] = {.socket = connection.socket, .bytes = stall.bytes};
  stalled_bytes_ += stall.bytes;
  free_memory(connection.id);
  room_changed_.notify_one();
  lock.unlock();
  const bool ready = poll_until(wanted, stall.deadline);
  lock.lock();
  if (stalled_.erase(key) == 0) return false;
  stalled_bytes_ -= stall.bytes;
  return ready && wanted[1].revents == 0;
}

void Connections::watch_for_hang_ups() {
  std::array<epoll_event, 256> events{};
  while (true) {
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
    if (count < 0 && errno != EINTR) return;
    const std::lock_guard lock(mutex_);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      const uint64_t id = event.data.u64;
      if (id == kStopId) return;
      if (const auto found = open_.find(id); found != open_.end()) {
        found->second.hang_up.request_stop();
      }
    }
  }
}

}  // namespace slicepack
