#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <unordered_map>

#include "kube/access/descriptor.h"
#include "model/time.h"

namespace slicepack {

// A server's open connections, each on a thread of its own. A waiting one costs no CPU: one further
// thread notices for all of them when a client hangs up. Nearly every bind call comes on a new
// connection, so a thread stays a moment for the next. Thread-safe.
class Connections {
 public:
  using Serve = std::function<void(int socket, const std::stop_token& hung_up)>;

  Connections(size_t limit, Serve serve);
  // Hangs up on all, gives them a moment to reply, then cuts them off and waits for their threads.
  ~Connections();

  // Takes the socket, unless there is no room for it.
  bool adopt(int socket);
  // Whether the socket has something to read before the time is up or the server stops.
  [[nodiscard]] bool await_request(int socket, Duration patience) const;

 private:
  struct Open {
    uint64_t id = 0;
    int socket = -1;
    std::stop_source hang_up;
  };

  static void* run(void* argument);
  void work();
  void watch_for_hang_ups();

  const size_t limit_;
  const Serve serve_;
  Descriptor epoll_;
  Descriptor stopping_;  // An eventfd that stays readable once we stop.
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable emptied_;
  std::deque<Open*> unserved_;
  size_t threads_ = 0;
  size_t idle_ = 0;  // Threads that have no connection, whether or not one waits for them.
  bool closing_ = false;
  uint64_t last_id_ = 0;
  std::unordered_map<uint64_t, Open> open_;
  std::jthread watcher_;
};

}  // namespace slicepack
