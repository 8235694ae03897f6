#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <deque>
#include <memory>
#include <set>
#include <thread>
#include <unordered_set>
#include <utility>

#include "cli/commands.h"
#include "cli/drain_owners.h"
#include "cli/inspect_sources.h"
#include "kube/decoding/decode.h"
#include "kube/decoding/timestamp.h"
#include "kube/waiting.h"
#include "kube/writing/maintenance.h"
#include "kube/writing/workload_events.h"
#include "model/text.h"
#include "report/drain_plan.h"
#include "report/outside_view.h"
#include "report/status_text.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

// An eviction that has passed its dry run is tried for this long.
constexpr Duration kEvictionPatience = std::chrono::minutes(1);

struct DrainFlags : UserFlags {
  std::string slice;
  bool dry_run = false;
  bool undo = false;
};

using Step = std::expected<void, Failure>;
using HostNames = std::vector<std::string>;

void tell_user(std::string_view line) { print_output(printable(line) + "\n"); }

std::expected<DrainPlan, Failure> read_plan(const UserCluster& cluster, const DrainFlags& flags) {
  auto nodes = list_nodes(*cluster.client);
  if (!nodes) return std::unexpected(nodes.error());
  const auto pods = flags.undo ? std::vector<Pod>() : list_pods(*cluster.client, "");
  if (!pods) return std::unexpected(pods.error());
  const CatalogSnapshot catalog = list_catalog(*cluster.client, cluster.config, *nodes, *pods);
  const Snapshot view =
      view_from_outside(cluster.config, *std::move(nodes), *pods, {}, wall_clock(), catalog);
  auto plan = plan_drain(view, *pods, flags.slice, cluster.config.scheduler_name);
  if (!plan) return failed(plan.error());
  return *std::move(plan);
}

// The Eviction API judges one pod at a time, so a budget could run out partway through a gang.
Step check_budgets(Client& client, const DrainPlan& plan) {
  std::set<std::string> namespaces;
  for (const DrainPlan::Victim& victim : plan.victims)
    namespaces.insert(victim.pods.front().ref.ns);
  std::vector<DisruptionBudget> budgets;
  std::unordered_set<std::string> ready;
  const auto note_pod = [&ready](Json pod) {
    for (const Json condition : pod["status"]["conditions"].elements()) {
      if (condition["type"].text() == "Ready" && condition["status"].text() == "True") {
        ready.emplace(pod["metadata"]["uid"].text());
      }
    }
  };
  for (const std::string& ns : namespaces) {
    const size_t before = budgets.size();
    std::string fault;
    auto listed = client.list(
        fmt::format("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", url_escape(ns)),
        kAcceptJson, [&](Json item) {
          auto budget = decode_budget(item);
          if (budget) {
            budgets.push_back(*std::move(budget));
          } else {
            fault = budget.error();
          }
        });
    if (listed && budgets.size() > before) {
      listed = client.list(fmt::format("/api/v1/namespaces/{}/pods", url_escape(ns)), kAcceptJson,
                           note_pod);
    }
    if (!listed) fault = listed.error().describe();
    if (!fault.empty()) {
      return failed(fmt::format("cannot check the disruption budgets in {}: {}", ns, fault));
    }
  }
  const auto exceeded = exceeded_budgets(plan, budgets, ready);
  if (exceeded.empty()) return {};
  return failed(fmt::to_string(fmt::join(exceeded, "; ")));
}

Step check_evictions(Client& client, const DrainPlan& plan) {
  if (Step budgets = check_budgets(client, plan); !budgets) return budgets;
  for (const DrainPlan::Victim& victim : plan.victims) {
    for (const Pod& pod : victim.pods) {
      if (const auto trial = request_eviction(client, pod.ref, WriteMode::kDryRun); !trial) {
        return failed(fmt::format("cannot evict pod {}/{}: {}", pod.ref.ns, pod.ref.name,
                                  trial.error().describe()));
      }
    }
  }
  return {};
}

// The hosts, by who had cordoned them before.
struct CordonChange {
  HostNames open;
  HostNames ours;
  HostNames others;
};

Step set_cordons(Client& client, const SliceStatus& slice, bool wanted, WriteMode mode,
                 CordonChange& change) {
  for (const HostStatus& host : slice.hosts) {
    const auto before = set_cordon(client, host.name, wanted, mode);
    if (!before) {
      return failed(fmt::format("cannot {} node {}: {}", wanted ? "cordon" : "uncordon", host.name,
                                before.error()));
    }
    (*before == Cordon::kNone   ? change.open
     : *before == Cordon::kOurs ? change.ours
                                : change.others)
        .push_back(host.name);
  }
  return {};
}

Step evict_whole(Client& client, const DrainPlan::Victim& victim,
                 const std::set<std::string>& going) {
  const auto give_up_at = Clock::now() + kEvictionPatience;
  std::deque<PodRef> left;
  for (const Pod& pod : victim.pods) {
    if (!going.contains(pod.ref.uid)) left.push_back(pod.ref);
  }
  Backoff backoff;
  while (!left.empty()) {
    const auto done = request_eviction(client, left.front(), WriteMode::kForReal);
    if (done) {
      left.pop_front();
      continue;
    }
    if (Clock::now() >= give_up_at) {
      return failed(fmt::format(
          "cannot evict pod {}: {}. The slice stays cordoned, and {} keeps {} of its {}; run this "
          "again to finish",
          left.front().name, done.error().describe(), victim.title, left.size(),
          count_of(std::ssize(victim.pods), "pod")));
    }
    // Until its first pod has gone, the gang is whole. After that, a pod that cannot be evicted
    // must not hold up the rest.
    if (left.size() < victim.pods.size()) std::ranges::rotate(left, left.begin() + 1);
    std::this_thread::sleep_for(backoff.next());
  }
  return {};
}

// Writes an event for `explain` and `kubectl describe`. The drain goes on if the user may not
// create events.
void announce_drain(Client& client, const DrainPlan::Victim& victim, const std::string& slice,
                    Time now) {
  const Pod& pod = victim.pods.front();
  // The offset avoids the scheduler's event about this pod, which comes at the same moment and is
  // numbered from whole milliseconds.
  const uint64_t serial = std::chrono::nanoseconds(now.time_since_epoch()).count() + 250'000;
  write_workload_event(client,
                       {.pod = pod.ref,
                        .owner = owner_of(pod),
                        .warning = true,
                        .reason = std::string(kEvictedReason),
                        .message = fmt::format("Evicted to drain slice {} for maintenance", slice)},
                       now, serial);
}

Output undo_drain(Client& client, const SliceStatus& slice, WriteMode mode) {
  CordonChange change;
  const Step done = set_cordons(client, slice, false, mode, change);
  tell_user(fmt::format("{} {} of slice {}.",
                        mode == WriteMode::kDryRun ? "Would uncordon" : "Uncordoned",
                        count_of(std::ssize(change.ours), "host"), slice.name));
  if (!change.others.empty()) {
    tell_user(fmt::format("Someone else has cordoned {}; `kubectl uncordon` lifts that.",
                          some_of(change.others)));
  }
  return done.transform([] { return std::string(); });
}

// Cordons the slice, and returns a fresh plan: a gang may have started since the first plan. If the
// fresh plan's victims cannot be evicted, the new cordons are lifted again.
std::expected<DrainPlan, Failure> close_slice(const UserCluster& cluster, const DrainFlags& flags,
                                              const SliceStatus& slice) {
  Client& client = *cluster.client;
  CordonChange change;
  auto plan = set_cordons(client, slice, true, WriteMode::kForReal, change).and_then([&] {
    return read_plan(cluster, flags);
  });
  const Step ready =
      plan.and_then([&](const DrainPlan& fresh) { return check_evictions(client, fresh); });
  if (ready) return plan;
  for (const std::string& host : change.open) {
    if (const auto lifted = set_cordon(client, host, false, WriteMode::kForReal); !lifted) {
      say(fmt::format("node {} stays cordoned: {}", host, lifted.error()));
    }
  }
  return failed(ready.error().message + ". Nothing was evicted");
}

Output drain(const DrainFlags& flags) {
  const auto cluster = open_cluster(flags);
  if (!cluster) return std::unexpected(cluster.error());
  Client& client = *cluster->client;
  const auto first = read_plan(*cluster, flags);
  if (!first) return std::unexpected(first.error());
  if (flags.undo) {
    return undo_drain(client, first->slice,
                      flags.dry_run ? WriteMode::kDryRun : WriteMode::kForReal);
  }

  const std::string shown = drain_plan_text(*first);
  if (print_output(shown) != 0) return failed("nothing was changed");
  CordonChange trial;
  const Step possible =
      set_cordons(client, first->slice, true, WriteMode::kDryRun, trial).and_then([&] {
        return check_evictions(client, *first);
      });
  if (!possible) return failed(possible.error().message + ". Nothing was changed");
  if (flags.dry_run) return "This was a dry run, and nothing stands in the way.\n";

  const auto plan = close_slice(*cluster, flags, first->slice);
  if (!plan) return std::unexpected(plan.error());
  tell_user(fmt::format("Cordoned slice {}.", flags.slice));
  if (const std::string fresh = drain_plan_text(*plan); fresh != shown) {
    print_output("Its pods have changed meanwhile. " + fresh);
  }
  const Time began = wall_clock();
  const std::set<std::string> going = evict_through_owners(client, cluster->config, *plan);
  for (const DrainPlan::Victim& victim : plan->victims) {
    if (const Step done = evict_whole(client, victim, going); !done)
      return std::unexpected(done.error());
    announce_drain(client, victim, flags.slice, began);
    tell_user(fmt::format("Evicted {}.", victim.title));
  }
  return printable(fmt::format("Evicted pods end within their grace periods. `slicepack drain {} "
                               "--undo` brings the slice back.",
                               flags.slice)) +
         "\n";
}

}  // namespace

void add_drain_command(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<DrainFlags>();
  CLI::App* command = app.add_subcommand("drain", "Cordon a slice, and evict its gangs whole");
  command->add_option("slice", flags->slice, "Its name in `slicepack slices`")->required();
  command->add_flag("--dry-run", flags->dry_run, "Show the plan and check it, but change nothing");
  command->add_flag("--undo", flags->undo, "Lift the cordons that this command has set");
  add_cluster_flags(*command, *flags);
  command->add_option("-n,--namespace", flags->ns, "Ignored, as for nodes");
  command->footer(
      "It changes nothing unless every pod may be evicted within its disruption budget.");
  command->callback([&action, flags] { action = [flags] { return print_output(drain(*flags)); }; });
}

}  // namespace slicepack
