#include "cli/user_command.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <optional>
#include <utility>
#include <vector>

#include "cli/config_file.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

// From the chart's ConfigMap. Only one namespace is searched, as any tenant could forge that
// ConfigMap.
std::optional<Config> installed_config(Client& client, const UserFlags& flags) {
  const std::string path =
      with_query(fmt::format("/api/v1/namespaces/{}/configmaps", url_escape(flags.install_ns)),
                 "labelSelector", "app.kubernetes.io/name=slicepack");
  const ApiReply reply = client.send({.verb = ApiVerb::kList, .path = path});
  JsonParser parser;
  std::vector<Config> configs;
  for (const Json map : parser.parse(reply.body).value_or(Json())["items"].elements()) {
    const auto text = map["data"]["slicepack.yaml"].string();
    if (!text) continue;
    if (auto config = parse_config(*text, map["metadata"]["name"].text())) {
      configs.push_back(*std::move(config));
    } else {
      say("the installed configuration is left out: " + config.error());
    }
  }
  if (flags.scheduler_name.empty() && configs.size() == 1) return std::move(configs.front());
  const auto found = std::ranges::find(
      configs, flags.scheduler_name.empty() ? Config().scheduler_name : flags.scheduler_name,
      &Config::scheduler_name);
  return found == configs.end() ? std::nullopt : std::optional(std::move(*found));
}

}  // namespace

void add_cluster_flags(CLI::App& command, UserFlags& flags) {
  command.add_option("--kubeconfig", flags.access.kubeconfig, "As for kubectl");
  command.add_option("--context", flags.access.context, "As for kubectl");
  command
      .add_option("--config", flags.config_file,
                  "slicepack's configuration, if not the installed one")
      ->type_name("FILE");
  command.add_option("--install-namespace", flags.install_ns, "Where slicepack is installed")
      ->capture_default_str();
  command.add_option("--scheduler-name", flags.scheduler_name,
                     "slicepack's schedulerName, if its configuration cannot be read");
  command.add_option("--state", flags.state, "slicepack's stored state, if it is not found")
      ->type_name("NAMESPACE/NAME");
}

void add_report_flags(CLI::App& command, UserFlags& flags,
                      const std::vector<std::string>& formats) {
  command.add_option("-o,--output", flags.output, "The format; table by default")
      ->check(CLI::IsMember(formats));
  CLI::Option* server = command.add_option(
      "--server", flags.server, "Ask a running slicepack, such as http://127.0.0.1:8888");
  add_cluster_flags(command, flags);
  for (const char* other : {"--kubeconfig", "--context", "--config", "--install-namespace",
                            "--scheduler-name", "--state"}) {
    command.get_option(other)->excludes(server);
  }
}

void add_namespace_flags(CLI::App& command, UserFlags& flags, const std::string& description) {
  CLI::Option* one = command.add_option("-n,--namespace", flags.ns, description);
  command.add_flag("-A,--all-namespaces", flags.all_namespaces, "Every namespace")->excludes(one);
}

std::unexpected<Failure> failed(std::string message) {
  return std::unexpected(Failure{kExitFailure, std::move(message)});
}

std::unexpected<Failure> bad_input(std::string message) {
  return std::unexpected(Failure{kExitBadInput, std::move(message)});
}

void say(std::string_view message) { fmt::println(stderr, "slicepack: {}", printable(message)); }

int print_output(const Output& output) {
  if (!output) {
    say(output.error().message);
    return output.error().exit_code;
  }
  const bool written = std::fputs(output->c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  if (!written) say("cannot write to standard output");
  return written ? 0 : kExitFailure;
}

std::expected<UserCluster, Failure> open_cluster(const UserFlags& flags) {
  std::optional<Config> config;
  if (!flags.config_file.empty()) {
    auto loaded = load_config(flags.config_file);
    if (!loaded) return bad_input(loaded.error());
    config = *std::move(loaded);
  }
  auto access = find_access(flags.access);
  if (!access) return bad_input(access.error());
  auto client = std::make_unique<Client>(*std::move(access));
  if (const auto usable = client->check(); !usable) return failed(usable.error());
  if (!config) config = installed_config(*client, flags);
  UserCluster cluster{std::move(client), config.value_or(Config()), config.has_value()};
  if (!flags.scheduler_name.empty()) cluster.config.scheduler_name = flags.scheduler_name;
  cluster.state = {flags.install_ns, cluster.config.scheduler_name + "-state"};
  cluster.is_state_named = !flags.state.empty();
  if (cluster.is_state_named) {
    const auto location = state::parse_location(flags.state);
    if (!location) return bad_input("--state: " + location.error());
    cluster.state = *location;
  }
  return cluster;
}

}  // namespace slicepack
