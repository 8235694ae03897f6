#include "kube/writing/workload_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "kube/decoding/owner_state.h"
#include "kube/decoding/timestamp.h"
#include "kube/writing/writes.h"
#include "model/text.h"

namespace slicepack {
namespace {

// Label keys, resources, ports and counts have a slash too: "google.com/tpu", "count/pods=2",
// "80/TCP", "0/5". Whatever else has one is taken for a name, so that a new reason cannot leak.
bool names_a_stranger(std::string_view word, std::string_view ns) {
  const size_t slash = word.find('/');
  if (slash == std::string_view::npos || slash == 0 || word.contains('=')) return false;
  const std::string_view scope = word.substr(0, slash);
  const std::string_view name = word.substr(slash + 1);
  if (scope == ns || scope.contains('.') || !is_object_name(scope)) return false;
  const bool is_number = parse_integer(name) || name == "TCP" || name == "UDP" || name == "SCTP";
  return !parse_integer(scope) || !is_number;
}

std::string annotations_of(const AnnounceWorkload& event) {
  std::vector<std::string> members;
  for (const auto [key, value] : event.annotations) {
    members.push_back(fmt::format(
        "{}:{}", json_string(key),
        json_string(shorten(hide_other_namespaces(value, event.pod.ns), kMaxEventMessage))));
  }
  return fmt::format(R"("annotations":{{{}}})", fmt::join(members, ","));
}

}  // namespace

std::string hide_other_namespaces(std::string_view text, std::string_view ns) {
  std::string result;
  bool has_hidden = false;
  while (!text.empty()) {
    if (has_hidden && text.starts_with(" (it says: ")) {
      text.remove_prefix(std::min(text.rfind(')'), text.size() - 1) + 1);
      continue;
    }
    const std::string_view word = text.substr(0, std::max<size_t>(text.find_first_of(" ,;()"), 1));
    const bool hide = names_a_stranger(word, ns);
    result += hide ? "<another namespace's>" : word;
    has_hidden |= hide;
    text.remove_prefix(word.size());
  }
  return result;
}

WorkloadOwner top_workload(Client& client, WorkloadOwner owner, const std::stop_token& stop) {
  const auto path = owner_path(owner);
  if (!path || (!owner.uid.empty() && owner.kind != "ReplicaSet")) return owner;
  const ApiReply reply = client.send({.path = *path, .patience = std::chrono::seconds(5)}, stop);
  if (!reply.ok()) return owner;
  JsonParser parser;
  const Json metadata = parser.parse(reply.body).value_or(Json())["metadata"];
  if (owner.uid.empty()) owner.uid = metadata["uid"].text();
  for (const Json above : metadata["ownerReferences"].elements()) {
    if (owner.kind != "ReplicaSet" || above["kind"].text() != "Deployment") continue;
    return {.api_version = std::string(above["apiVersion"].text()),
            .kind = "Deployment",
            .ns = owner.ns,
            .name = std::string(above["name"].text()),
            .uid = std::string(above["uid"].text())};
  }
  return owner;
}

ApiReply write_workload_event(Client& client, const AnnounceWorkload& event, Time now,
                              uint64_t serial, const std::stop_token& stop) {
  const PodRef& pod = event.pod;
  const std::string name = event_name(pod, event.series != 0 ? event.series : serial);
  const std::string path = fmt::format("/api/v1/namespaces/{}/events", url_escape(pod.ns));
  const std::string news = fmt::format(
      R"("metadata":{{"name":{},{}}},"message":{},"count":{},"lastTimestamp":"{}")",
      json_string(name), annotations_of(event),
      json_string(shorten(hide_other_namespaces(event.message, pod.ns), kMaxEventMessage)),
      event.count, format_timestamp(now));
  if (event.count > 1) {
    ApiReply reply = client.send({.verb = ApiVerb::kPatch,
                                  .path = fmt::format("{}/{}", path, url_escape(name)),
                                  .body = fmt::format("{{{}}}", news),
                                  .content_type = "application/merge-patch+json",
                                  .accept = kAcceptMetadata},
                                 stop);
    // It may have expired, or never have been written.
    if (reply.status != 404) return reply;
  }
  const WorkloadOwner subject =
      event.owner
          ? top_workload(client, *event.owner, stop)
          : WorkloadOwner{.api_version = "v1", .kind = "Pod", .name = pod.name, .uid = pod.uid};
  std::string body = fmt::format(
      R"({{"apiVersion":"v1","kind":"Event",{},"involvedObject":{{"apiVersion":{},"kind":{},)"
      R"("namespace":{},"name":{},"uid":{}}},"type":"{}","reason":{},"firstTimestamp":"{}",)"
      R"("source":{{"component":"slicepack"}},"reportingComponent":"slicepack"}})",
      news, json_string(subject.api_version), json_string(subject.kind), json_string(pod.ns),
      json_string(subject.name), json_string(subject.uid), event.warning ? "Warning" : "Normal",
      json_string(event.reason), format_timestamp(now));
  return client.send(
      {.verb = ApiVerb::kCreate, .path = path, .body = std::move(body), .accept = kAcceptMetadata},
      stop);
}

}  // namespace slicepack
