#include "extender/connections.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <span>

namespace slicepack {
namespace {

// An eighth of the usual. Only the pages that a handler touches take memory.
constexpr size_t kStackBytes = size_t{1} << 20;
constexpr uint64_t kStopId = 0;
constexpr auto kLingerTime = std::chrono::milliseconds(500);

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

Connections::Connections(size_t limit, Serve serve)
    : limit_(limit),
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
  const std::lock_guard lock(mutex_);
  if (open_.size() >= limit_) return false;
  if (idle_ > unserved_.size()) {
    arrived_.notify_one();
  } else if (start_detached(run, this)) {
    ++threads_;
    ++idle_;
  } else {
    return false;
  }
  const uint64_t id = ++last_id_;
  unserved_.push_back(&open_.emplace(id, Open{.id = id, .socket = socket}).first->second);
  add_to_epoll(epoll_.get(), socket, EPOLLRDHUP | EPOLLONESHOT, id);
  return true;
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
    const Open open = *unserved_.front();
    unserved_.pop_front();
    lock.unlock();
    serve_(open.socket, open.hang_up.get_token());
    lock.lock();
    close(open.socket);
    open_.erase(open.id);
    ++idle_;
  }
  if (--threads_ == 0) emptied_.notify_all();
}

bool Connections::await_request(int socket, Duration patience) const {
  std::array<pollfd, 2> wanted{
      {{.fd = socket, .events = POLLIN}, {.fd = stopping_.get(), .events = POLLIN}}};
  int ready = 0;
  do {
    ready = poll(wanted.data(), wanted.size(), static_cast<int>(patience.count()));
  } while (ready < 0 && errno == EINTR);
  return ready > 0 && wanted[1].revents == 0;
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
