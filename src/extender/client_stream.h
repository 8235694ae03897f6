#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "extender/connections.h"

namespace slicepack {

// The request line and headers together.
inline constexpr size_t kMaxHeadBytes = size_t{64} << 10;

// One connection's requests and replies as bytes, within limits on time and size. The stream tells
// Connections whenever it has to wait for the client. Not thread-safe.
class ClientStream {
 public:
  ClientStream(Connections& connections, const Connections::Connection& connection)
      : connections_(connections), connection_(connection) {}

  // Whether another request has begun within `patience`. Only its request line and headers may be
  // read until allow_body().
  bool await_request(Duration patience);
  void allow_body();
  void stop_reading();
  [[nodiscard]] bool head_too_large() const { return head_too_large_; }

  // As read(2): the bytes read, 0 at the end, or -1.
  ptrdiff_t read(std::span<char> into);
  // Returns whether the client took all the bytes.
  bool write(std::string_view bytes);
  // Ends the reply, and discards up to `most` bytes that the client still sends. Closing a socket
  // with unread data resets it, and a client that is still sending would never see the refusal.
  void linger(size_t most);

  [[nodiscard]] bool has_buffered() const { return !buffered_.empty(); }
  [[nodiscard]] const Connections::Connection& connection() const { return connection_; }

 private:
  using Until = Connections::Stall::Until;

  void begin(Duration time);
  bool await(Until until, size_t bytes);
  ptrdiff_t receive(std::span<char> into);

  Connections& connections_;
  const Connections::Connection& connection_;
  std::array<char, 4096> buffer_{};
  std::span<char> buffered_;
  Clock::time_point since_;
  Clock::time_point deadline_;
  size_t taken_ = 0;  // Bytes read of this request.
  size_t allowed_ = 0;
  bool head_too_large_ = false;
};

}  // namespace slicepack
