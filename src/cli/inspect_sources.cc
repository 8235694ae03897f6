#include "cli/inspect_sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "kube/decoding/decode.h"
#include "kube/decoding/decode_catalog.h"
#include "kube/decoding/timestamp.h"
#include "kube/log.h"
#include "placement/rules/terms.h"
#include "report/outside_view.h"
#include "report/status_json.h"

namespace slicepack {
namespace {

template <typename Object>
std::expected<std::vector<Object>, std::string> list_all(
    Client& client, std::string_view plural, std::expected<Object, std::string> (*decode)(Json)) {
  std::vector<Object> objects;
  const auto listed =
      client.list(fmt::format("/api/v1/{}", plural), kAcceptProtobuf, [&](Json item) {
        if (auto object = decode(item)) {
          objects.push_back(*std::move(object));
        } else {
          log::warning("left out an object that cannot be read", {{"error", object.error()}});
        }
      });
  if (listed) return objects;
  return std::unexpected(fmt::format(
      "cannot list {} at {}: {}{}", plural, client.access().server.text(),
      listed.error().describe(),
      listed.error().status == 403
          ? ". This needs the right to list nodes, and pods in all namespaces, since any pod may "
            "hold a slice. Without it, `kubectl describe pod` still shows why a pod waits"
          : ""));
}

// Only the kinds that some pod's rules look up.
CatalogSnapshot list_catalog(Client& client, const std::vector<Pod>& pods) {
  const bool storage = std::ranges::any_of(
      pods, [](const Pod& pod) { return pod.node.empty() && !pod.rules->claims.empty(); });
  const bool namespaces = std::ranges::any_of(pods, [](const Pod& pod) {
    return std::ranges::any_of(pod.rules->affinity, rules::reads_namespace_labels) ||
           std::ranges::any_of(pod.rules->anti_affinity, rules::reads_namespace_labels);
  });
  CatalogSnapshot catalog;
  for (const CatalogResource& resource : kCatalogResources) {
    if (!(resource.id == CatalogKind::kNamespace ? namespaces : storage)) continue;
    const auto listed = client.list(path_of(resource), kAcceptJson, [&](Json item) {
      if (auto object = decode_catalog_object(resource.id, item))
        catalog.objects.push_back(*std::move(object));
    });
    if (listed) {
      catalog.complete.push_back(resource.id);
    } else {
      log::warning("cannot list a kind, so reasons will leave out the rules that read it",
                   {{"resource", resource.plural}, {"error", listed.error().describe()}});
    }
  }
  return catalog;
}

// Oldest first.
std::vector<Remark> list_events(Client& client, const std::string& ns) {
  // Times are in whole seconds; the name ends in the nanosecond, in hexadecimal.
  std::vector<std::pair<std::string, Remark>> events;
  const std::string path =
      ns.empty() ? "/api/v1/events" : fmt::format("/api/v1/namespaces/{}/events", url_escape(ns));
  const auto listed = client.list(
      with_query(path, "fieldSelector", "source=slicepack"), kAcceptJson, [&](Json event) {
        const auto text = [](Json value) { return std::string(value.text()); };
        const Json pod = event["involvedObject"];
        const std::string_view name = event["metadata"]["name"].text();
        Remark remark{.pod = {text(pod["namespace"]), text(pod["name"]), text(pod["uid"])},
                      .source = "slicepack",
                      .reason = text(event["reason"]),
                      .message = text(event["message"]),
                      .time = parse_timestamp(event["lastTimestamp"].text())};
        // kube-scheduler's own events go by the same name, but have no such time.
        if (remark.time) events.emplace_back(name.substr(name.rfind('.') + 1), std::move(remark));
      });
  if (!listed) {
    log::warning("cannot list events, so back-off and preemption will not show",
                 {{"error", listed.error().describe()}});
  }
  std::ranges::sort(events, {},
                    [](const auto& event) { return std::tie(event.second.time, event.first); });
  std::vector<Remark> remarks;
  remarks.reserve(events.size());
  for (auto& [order, remark] : events) remarks.push_back(std::move(remark));
  return remarks;
}

}  // namespace

std::expected<Snapshot, std::string> ask_scheduler(const Url& server, StatusRoute route) {
  const bool slices = route == StatusRoute::kSlices;
  const std::string path = slices ? "/api/v1/slices" : "/api/v1/gangs";
  const ApiReply reply = Client({.server = server}).read({.path = path});
  auto snapshot = !reply.ok() ? std::unexpected(reply.describe())
                  : slices    ? parse_slices(reply.body)
                              : parse_gangs(reply.body);
  return std::move(snapshot).transform_error([&](const std::string& cause) {
    return fmt::format(
        "cannot read {}{}: {}. --server takes slicepack's own --listen address; leave it out to "
        "use your kubeconfig",
        server.text(), path, cause);
  });
}

std::expected<Snapshot, std::string> read_cluster(Client& client, const Config& config,
                                                  const std::optional<std::string>& events_ns) {
  auto nodes = list_all<Node>(client, "nodes", decode_node);
  if (!nodes) return std::unexpected(nodes.error());
  const auto pods = list_all<Pod>(client, "pods", decode_pod);
  if (!pods) return std::unexpected(pods.error());
  auto events = events_ns ? list_events(client, *events_ns) : std::vector<Remark>();
  return view_from_outside(config, *std::move(nodes), *pods, std::move(events), wall_clock(),
                           list_catalog(client, *pods));
}

}  // namespace slicepack
