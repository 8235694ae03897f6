#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <memory>

#include "cli/commands.h"
#include "cli/serve.h"
#include "kube/access/version.h"
#include "kube/log.h"
#include "model/text.h"

namespace slicepack {
namespace {

// The flags that need more parsing than CLI11 does.
struct Flags {
  ServeOptions options;
  std::string listen = "127.0.0.1:8888";
  std::string metrics_listen = ":9090";
  std::string lease;
  std::string lease_identity;
  std::optional<std::string> state;
  std::string kube_scheduler_version;
  std::string log_level = "info";
  std::string log_format = "json";
  int64_t stale_after = options.watch.stale_after.count();
  int64_t shutdown_grace = options.shutdown_grace.count();
};

const std::map<std::string, log::Level>& log_levels() {
  static const std::map<std::string, log::Level> levels{{"debug", log::Level::kDebug},
                                                        {"info", log::Level::kInfo},
                                                        {"warning", log::Level::kWarning},
                                                        {"error", log::Level::kError}};
  return levels;
}

Address address_of(const char* flag, const std::string& text) {
  const auto address = parse_address(text);
  if (!address) throw CLI::ValidationError(flag, address.error());
  if (address->port == 0) throw CLI::ValidationError(flag, quote(text) + " is not HOST:PORT");
  return *address;
}

// kube-scheduler names itself after the host, as the kernel gives it.
std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

ClusterWatch::Lease lease_of(const Flags& flags) {
  const size_t slash = flags.lease.find('/');
  if (slash == 0 || std::ranges::count(flags.lease, '/') != 1 || flags.lease.ends_with('/')) {
    throw CLI::ValidationError("--lease", quote(flags.lease) + " is not NAMESPACE/NAME");
  }
  return {.ns = flags.lease.substr(0, slash),
          .name = flags.lease.substr(slash + 1),
          .identity = flags.lease_identity.empty() ? host_name() : flags.lease_identity};
}

void complete(Flags& flags) {
  ServeOptions& options = flags.options;
  options.listen = address_of("--listen", flags.listen);
  options.metrics_listen = address_of("--metrics-listen", flags.metrics_listen);
  if (!flags.lease.empty()) options.watch.lease = lease_of(flags);
  if (flags.state) {
    const auto location = state::parse_location(*flags.state);
    if (!location) throw CLI::ValidationError("--state", location.error());
    options.state = *location;
  }
  options.watch.stale_after = std::chrono::seconds(flags.stale_after);
  options.shutdown_grace = std::chrono::seconds(flags.shutdown_grace);
  options.kube_scheduler_minor = minor_version(flags.kube_scheduler_version);
}

int run(const Flags& flags) {
  log::configure(log_levels().at(flags.log_level),
                 flags.log_format == "json" ? log::Format::kJson : log::Format::kText);
  // The chart passes an image tag, which may be any text.
  if (!flags.kube_scheduler_version.empty() && !flags.options.kube_scheduler_minor) {
    log::warning("--kube-scheduler-version is not like v1.34.3, so no version skew is reported",
                 {{"value", flags.kube_scheduler_version}});
  }
  return serve(flags.options);
}

}  // namespace

void add_serve_command(CLI::App& app, Action& action) {
  auto flags = std::make_shared<Flags>();
  ServeOptions& options = flags->options;
  CLI::App& command = *app.add_subcommand("serve", "Run the extender beside a kube-scheduler");
  const auto add = [&command](const char* name, auto& target, const char* type, const char* help) {
    return command.add_option(name, target, help)->type_name(type)->capture_default_str();
  };
  add("--config", options.config_file, "FILE", "slicepack's configuration");
  add("--kubeconfig", options.access.kubeconfig, "FILE",
      "Default: $KUBECONFIG, ~/.kube/config, or the pod's service account");
  add("--context", options.access.context, "NAME", "The kubeconfig's context");
  add("--listen", flags->listen, "HOST:PORT", "For kube-scheduler and the status page");
  add("--metrics-listen", flags->metrics_listen, "HOST:PORT", "For metrics and probes");
  auto* lease = add("--lease", flags->lease, "NAMESPACE/NAME",
                    "Write only while our kube-scheduler holds this Lease");
  add("--lease-identity", flags->lease_identity, "NAME",
      "That kube-scheduler's host name. Default: ours")
      ->needs(lease);
  command
      .add_option_function<std::string>(
          "--state", [flags](const std::string& text) { flags->state = text; },
          "The ConfigMap for stored state. Default: SCHEDULER_NAME-state, in the Lease's namespace "
          "or else ours")
      ->type_name("NAMESPACE/NAME");
  add("--kube-scheduler-version", flags->kube_scheduler_version, "VERSION",
      "Report how far this is behind the API server");
  add("--stale-after", flags->stale_after, "SECONDS",
      "Admit nothing after this long without the API server")
      ->check(CLI::Range(3, 3600));
  add("--shutdown-grace", flags->shutdown_grace, "SECONDS",
      "How long SIGTERM waits for bindings that have begun")
      ->check(CLI::Range(0, 3600));
  add("--max-barrier", options.max_barrier, "PODS", "The most bind calls held for gangs at once")
      ->check(CLI::Range(1, 1 << 20));
  add("--api-connections", options.api_connections, "N", "Writes in flight to the API server")
      ->check(CLI::Range(2, 1024));
  add("--log-level", flags->log_level, "LEVEL", "The least that is logged")
      ->check(CLI::IsMember(log_levels()));
  add("--log-format", flags->log_format, "FORMAT", "How log lines look")
      ->check(CLI::IsMember({"json", "text"}));
  command.callback([flags, &action] {
    complete(*flags);
    action = [flags] { return run(*flags); };
  });
}

}  // namespace slicepack
