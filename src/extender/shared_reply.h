#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "extender/http_server.h"
#include "kube/waiting.h"

namespace slicepack {

// The reply of a route that needs the engine's lock. Callers that overlap share one reply, which is
// still built after each of them came, and building takes at most half of the time. So no number of
// readers can keep kube-scheduler from the lock. Thread-safe.
class SharedReply {
 public:
  // Callers beyond `most_waiting` get the last reply at once, so that they leave connections free.
  explicit SharedReply(std::function<HttpReply()> make,
                       std::optional<size_t> most_waiting = std::nullopt)
      : make_(std::move(make)), most_waiting_(most_waiting) {}

  HttpReply get();

 private:
  std::shared_ptr<const HttpReply> made_since(Clock::time_point asked);

  const std::function<HttpReply()> make_;
  const std::optional<size_t> most_waiting_;

  std::mutex making_;
  Clock::time_point made_from_;
  Clock::time_point rests_until_;

  std::mutex mutex_;
  size_t waiting_ = 0;
  std::shared_ptr<const HttpReply> last_;
};

}  // namespace slicepack
