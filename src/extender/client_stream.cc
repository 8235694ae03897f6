#include "extender/client_stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

namespace slicepack {
namespace {

// How long a client may take to send a whole request, or to take a whole reply.
constexpr Duration kTransferTime = std::chrono::seconds(30);
constexpr Duration kDiscardTime = std::chrono::seconds(2);

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

void ClientStream::begin(Duration time) {
  since_ = Clock::now();
  deadline_ = since_ + time;
}

bool ClientStream::await(Until until, size_t bytes) {
  return connections_.await(
      connection_, {.until = until, .since = since_, .deadline = deadline_, .bytes = bytes});
}

bool ClientStream::await_request(Duration patience) {
  begin(patience);
  taken_ = 0;
  allowed_ = kMaxHeadBytes;
  if (buffered_.empty() && !await(Until::kReadable, 0)) return false;
  begin(kTransferTime);
  return true;
}

void ClientStream::allow_body() { allowed_ = SIZE_MAX; }

void ClientStream::stop_reading() { allowed_ = 0; }

ptrdiff_t ClientStream::receive(std::span<char> into) {
  while (Clock::now() < deadline_) {
    const ptrdiff_t size = recv(connection_.socket, into.data(), into.size(), MSG_DONTWAIT);
    if (size >= 0 || !would_block()) return size;
    if (!await(Until::kReadable, taken_)) break;
  }
  return -1;
}

ptrdiff_t ClientStream::read(std::span<char> into) {
  if (taken_ >= allowed_) {
    head_too_large_ |= allowed_ == kMaxHeadBytes;
    return -1;
  }
  // Headers are read a byte at a time, so they are buffered. Bodies come in pieces that are worth a
  // system call each.
  if (buffered_.empty() && into.size() >= buffer_.size()) {
    const ptrdiff_t size = receive(into);
    taken_ += std::max<ptrdiff_t>(size, 0);
    return size;
  }
  if (buffered_.empty()) {
    const ptrdiff_t size = receive(buffer_);
    if (size <= 0) return size;
    buffered_ = std::span(buffer_).first(size);
  }
  const size_t size = std::min(into.size(), buffered_.size());
  std::copy_n(buffered_.data(), size, into.data());
  buffered_ = buffered_.subspan(size);
  taken_ += size;
  return static_cast<ptrdiff_t>(size);
}

bool ClientStream::write(std::string_view bytes) {
  begin(kTransferTime);
  // httplib keeps the body, and a copy of it behind the headers.
  const size_t kept = 2 * bytes.size();
  while (!bytes.empty()) {
    const ptrdiff_t size =
        send(connection_.socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0) {
      bytes.remove_prefix(size);
    } else if (!would_block() || !await(Until::kWritable, kept)) {
      // Otherwise the kernel would go on keeping what the client does not take.
      const ::linger reset{.l_onoff = 1, .l_linger = 0};
      setsockopt(connection_.socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      return false;
    }
  }
  return true;
}

void ClientStream::linger(size_t most) {
  shutdown(connection_.socket, SHUT_WR);
  begin(kDiscardTime);
  taken_ = 0;
  for (size_t dropped = 0; dropped < most && !connections_.crowded();) {
    const ptrdiff_t size = receive(buffer_);
    if (size <= 0) return;
    dropped += size;
  }
}

}  // namespace slicepack
