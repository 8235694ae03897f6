#include "kube/access/discovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "kube/access/kubeconfig.h"
#include "model/text.h"

namespace slicepack {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    const std::string_view word = trim(std::string_view(part));
    if (!word.empty()) parts.emplace_back(word);
  }
  return parts;
}

std::string either_variable(const char* name, const char* other) {
  const std::string value = environment_variable(name);
  return value.empty() ? environment_variable(other) : value;
}

bool bypasses_proxy(const std::string& host) {
  const auto covers = [&host](std::string_view entry) {
    if (entry == "*") return true;
    entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
    return host == entry || host.ends_with(fmt::format(".{}", entry));
  };
  return is_loopback(host) ||
         std::ranges::any_of(split(either_variable("NO_PROXY", "no_proxy"), ','), covers);
}

// Private GKE clusters are commonly reached through a tunnel that HTTPS_PROXY names.
std::expected<Access, std::string> add_proxy_from_environment(Access access) {
  const std::string text = either_variable("HTTPS_PROXY", "https_proxy");
  if (access.proxy || text.empty() || !access.server.tls ||
      bypasses_proxy(access.server.address.host)) {
    return access;
  }
  const auto proxy = parse_proxy(text);
  if (!proxy) return std::unexpected("HTTPS_PROXY: " + proxy.error());
  access.proxy = *proxy;
  return access;
}

std::expected<Access, std::string> in_cluster_access(const std::string& host) {
  std::string folder = environment_variable("SLICEPACK_SERVICE_ACCOUNT_DIR");
  if (folder.empty()) folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const auto ca = read_whole_file(folder + "/ca.crt");
  if (!ca) return std::unexpected("the pod's service account is not mounted: " + ca.error());
  const std::string port = environment_variable("KUBERNETES_SERVICE_PORT");
  const auto server = parse_url(fmt::format("[{}]:{}", host, port.empty() ? "443" : port));
  if (!server) return std::unexpected("KUBERNETES_SERVICE_PORT: " + server.error());
  Access access{.server = *server, .ca_pem = *ca, .token = {.file = folder + "/token"}};
  if (const auto ns = read_whole_file(folder + "/namespace")) access.ns = trim(*ns);
  return access;
}

}  // namespace

std::expected<Access, std::string> find_access(const AccessChoice& choice) {
  std::vector<std::string> files{choice.kubeconfig};
  std::string looked_in;
  if (choice.kubeconfig.empty()) {
    looked_in = environment_variable("KUBECONFIG");
    if (looked_in.empty()) looked_in = environment_variable("HOME") + "/.kube/config";
    files = split(looked_in, ':');
    std::erase_if(files, [](const std::string& file) {
      std::error_code ignored;
      return !std::filesystem::exists(file, ignored);
    });
  }
  if (!files.empty()) {
    return read_kubeconfig(files, choice.context).and_then(add_proxy_from_environment);
  }
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  if (!host.empty() && choice.context.empty()) return in_cluster_access(host);
  return std::unexpected(fmt::format(
      "found no kubeconfig at {}; pass --kubeconfig, set KUBECONFIG, or run in a pod", looked_in));
}

}  // namespace slicepack
