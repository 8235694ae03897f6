#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect_sources.h"
#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "report/status_json.h"
#include "report/status_text.h"

namespace slicepack {
namespace {

void keep_namespace(Snapshot& snapshot, const std::string& ns) {
  if (ns.empty()) return;
  std::erase_if(snapshot.gangs, [&](const GangStatus& gang) { return gang.ns != ns; });
  std::erase_if(snapshot.singles, [&](const PodStatus& pod) { return pod.ref.ns != ns; });
  if (snapshot.usage) {
    std::erase_if(*snapshot.usage, [&](const ChipUsage& usage) { return usage.ns != ns; });
  }
}

Output show_slices(const UserFlags& flags) {
  const auto read = [](const UserCluster& cluster) { return read_cluster(cluster, std::nullopt); };
  const auto snapshot = flags.server.empty() ? open_cluster(flags).and_then(read)
                                             : ask_scheduler(flags.server, StatusRoute::kSlices);
  if (!snapshot) return std::unexpected(snapshot.error());
  return flags.json() ? slices_json(snapshot->slices, snapshot->bookings) + "\n"
                      : slices_text(snapshot->slices) + bookings_text(snapshot->bookings);
}

std::expected<Snapshot, Failure> read_gangs(const UserCluster& cluster, const UserFlags& flags) {
  auto snapshot = read_cluster(cluster, flags.ns);
  if (!snapshot && snapshot.error().forbidden && !flags.all_namespaces) {
    const std::string& ns = flags.ns.empty() ? cluster.client->access().ns : flags.ns;
    snapshot = read_namespace(cluster, ns);
    if (snapshot && flags.ns.empty()) {
      say(fmt::format("you may not read the whole cluster, so this is the namespace {}",
                      quote(ns)));
    }
  }
  if (!snapshot) return snapshot;
  keep_namespace(*snapshot, flags.ns);
  add_holdups(*cluster.client, snapshot->incomplete, *snapshot);
  return snapshot;
}

Output show_gangs(const UserFlags& flags) {
  const auto read = [&flags](const UserCluster& cluster) { return read_gangs(cluster, flags); };
  auto snapshot = flags.server.empty() ? open_cluster(flags).and_then(read)
                                       : ask_scheduler(flags.server, StatusRoute::kGangs);
  if (!snapshot) return std::unexpected(snapshot.error());
  keep_namespace(*snapshot, flags.ns);
  snapshot->remarks.clear();
  return flags.json() ? gangs_json(*snapshot) + "\n" : gangs_text(*snapshot, wall_clock());
}

Output show_top(const UserFlags& flags) {
  const auto read = [](const UserCluster& cluster) {
    auto snapshot = read_cluster(cluster, std::nullopt);
    if (snapshot && !cluster.has_config) {
      say("found no installed configuration, so teams are left out; pass --config, "
          "--install-namespace or --server to see them");
    }
    return snapshot;
  };
  auto snapshot = flags.server.empty() ? open_cluster(flags).and_then(read)
                                       : ask_scheduler(flags.server, StatusRoute::kGangs);
  if (!snapshot) return std::unexpected(snapshot.error());
  keep_namespace(*snapshot, flags.ns);
  return flags.json() ? usage_json(*snapshot->usage, snapshot->bookings) + "\n"
                      : usage_text(*snapshot->usage) + bookings_text(snapshot->bookings);
}

}  // namespace

void add_inspect_commands(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<UserFlags>();
  const auto add = [&](const char* name, const char* description, const char* scope,
                       Output (*show)(const UserFlags&)) {
    CLI::App* command = app.add_subcommand(name, description);
    add_report_flags(*command, *flags);
    add_namespace_flags(*command, *flags, scope);
    command->callback(
        [&action, flags, show] { action = [flags, show] { return print_output(show(*flags)); }; });
  };
  add("slices", "List the TPU slices and who has them", "Ignored, as for nodes", show_slices);
  add("gangs", "List the gangs and why they wait",
      "One namespace; by default all that you may read", show_gangs);
  add("top", "Show the chips that each team and namespace uses and waits for",
      "One namespace; all by default", show_top);
}

}  // namespace slicepack
