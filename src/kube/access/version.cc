#include "kube/access/version.h"

#include <charconv>
#include <string>

#include "kube/decoding/json.h"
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

std::optional<int> served_minor_version(std::string_view reply) {
  JsonParser parser;
  const Json info = parser.parse(reply).value_or(Json());
  // Servers before 1.33 do not have this key.
  const auto emulated = minor_version("1." + std::string(info["emulationMinor"].text()));
  return emulated ? emulated : minor_version(info["gitVersion"].text());
}

std::jthread follow_server_version(Client& client, std::function<void(int minor)> report) {
  return std::jthread([&client, report = std::move(report)](const std::stop_token& stop) {
    using namespace std::chrono_literals;
    std::optional<int> minor;
    do {
      minor = served_minor_version(client.send({.path = "/version"}, stop).body);
      if (minor) report(*minor);
    } while (sleep_for(minor ? 5min : 15s, stop));
  });
}

}  // namespace slicepack
