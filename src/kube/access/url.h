#pragma once

#include <expected>
#include <string>
#include <string_view>

namespace slicepack {

struct Address {
  std::string host;  // An IPv6 address is without its brackets.
  int port = 0;      // 0 if none was given.

  bool operator==(const Address&) const = default;
};

struct Url {
  bool tls = true;
  Address address;     // The port is always set.
  std::string prefix;  // The path, without a final '/'.

  // "https://HOST:PORT/PREFIX"
  [[nodiscard]] std::string text() const;
};

// "HOST", "HOST:PORT", "[::1]:PORT" or ":PORT".
std::expected<Address, std::string> parse_address(std::string_view text);

// An http or https URL. Without a scheme, https is meant.
std::expected<Url, std::string> parse_url(std::string_view text);

bool is_ip_address(const std::string& host);
bool is_loopback(const std::string& host);

// Makes any text safe as one path segment or one query value.
std::string url_escape(std::string_view text);

}  // namespace slicepack
