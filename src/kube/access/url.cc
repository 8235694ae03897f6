#include "kube/access/url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <cctype>

#include "model/text.h"

namespace slicepack {

std::string Url::text() const {
  const std::string host = address.host.contains(':') ? "[" + address.host + "]" : address.host;
  return fmt::format("{}://{}:{}{}", tls ? "https" : "http", host, address.port, prefix);
}

std::expected<Address, std::string> parse_address(std::string_view text) {
  const auto fault = [text](std::string_view cause) {
    return std::unexpected(fmt::format("{} {}", quote(text), cause));
  };
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  if (bracketed && end == text.size()) return fault("lacks a ']'");
  Address address{.host = std::string(bracketed ? text.substr(1, end - 1) : text.substr(0, end))};
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  if (rest.empty()) return address;
  const auto port = parse_integer(rest.substr(1));
  if (rest[0] != ':' || !port || *port < 1 || *port > 65535) {
    return fault("is not HOST:PORT with a port from 1 to 65535");
  }
  address.port = static_cast<int>(*port);
  return address;
}

std::expected<Url, std::string> parse_url(std::string_view text) {
  text = trim(text);
  Url url;
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    const std::string_view scheme = text.substr(0, end);
    if (scheme != "http" && scheme != "https") {
      return std::unexpected(fmt::format("the scheme {} is not http or https", quote(scheme)));
    }
    url.tls = scheme == "https";
    text.remove_prefix(end + 3);
  }
  const std::string_view authority = text.substr(0, text.find('/'));
  if (authority.contains('@')) return std::unexpected("a user name in the URL is not supported");
  auto address = parse_address(authority);
  if (!address) return std::unexpected(address.error());
  if (address->host.empty()) return std::unexpected("the URL has no host");
  url.address = *std::move(address);
  if (url.address.port == 0) url.address.port = url.tls ? 443 : 80;
  url.prefix = text.substr(authority.size());
  while (url.prefix.ends_with('/')) url.prefix.pop_back();
  return url;
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(host.contains(':') ? AF_INET6 : AF_INET, host.c_str(), &parsed) == 1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_ip_address(host));
}

std::string url_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || c == '-' || c == '.' || c == '_' || c == '~') {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

}  // namespace slicepack
