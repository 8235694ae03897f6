#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect_sources.h"
#include "kube/access/discovery.h"
#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "report/explain.h"
#include "report/status_json.h"
#include "report/status_text.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

struct Options {
  std::string server;
  AccessChoice access;
  Config config;
  std::string ns;  // Empty is all.
  bool all_namespaces = false;
  std::string target;  // For explain: [NAMESPACE/]NAME.
  std::string output = "table";

  [[nodiscard]] bool json() const { return output == "json"; }
};

struct Failure {
  int exit_code = kExitFailure;
  std::string message;
};

using Output = std::expected<std::string, Failure>;

Failure failed(std::string message) { return {kExitFailure, std::move(message)}; }

std::unexpected<Failure> bad_input(std::string message) {
  return std::unexpected(Failure{kExitBadInput, std::move(message)});
}

void say(std::string_view message) { fmt::println(stderr, "slicepack: {}", printable(message)); }

void warn_unless_active(const Snapshot& snapshot) {
  if (snapshot.mode == Mode::kStandby) {
    say("this replica is the standby; the leader has the queue and the reservations");
  } else if (snapshot.mode && snapshot.mode != Mode::kActive) {
    say("this replica admits no gang at present, and its view may be out of date");
  }
}

// With `use_context`, an empty options.ns becomes the kubeconfig's namespace.
std::expected<Snapshot, Failure> take_snapshot(Options& options, StatusRoute route,
                                               bool use_context = false) {
  if (!options.server.empty()) {
    const auto url = parse_url((options.server.contains("://") ? "" : "http://") + options.server);
    if (!url) return bad_input("--server: " + url.error());
    auto snapshot = ask_scheduler(*url, route);
    if (snapshot) warn_unless_active(*snapshot);
    return std::move(snapshot).transform_error(failed);
  }
  auto access = find_access(options.access);
  if (!access) return bad_input(access.error());
  if (use_context && options.ns.empty()) options.ns = access->ns;
  Client client(*std::move(access));
  if (const auto usable = client.check(); !usable) return std::unexpected(failed(usable.error()));
  const auto events_ns = route == StatusRoute::kGangs ? std::optional(options.ns) : std::nullopt;
  return read_cluster(client, options.config, events_ns).transform_error(failed);
}

Output show_slices(Options options) {
  return take_snapshot(options, StatusRoute::kSlices).transform([&](const Snapshot& snapshot) {
    return options.json() ? slices_json(snapshot.slices) + "\n" : slices_text(snapshot.slices);
  });
}

Output show_gangs(Options options) {
  auto snapshot = take_snapshot(options, StatusRoute::kGangs);
  if (!snapshot) return std::unexpected(snapshot.error());
  if (!options.ns.empty()) {
    std::erase_if(snapshot->gangs, [&](const GangStatus& gang) { return gang.ns != options.ns; });
    std::erase_if(snapshot->singles, [&](const auto& pod) { return pod.ref.ns != options.ns; });
  }
  snapshot->remarks.clear();
  return options.json() ? gangs_json(*snapshot) + "\n" : gangs_text(*snapshot, wall_clock());
}

Output show_explanation(Options options) {
  const size_t slash = options.target.find('/');
  const std::string name = options.target.substr(slash + 1);
  if (name.empty() || slash == 0) {
    return bad_input(quote(options.target) + " is not NAME or NAMESPACE/NAME");
  }
  if (slash != std::string::npos) {
    const std::string ns = options.target.substr(0, slash);
    if (!options.ns.empty() && options.ns != ns) {
      return bad_input(fmt::format("{} names the namespace {}, but --namespace is {}",
                                   quote(options.target), quote(ns), quote(options.ns)));
    }
    options.ns = ns;
  }
  const auto snapshot = take_snapshot(options, StatusRoute::kGangs, !options.all_namespaces);
  if (!snapshot) return std::unexpected(snapshot.error());
  const auto found = explain(*snapshot, options.ns, name);
  if (!found) return std::unexpected(failed(found.error()));
  return options.json() ? gangs_json(*found) + "\n" : explanation_text(*found, wall_clock());
}

int print(const Output& output) {
  if (!output) {
    say(output.error().message);
    return output.error().exit_code;
  }
  const bool written = std::fputs(output->c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  if (!written) say("cannot write to standard output");
  return written ? 0 : kExitFailure;
}

}  // namespace

void add_inspect_commands(CLI::App& app, Action& action) {
  const auto options = std::make_shared<Options>();
  const auto add = [&](const char* name, const char* description, Output (*show)(Options)) {
    CLI::App* command = app.add_subcommand(name, description);
    command->add_option("-o,--output", options->output, "The format; table by default")
        ->check(CLI::IsMember({"table", "json"}));
    CLI::Option* server = command->add_option(
        "--server", options->server, "Ask a running slicepack, such as http://127.0.0.1:8888");
    command->add_option("--kubeconfig", options->access.kubeconfig, "As for kubectl")
        ->excludes(server);
    command->add_option("--context", options->access.context, "As for kubectl")->excludes(server);
    command
        ->add_option("--scheduler-name", options->config.scheduler_name,
                     "The installed slicepack's schedulerName, if it is not the default")
        ->excludes(server);
    command->callback(
        [&action, options, show] { action = [options, show] { return print(show(*options)); }; });
    return command;
  };
  const auto add_scope = [&](CLI::App* command, const char* description) {
    CLI::Option* one = command->add_option("-n,--namespace", options->ns, description);
    command->add_flag("-A,--all-namespaces", options->all_namespaces, "Every namespace")
        ->excludes(one);
  };

  add("slices", "List the TPU slices and who has them", show_slices);
  add_scope(add("gangs", "List the gangs and why they wait", show_gangs),
            "One namespace; all by default");
  CLI::App* explain = add("explain", "Say why a workload is pending", show_explanation);
  explain->add_option("name", options->target, "[NAMESPACE/]NAME of a gang, set, workload or pod")
      ->required();
  add_scope(explain, "By default the kubeconfig's, or any with --server");
}

}  // namespace slicepack
