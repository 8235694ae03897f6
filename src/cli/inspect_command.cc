#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/inspect_sources.h"
#include "kube/decoding/timestamp.h"
#include "model/text.h"
#include "model/time_text.h"
#include "report/status_json.h"
#include "report/status_text.h"

namespace slicepack {
namespace {

void keep_namespace(Snapshot& snapshot, const std::string& ns) {
  if (ns.empty()) return;
  std::erase_if(snapshot.gangs, [&](const GangStatus& gang) { return gang.ns != ns; });
  std::erase_if(snapshot.singles, [&](const PodStatus& pod) { return pod.ref.ns != ns; });
  if (!snapshot.usage) return;
  std::erase_if(*snapshot.usage, [&](const ChipUsage& usage) { return usage.ns != ns; });
  if (snapshot.is_of_namespace) return;
  std::erase_if(snapshot.teams, [&](const TeamTotal& total) {
    return !std::ranges::contains(*snapshot.usage, total.chips.team, &ChipUsage::team);
  });
}

// The whole cluster, or one namespace for a user who may read no more.
std::expected<Snapshot, Failure> read_allowed(const UserCluster& cluster, const UserFlags& flags,
                                              const std::optional<std::string>& events_ns) {
  auto snapshot = read_cluster(cluster, events_ns);
  if (snapshot || !snapshot.error().forbidden || flags.all_namespaces) return snapshot;
  const std::string& ns = flags.ns.empty() ? cluster.client->access().ns : flags.ns;
  snapshot = read_namespace(cluster, ns);
  if (snapshot && flags.ns.empty())
    say(fmt::format("you may not read the whole cluster, so this is the namespace {}", quote(ns)));
  return snapshot;
}

// Like read_allowed, but fails if the user may read only a namespace that has no TenantReport.
std::expected<Snapshot, Failure> read_totals(const UserCluster& cluster, const UserFlags& flags) {
  auto snapshot = read_allowed(cluster, flags, std::nullopt);
  const auto reported_at = snapshot ? snapshot->reported_at : std::nullopt;
  if (reported_at && *reported_at + (2 * kReportRenewalTime) < wall_clock()) {
    say(fmt::format("these numbers are from {}; is slicepack running?",
                    format_timestamp(*reported_at)));
  }
  if (!snapshot || snapshot->usage) return snapshot;
  return failed(
      "found no report from slicepack among this namespace's events. slicepack posts one within "
      "seconds, in each namespace that a team lists or that has a pod for slicepack");
}

Output show_slices(const UserFlags& flags) {
  const auto read = [&flags](const UserCluster& cluster) { return read_totals(cluster, flags); };
  const auto snapshot = flags.server.empty() ? open_cluster(flags).and_then(read)
                                             : ask_scheduler(flags.server, StatusRoute::kSlices);
  if (!snapshot) return std::unexpected(snapshot.error());
  if (flags.json()) return slices_json(*snapshot) + "\n";
  if (snapshot->is_of_namespace) return shapes_text(snapshot->shapes);
  return slices_text(snapshot->slices) + bookings_text(snapshot->bookings);
}

std::expected<Snapshot, Failure> read_gangs(const UserCluster& cluster, const UserFlags& flags) {
  auto snapshot = read_allowed(cluster, flags, flags.ns);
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
  const auto read = [&flags](const UserCluster& cluster) {
    auto snapshot = read_totals(cluster, flags);
    if (snapshot && !cluster.has_config && !snapshot->is_of_namespace) {
      say("found no installed configuration, so teams are left out; pass --config, "
          "--install-namespace or --server to see them");
    }
    return snapshot;
  };
  auto snapshot = flags.server.empty() ? open_cluster(flags).and_then(read)
                                       : ask_scheduler(flags.server, StatusRoute::kGangs);
  if (!snapshot) return std::unexpected(snapshot.error());
  keep_namespace(*snapshot, flags.ns);
  if (flags.json()) return usage_json(*snapshot) + "\n";
  return usage_text(*snapshot->usage) + teams_text(snapshot->teams) +
         bookings_text(snapshot->bookings);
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
  add("slices", "List the TPU slices and who has them", "Yours, if you may read only one",
      show_slices);
  add("gangs", "List the gangs and why they wait",
      "One namespace; by default all that you may read", show_gangs);
  add("top", "Show the chips that each team and namespace uses and waits for",
      "One namespace; by default all that you may read", show_top);
}

}  // namespace slicepack
