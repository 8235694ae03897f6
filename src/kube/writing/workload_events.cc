#include "kube/writing/workload_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "kube/decoding/workload_paths.h"
#include "kube/writing/privacy.h"
#include "kube/writing/writes.h"
#include "model/text.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

std::string annotations_of(const AnnounceWorkload& event) {
  std::vector<std::string> members;
  for (const auto [key, value] : event.annotations) {
    members.push_back(fmt::format(
        "{}:{}", json_string(key),
        json_string(shorten(hide_other_namespaces(value, event.pod.ns), kMaxEventMessage))));
  }
  for (const auto [key, value] : event.data)
    members.push_back(fmt::format("{}:{}", json_string(key), json_string(value)));
  return fmt::format(R"("annotations":{{{}}})", fmt::join(members, ","));
}

}  // namespace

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
  const std::string changes = fmt::format(
      R"("metadata":{{"name":{},{}}},"message":{},"count":{},"lastTimestamp":"{}")",
      json_string(name), annotations_of(event),
      json_string(shorten(hide_other_namespaces(event.message, pod.ns), kMaxEventMessage)),
      event.count, format_timestamp(now));
  if (event.count > 1) {
    ApiReply reply = client.send({.verb = ApiVerb::kPatch,
                                  .path = fmt::format("{}/{}", path, url_escape(name)),
                                  .body = fmt::format("{{{}}}", changes),
                                  .content_type = "application/merge-patch+json",
                                  .accept = kAcceptMetadata},
                                 stop);
    // The event may have expired, or never have been written.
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
      changes, json_string(subject.api_version), json_string(subject.kind), json_string(pod.ns),
      json_string(subject.name), json_string(subject.uid), event.warning ? "Warning" : "Normal",
      json_string(event.reason), format_timestamp(now));
  return client.send(
      {.verb = ApiVerb::kCreate, .path = path, .body = std::move(body), .accept = kAcceptMetadata},
      stop);
}

}  // namespace slicepack
