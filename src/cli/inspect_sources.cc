#include "cli/inspect_sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "cli/stored_state.h"
#include "kube/decoding/decode.h"
#include "kube/decoding/decode_catalog.h"
#include "kube/decoding/decode_workload.h"
#include "kube/decoding/field_reader.h"
#include "kube/decoding/timestamp.h"
#include "kube/decoding/workload_paths.h"
#include "kube/log.h"
#include "kube/reading/controller_report.h"
#include "model/time_text.h"
#include "placement/gke.h"
#include "placement/rules/terms.h"
#include "report/namespace_view.h"
#include "report/outside_view.h"
#include "report/status_json.h"

namespace slicepack {
namespace {

std::string collection_path(const std::string& ns, std::string_view plural) {
  return ns.empty() ? fmt::format("/api/v1/{}", plural)
                    : fmt::format("/api/v1/namespaces/{}/{}", url_escape(ns), plural);
}

template <typename Object>
std::expected<std::vector<Object>, Failure> list_all(
    Client& client, const std::string& ns, std::string_view plural,
    std::expected<Object, std::string> (*decode)(Json)) {
  std::vector<Object> objects;
  const auto listed = client.list(collection_path(ns, plural), kAcceptProtobuf, [&](Json item) {
    if (auto object = decode(item)) {
      objects.push_back(*std::move(object));
    } else {
      log::warning("left out an object that cannot be read", {{"error", object.error()}});
    }
  });
  if (listed) return objects;
  const bool forbidden = listed.error().status == 403;
  return std::unexpected(Failure{
      .message =
          fmt::format("cannot list {} at {}: {}{}", plural, client.access().server.text(),
                      listed.error().describe(),
                      forbidden && ns.empty()
                          ? ". This needs the right to list nodes, and pods in all namespaces, "
                            "since any pod may "
                            "hold a slice. `explain`, `gangs`, `slices` and `top` also work within "
                            "one namespace"
                          : ""),
      .forbidden = forbidden});
}

// `ns` is empty for all namespaces.
void list_kind(Client& client, const CatalogResource& resource, const std::string& ns,
               CatalogSnapshot& catalog) {
  std::expected<std::string, ApiReply> listed;
  for (const std::string& path : paths_of(resource, url_escape(ns))) {
    listed = client.list(path, kAcceptJson, [&](Json item) {
      if (auto object = decode_catalog_object(resource.id, item))
        catalog.objects.push_back(*std::move(object));
    });
    if (listed || listed.error().status != 404) break;
  }
  if (listed) {
    catalog.complete.push_back(resource.id);
  } else if (resource.id != CatalogKind::kDeviceClass && listed.error().status != 404) {
    log::warning("cannot list a kind, so reasons will leave out the rules that read it",
                 {{"resource", resource.plural}, {"error", listed.error().describe()}});
  }
}

// Lists the kinds of workload that own these pods. A kind that cannot be listed is skipped.
void list_workloads(Client& client, const Config& config, const std::vector<Pod>& pods,
                    const std::string& ns, CatalogSnapshot& catalog) {
  std::set<WorkloadKind> kinds;
  for (const Pod& pod : pods) {
    if (pod.scheduler_name != config.scheduler_name) continue;
    for (const auto& owner : {owner_of(pod), controller_of(pod)}) {
      if (const auto ref = owner.and_then(&WorkloadOwner::ref)) kinds.insert(ref->kind);
    }
  }
  for (const WorkloadKind kind : kinds) {
    const auto add = [&](Json item) {
      if (auto object = decode_workload(kind, item))
        catalog.workloads.push_back(*std::move(object));
    };
    if (client.list(path_of(kind, url_escape(ns)), kAcceptJson, add))
      catalog.complete_workloads.push_back(kind);
  }
}

bool has_resource_claims(const std::vector<Pod>& pods) {
  return std::ranges::any_of(pods, [](const Pod& pod) { return !pod.resource_claims.empty(); });
}

std::vector<Remark> list_our_events(Client& client, const std::string& ns) {
  auto events = list_events(client, ns, "source=slicepack");
  if (events) return *std::move(events);
  log::warning("cannot list events, so what only the scheduler knows will not show",
               {{"error", events.error().describe()}});
  return {};
}

void warn_unless_active(const Snapshot& snapshot) {
  if (snapshot.mode == Mode::kStandby) {
    say("this replica is the standby; the leader has the queue and the reservations");
  } else if (snapshot.mode && snapshot.mode != Mode::kActive) {
    say("this replica admits no gang at present, and its view may be out of date");
  }
}

template <typename Reply>
std::expected<Reply, Failure> ask_server(
    const std::string& server, const std::string& path,
    std::expected<Reply, std::string> (*parse)(std::string_view)) {
  const auto url = parse_url((server.contains("://") ? "" : "http://") + server);
  if (!url) return bad_input("--server: " + url.error());
  const ApiReply reply = Client({.server = *url}).read({.path = path});
  auto parsed = reply.ok() ? parse(reply.body) : std::unexpected(reply.describe());
  if (parsed) return *std::move(parsed);
  return failed(fmt::format(
      "cannot read {}{}: {}. --server takes slicepack's own --listen address; leave it out to "
      "use your kubeconfig",
      url->text(), path, parsed.error()));
}

}  // namespace

std::expected<Snapshot, Failure> ask_scheduler(const std::string& server, StatusRoute route) {
  auto snapshot = route == StatusRoute::kSlices ? ask_server(server, "/api/v1/slices", parse_slices)
                                                : ask_server(server, "/api/v1/gangs", parse_gangs);
  if (snapshot) warn_unless_active(*snapshot);
  return snapshot;
}

std::expected<UsageReport, Failure> ask_for_usage(const std::string& server, Time since,
                                                  Time until) {
  const std::string path = with_query("/api/v1/usage", "since", format_timestamp(since));
  return ask_server(server, with_query(path, "until", format_timestamp(until)), parse_usage_report);
}

std::expected<std::vector<Node>, Failure> list_nodes(Client& client) {
  return list_all<Node>(client, "", "nodes", decode_node);
}

std::expected<std::vector<Pod>, Failure> list_pods(Client& client, const std::string& ns) {
  return list_all<Pod>(client, ns, "pods", decode_pod);
}

std::expected<std::vector<Remark>, ApiReply> list_events(Client& client, const std::string& ns,
                                                         const std::string& selector) {
  // An event's time is in whole seconds, so ties are broken by the end of its name, which is the
  // nanosecond in hexadecimal.
  std::vector<std::pair<std::string, Remark>> events;
  const auto add = [&](Json event) {
    const auto text = [](Json value) { return std::string(value.text()); };
    const Json subject = event["involvedObject"];
    const std::string_view name = event["metadata"]["name"].text();
    const Labels annotations = FieldReader().labels(event["metadata"], "annotations");
    Remark remark{.pod = {text(subject["namespace"]), text(subject["name"]), text(subject["uid"])},
                  .source = text(event["source"]["component"]),
                  .reason = text(event["reason"]),
                  .message = text(event["message"]),
                  .time = parse_timestamp(event["lastTimestamp"].text()),
                  .kind = text(subject["kind"]),
                  .notice = notice_in(annotations),
                  .tenant_report = std::string(annotations.get(kTenantReportKey))};
    // The events.k8s.io API has other fields. Its events about pods are skipped: kube-scheduler
    // writes those, under slicepack's name.
    if (!remark.time && remark.kind != "Pod") {
      remark.source = text(event["reportingComponent"]);
      remark.time = parse_timestamp(event["eventTime"].text());
    }
    if (remark.time) events.emplace_back(name.substr(name.rfind('.') + 1), std::move(remark));
  };
  const auto listed = client.list(
      with_query(collection_path(ns, "events"), "fieldSelector", selector), kAcceptJson, add);
  if (!listed) return std::unexpected(listed.error());
  std::ranges::sort(events, {},
                    [](const auto& event) { return std::tie(event.second.time, event.first); });
  std::vector<Remark> remarks;
  remarks.reserve(events.size());
  for (auto& [order, remark] : events) remarks.push_back(std::move(remark));
  return remarks;
}

CatalogSnapshot list_catalog(Client& client, const Config& config, const std::vector<Node>& nodes,
                             const std::vector<Pod>& pods) {
  const bool storage = std::ranges::any_of(
      pods, [](const Pod& pod) { return pod.node.empty() && !pod.rules->claims.empty(); });
  const bool namespaces = std::ranges::any_of(pods, [](const Pod& pod) {
    return std::ranges::any_of(pod.rules->affinity, rules::reads_namespace_labels) ||
           std::ranges::any_of(pod.rules->anti_affinity, rules::reads_namespace_labels);
  });
  using enum CatalogKind;
  CatalogSnapshot catalog;
  const auto list = [&](bool wanted, std::initializer_list<CatalogKind> kinds) {
    for (const CatalogKind kind : kinds) {
      if (wanted) list_kind(client, resource_of(kind), "", catalog);
    }
  };
  // A cluster without device classes has no devices to claim.
  list(true, {kDeviceClass});
  list(!catalog.objects.empty(), {kResourceSlice, kDeviceTaintRule});
  list(has_resource_claims(pods), {kResourceClaim});
  list(namespaces, {kNamespace});
  list(storage, {kClaim, kVolume, kStorageClass, kCsiNode, kCsiDriver, kAttachment});
  list(config.form_slices || std::ranges::any_of(nodes, is_sliced_dynamically), {kSlice});
  list_workloads(client, config, pods, "", catalog);
  return catalog;
}

std::expected<Snapshot, Failure> read_cluster(const UserCluster& cluster,
                                              const std::optional<std::string>& events_ns) {
  Client& client = *cluster.client;
  auto nodes = list_nodes(client);
  if (!nodes) return std::unexpected(nodes.error());
  const auto pods = list_pods(client, "");
  if (!pods) return std::unexpected(pods.error());
  auto events = events_ns ? list_our_events(client, *events_ns) : std::vector<Remark>();
  const auto stored = read_stored_state(cluster);
  if (!stored && cluster.is_state_named) return std::unexpected(stored.error());
  const CatalogSnapshot catalog = list_catalog(client, cluster.config, *nodes, *pods);
  return view_from_outside(cluster.config, *std::move(nodes), *pods, std::move(events),
                           wall_clock(), catalog, stored ? &stored->state : nullptr);
}

std::expected<Snapshot, Failure> read_namespace(const UserCluster& cluster, const std::string& ns) {
  return list_pods(*cluster.client, ns).transform([&](const std::vector<Pod>& pods) {
    CatalogSnapshot claims;
    list_workloads(*cluster.client, cluster.config, pods, ns, claims);
    if (has_resource_claims(pods))
      list_kind(*cluster.client, resource_of(CatalogKind::kResourceClaim), ns, claims);
    return view_of_namespace(cluster.config, pods, list_our_events(*cluster.client, ns),
                             wall_clock(), std::move(claims));
  });
}

void add_holdups(Client& client, const std::vector<StatusSummary>& incomplete, Snapshot& shown) {
  constexpr int kMostAsked = 20;
  int asked = 0;
  for (GangStatus& gang : shown.gangs) {
    if (!gang.reason.contains(kAwaitingPods) || gang.present >= gang.size) continue;
    const auto summary = std::ranges::find_if(incomplete, [&](const StatusSummary& each) {
      return std::ranges::contains(gang.members, each.first.ref, &PodStatus::ref);
    });
    if (summary == incomplete.end()) continue;
    if (++asked > kMostAsked) return;
    const std::string holdup = ask_controller(client, *summary).holdup;
    const auto amend = [&holdup](std::string& reason) {
      const size_t at = reason.find(kAwaitingPods);
      if (at != std::string::npos && !holdup.empty())
        reason.replace(at, kAwaitingPods.size(), holdup);
    };
    amend(gang.reason);
    for (PodStatus& member : gang.members) amend(member.reason);
  }
}

}  // namespace slicepack
