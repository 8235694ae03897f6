#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "cli/commands.h"
#include "cli/inspect_sources.h"
#include "cli/stories.h"
#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "model/text.h"
#include "report/explain.h"
#include "report/status_json.h"
#include "report/status_text.h"

namespace slicepack {
namespace {

struct ExplainFlags : UserFlags {
  std::vector<std::string> target;
};

// One thing that the target may mean.
struct Target {
  std::string ns;  // Empty if neither the target nor a flag names a namespace.
  WorkloadName workload;
};

// "A/B" is NAMESPACE/NAME if that finds something, and otherwise KIND/NAME.
std::expected<std::vector<Target>, Failure> readings_of(const ExplainFlags& flags) {
  const std::string& target = flags.target.front();
  if (flags.target.size() == 2) {
    const auto kind = kind_called(target);
    if (!kind) return bad_input(quote(target) + " is no kind of workload that slicepack knows");
    return std::vector<Target>{{flags.ns, {*kind, flags.target.back()}}};
  }
  const size_t slash = target.find('/');
  const std::string name = target.substr(slash + 1);
  if (name.empty() || slash == 0) {
    return bad_input(quote(target) + " is not NAME, NAMESPACE/NAME or KIND/NAME");
  }
  if (slash == std::string::npos) return std::vector<Target>{{flags.ns, {"", name}}};
  const std::string head = target.substr(0, slash);
  std::vector<Target> readings;
  if (flags.ns.empty() || flags.ns == head) readings.push_back({head, {"", name}});
  if (const auto kind = kind_called(head)) readings.push_back({flags.ns, {*kind, name}});
  if (!readings.empty()) return readings;
  return bad_input(fmt::format("{} names the namespace {}, but --namespace is {}", quote(target),
                               quote(head), quote(flags.ns)));
}

// Spares reading the whole cluster for a namespace such as "job", which seldom exists.
bool shows_anything(Client& client, const std::string& ns) {
  return std::ranges::any_of(std::array{"pods", "events"}, [&](const char* plural) {
    const ApiReply reply = client.read(
        {.verb = ApiVerb::kList,
         .path = fmt::format("/api/v1/namespaces/{}/{}?limit=1", url_escape(ns), plural)});
    JsonParser parser;
    return !parser.parse(reply.body).value_or(Json())["items"].elements().empty();
  });
}

// Adds the stories of the workloads that own the pods found. Needed if the name was a pod's, a
// gang's, or only a prefix.
void add_stories_above(Client& client, const Snapshot& all, Snapshot& found) {
  constexpr size_t kMostWorkloads = 6;
  std::set<std::string_view> uids;
  for (const GangStatus& gang : found.gangs) uids.insert(gang.members.front().ref.uid);
  for (const PodStatus& pod : found.singles) uids.insert(pod.ref.uid);
  std::set<std::tuple<std::string, std::string, std::string>> asked;
  for (const Story& story : found.stories) asked.emplace(story.ns, story.kind, story.name);
  for (const auto& [pod, workloads] : all.pods) {
    if (!uids.contains(pod.ref.uid)) continue;
    for (const WorkloadName& workload : workloads) {
      if (asked.size() >= kMostWorkloads) return;
      if (workload.kind.empty() || !asked.emplace(pod.ref.ns, workload.kind, workload.name).second)
        continue;
      found.stories.append_range(read_stories(client, pod.ref.ns, workload));
    }
  }
}

// Leaves out what the gangs' own lines say, or what no longer matters.
void trim_stories(Snapshot& found) {
  const bool waits = std::ranges::any_of(found.gangs, is_waiter, &GangStatus::state);
  const bool has_pods = !found.gangs.empty() || !found.singles.empty();
  for (Story& story : found.stories) {
    if (!waits) story.warning.clear();
    std::erase_if(story.events, [&](const Remark& event) {
      return (event.notice && waits) ||
             (event.reason == "DeadlineRunning" && !story.warning.empty());
    });
    if (!has_pods && story.state.empty()) story.state = "has no pod";
  }
  std::erase_if(found.stories, [](const Story& story) {
    return story.state.empty() && story.warning.empty() && story.events.empty();
  });
}

std::expected<Snapshot, Failure> explain_in(const Snapshot& all, const Target& reading) {
  auto found = explain(all, reading.ns, reading.workload.name, reading.workload.kind);
  if (!found) return failed(found.error());
  return *std::move(found);
}

std::expected<Snapshot, Failure> explain_from_cluster(const UserCluster& cluster, Target reading,
                                                      bool all_namespaces) {
  Client& client = *cluster.client;
  if (reading.ns.empty() && !all_namespaces) reading.ns = client.access().ns;
  auto all = read_cluster(cluster, reading.ns);
  if (!all && all.error().forbidden && !reading.ns.empty())
    all = read_namespace(cluster, reading.ns);
  if (!all) return all;
  all->stories = read_stories(client, reading.ns, reading.workload);
  auto found = explain_in(*all, reading);
  if (!found) return found;
  add_holdups(client, all->incomplete, *found);
  add_stories_above(client, *all, *found);
  trim_stories(*found);
  return found;
}

std::expected<Snapshot, Failure> find_explanation(const ExplainFlags& flags) {
  const auto readings = readings_of(flags);
  if (!readings) return std::unexpected(readings.error());
  const bool ambiguous = readings->size() > 1;
  if (!flags.server.empty()) {
    const auto all = ask_scheduler(flags.server, StatusRoute::kGangs);
    if (!all) return all;
    auto found = explain_in(*all, readings->front());
    return found || !ambiguous ? found : explain_in(*all, readings->back());
  }
  const auto cluster = open_cluster(flags);
  if (!cluster) return std::unexpected(cluster.error());
  if (ambiguous && shows_anything(*cluster->client, readings->front().ns)) {
    if (auto found = explain_from_cluster(*cluster, readings->front(), false)) return found;
  }
  return explain_from_cluster(*cluster, readings->back(), flags.all_namespaces);
}

}  // namespace

void add_explain_command(CLI::App& app, Action& action) {
  const auto flags = std::make_shared<ExplainFlags>();
  CLI::App* command =
      app.add_subcommand("explain", "Say why a workload waits, or what became of it");
  add_report_flags(*command, *flags);
  add_namespace_flags(*command, *flags, "By default the kubeconfig's, or any with --server");
  command
      ->add_option("name", flags->target,
                   "NAME, NAMESPACE/NAME or KIND/NAME of a gang, set, workload or pod")
      ->required()
      ->expected(1, 2);
  command->callback([&action, flags] {
    action = [flags] {
      return print_output(find_explanation(*flags).transform([&](const Snapshot& found) {
        return flags->json() ? gangs_json(found) + "\n" : explanation_text(found, wall_clock());
      }));
    };
  });
}

}  // namespace slicepack
