#include "kube/access/version.h"

#include <charconv>

#include "kube/waiting.h"

namespace slicepack {

std::optional<int> minor_version(std::string_view version) {
  if (version.starts_with('v')) version.remove_prefix(1);
  if (!version.starts_with("1.")) return std::nullopt;
  version.remove_prefix(2);
  int minor = 0;
  const char* first = version.data();
  if (std::from_chars(first, first + version.size(), minor).ec != std::errc() || minor < 0) {
    return std::nullopt;
  }
  return minor;
}

std::jthread follow_server_version(Client& client, std::function<void(int minor)> report) {
  return std::jthread([&client, report = std::move(report)](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    JsonParser parser;
    std::optional<int> minor;
    do {
      const ApiReply reply = client.send({.path = "/version"}, stop);
      minor = minor_version(parser.parse(reply.body).value_or(Json())["gitVersion"].text());
      if (minor) report(*minor);
    } while (sleep_for(minor ? 5min : 15s, stop));
  });
}

}  // namespace slicepack
