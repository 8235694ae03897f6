#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "kube/access/descriptor.h"
#include "kube/waiting.h"

namespace slicepack {

// A server's open connections, each on a thread of its own. A waiting connection costs no CPU: one
// further thread notices for all of them when a client hangs up. Nearly every bind call comes on a
// new connection, so a thread stays a moment for the next.
//
// A connection that waits for its client is **stalled**. When connections or memory run short, the
// one that has been stalled longest is cut off, so slow clients cannot keep a prompt one out. A
// connection whose handler is running is never cut off. Thread-safe.
class Connections {
 public:
  struct Limits {
    size_t connections = 0;
    size_t stalled_bytes = 0;  // Of requests and replies that stalled connections keep in memory.
  };
  struct Connection {
    uint64_t id = 0;
    int socket = -1;
    std::stop_source hang_up;
  };
  struct Stall {
    enum class Until { kReadable, kWritable };

    Until until = Until::kReadable;
    // When this request or reply began. A client cannot reset it by sending a byte now and then.
    Clock::time_point since;
    Clock::time_point deadline;
    size_t bytes = 0;
  };
  using Serve = std::function<void(const Connection&)>;

  Connections(Limits limits, Serve serve);
  // Hangs up on all handlers, gives them a moment to reply, then cuts the connections off and waits
  // for their threads.
  ~Connections();

  // Takes the socket, unless no room can be made for it within a second.
  bool adopt(int socket);
  // Whether the socket is ready in time. Waits to read also end when the server stops.
  [[nodiscard]] bool await(const Connection& connection, const Stall& stall);
  // Whether a new connection waits for room, so that an old one should not be kept alive.
  [[nodiscard]] bool crowded() const { return crowded_; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  struct Stalled {
    int socket = -1;
    size_t bytes = 0;
  };
  // The longest stalled first.
  using StalledByAge = std::map<std::pair<Clock::time_point, uint64_t>, Stalled>;

  static void* run(void* argument);
  void work();
  void watch_for_hang_ups();
  bool make_room(Lock& lock);
  void free_memory(uint64_t spared);
  StalledByAge::iterator cut_off(StalledByAge::iterator stalled);

  const Limits limits_;
  const Serve serve_;
  Descriptor epoll_;
  Descriptor stopping_;  // An eventfd that stays readable once we stop.
  std::atomic<bool> crowded_ = false;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::condition_variable emptied_;
  std::condition_variable room_changed_;
  std::deque<Connection*> unserved_;
  size_t threads_ = 0;
  size_t idle_ = 0;  // Threads that have no connection, whether or not one waits for them.
  bool closing_ = false;
  bool refusing_ = false;  // The last wait for room was in vain.
  uint64_t last_id_ = 0;
  std::unordered_map<uint64_t, Connection> open_;
  StalledByAge stalled_;
  size_t stalled_bytes_ = 0;
  std::unordered_set<uint64_t> cut_off_;  // Open until their threads notice.
  std::jthread watcher_;
};

}  // namespace slicepack
