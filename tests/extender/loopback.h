#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <functional>
#include <string>
#include <thread>

#include "kube/access/descriptor.h"
#include "kube/waiting.h"

namespace slicepack::test {

// One request on a connection of its own, sent at once; the reply can be read later.
class Call {
 public:
  Call(int port, const std::string& request) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    send(socket_.get(), request.data(), request.size(), MSG_NOSIGNAL);
  }

  // All that the server sends.
  std::string reply() {
    std::string text;
    std::array<char, 4096> buffer{};
    for (ssize_t size = 0; (size = read(socket_.get(), buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), size);
    }
    return text;
  }

  // Whether the server has closed the connection, or has sent something.
  [[nodiscard]] bool has_changes() const {
    pollfd wanted{.fd = socket_.get(), .events = POLLIN};
    return poll(&wanted, 1, 0) > 0;
  }

 private:
  Descriptor socket_;
};

inline std::string request(std::string_view line, std::string_view body = "",
                           std::string_view headers = "") {
  return fmt::format("{} HTTP/1.1\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", line,
                     body.size(), headers, body);
}

// False only after a time that no healthy run takes.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace slicepack::test
