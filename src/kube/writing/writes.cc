#include "kube/writing/writes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "kube/decoding/decode.h"
#include "kube/writing/privacy.h"
#include "model/keys.h"
#include "model/text.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

// Leaves room for the serial number within an object name's 253 characters.
constexpr size_t kMaxEventPrefix = 230;

// A proxy or a starting server can answer 404 too, and that says nothing about the pod.
bool says_pod_is_missing(const ApiReply& reply, const PodRef& pod) {
  if (reply.status != 404) return false;
  JsonParser parser;
  const Json details = parser.parse(reply.body).value_or(Json())["details"];
  return details["name"].text() == pod.name && details["kind"].text() == "pods";
}

// Nothing if the pod's present state does not explain the failure.
std::optional<WriteOutcome> explain(const ApiReply& reading, const PodWrite& write) {
  if (says_pod_is_missing(reading, write.pod)) return WriteOutcome{.result = WriteResult::kGone};
  const auto pod = decode_pod(reading.body);
  if (!reading.ok() || !pod) return std::nullopt;
  if (pod->ref.uid != write.pod.uid) return WriteOutcome{.result = WriteResult::kGone};
  if (write.binds_to.empty()) return std::nullopt;
  if (write.is_trial && pod->terminating) return WriteOutcome{.result = WriteResult::kGone};
  if (pod->node.empty()) return std::nullopt;
  if (write.is_trial || pod->node == write.binds_to)
    return WriteOutcome{.result = WriteResult::kDone};
  return WriteOutcome{.result = WriteResult::kRefused,
                      .error = "the pod is already bound to " + pod->node};
}

// Makes a condition true. `members` are its other JSON members.
PodWrite condition_patch(const PodRef& pod, std::string_view type, std::string_view members,
                         Time now) {
  std::string body =
      fmt::format(R"({{"metadata":{{"uid":{}}},"status":{{"conditions":[{{"type":"{}",)"
                  R"("status":"True",{},"lastTransitionTime":"{}"}}]}}}})",
                  json_string(pod.uid), type, members, format_timestamp(now));
  return {.pod = pod,
          .request = {.verb = ApiVerb::kPatch,
                      .path = path_of(pod, "/status"),
                      .body = std::move(body),
                      .content_type = "application/strategic-merge-patch+json",
                      .accept = kAcceptMetadata}};
}

// `options` is empty, or JSON members that end in a comma.
PodWrite deletion_with(const PodRef& pod, std::string_view options) {
  std::string body =
      fmt::format(R"({{"apiVersion":"v1","kind":"DeleteOptions",{}"preconditions":{{"uid":{}}}}})",
                  options, json_string(pod.uid));
  return {.pod = pod,
          .request = {.verb = ApiVerb::kDelete,
                      .path = path_of(pod),
                      .body = std::move(body),
                      .accept = kAcceptMetadata}};
}

}  // namespace

std::string path_of(const PodRef& pod, std::string_view subresource) {
  return fmt::format("/api/v1/namespaces/{}/pods/{}{}", url_escape(pod.ns), url_escape(pod.name),
                     subresource);
}

PodWrite binding(const Bind& bind) {
  const std::string unmodelled = hide_other_namespaces(bind.unmodelled, bind.pod.ns);
  const std::string cost = bind.deletion_cost ? std::to_string(*bind.deletion_cost) : "";
  std::vector<std::string> annotations;
  using Annotation = std::pair<std::string_view, std::string_view>;
  for (const auto& [key, value] :
       {Annotation{keys::kAssignedGang, bind.gang}, Annotation{keys::kAssignedSlice, bind.slice},
        Annotation{keys::kPath, name_of(bind.path)}, Annotation{keys::kNotModelled, unmodelled},
        Annotation{keys::kLenders, bind.lenders}, Annotation{keys::kDeletionCost, cost}}) {
    if (!value.empty()) annotations.push_back(fmt::format(R"("{}":{})", key, json_string(value)));
  }
  std::string body =
      fmt::format(R"({{"apiVersion":"v1","kind":"Binding","metadata":{{"name":{},"uid":{},)"
                  R"("annotations":{{{}}}}},"target":{{"kind":"Node","name":{}}}}})",
                  json_string(bind.pod.name), json_string(bind.pod.uid),
                  fmt::join(annotations, ","), json_string(bind.node));
  return {.pod = bind.pod,
          .request = {.verb = ApiVerb::kCreate,
                      .path = path_of(bind.pod, "/binding"),
                      .body = std::move(body)},
          .binds_to = bind.node};
}

// In a patch, a UID other than the pod's own is an illegal change, which makes it a precondition.
PodWrite nomination(const Nominate& nominate) {
  const std::string status =
      fmt::format(R"(,"status":{{"nominatedNodeName":{}}})",
                  nominate.node.empty() ? "null" : json_string(nominate.node));
  std::string body = fmt::format(R"({{"metadata":{{"uid":{},"annotations":{{"{}":{}}}}}{}}})",
                                 json_string(nominate.pod.uid), keys::kWake,
                                 json_string(nominate.wake), nominate.set_node ? status : "");
  return {.pod = nominate.pod,
          .request = {.verb = ApiVerb::kPatch,
                      .path = path_of(nominate.pod, "/status"),
                      .body = std::move(body),
                      .content_type = "application/merge-patch+json",
                      .accept = kAcceptMetadata}};
}

PodWrite scheduled_mark(const PodRef& pod, Time now) {
  return condition_patch(pod, "PodScheduled", R"("reason":null,"message":null)", now);
}

PodWrite disruption_mark(const PodRef& pod, const Evict& evict, Time now) {
  const std::string message = hide_other_namespaces(evict.message, pod.ns);
  return condition_patch(pod, "DisruptionTarget",
                         fmt::format(R"("reason":"{}","message":{})",
                                     disruption_reason(evict.cause), json_string(message)),
                         now);
}

PodWrite drain_mark(const PodRef& pod, std::string_view message, Time now) {
  return condition_patch(
      pod, "DisruptionTarget",
      fmt::format(R"("reason":"DrainBySlicepack","message":{})", json_string(message)), now);
}

PodWrite deletion(const PodRef& pod, const Evict& evict) {
  const auto shortened = evict.shortened.find(pod.uid);
  if (shortened == evict.shortened.end()) return deletion_with(pod, "");
  // With 0, the pod would be removed at once, while its containers still use the node.
  const int64_t seconds =
      std::max<int64_t>(std::chrono::ceil<std::chrono::seconds>(shortened->second).count(), 1);
  return deletion_with(pod, fmt::format(R"("gracePeriodSeconds":{},)", seconds));
}

std::array<PodWrite, 2> trial_eviction(const PodRef& pod, Time now) {
  PodWrite mark = disruption_mark(pod, {.message = fmt::format("{}dry run", kMessagePrefix)}, now);
  mark.request.path = with_query(mark.request.path, "dryRun", "All");
  // A deletion that has a body takes its options from there alone. The query is for audit logs.
  PodWrite removal = deletion_with(pod, R"("dryRun":["All"],)");
  removal.request.path = with_query(removal.request.path, "dryRun", "All");
  return {std::move(mark), std::move(removal)};
}

PodWrite trial_binding(const Bind& bind) {
  PodWrite write = binding(bind);
  write.request.path = with_query(write.request.path, "dryRun", "All");
  write.is_trial = true;
  return write;
}

std::string event_name(const PodRef& pod, uint64_t serial) {
  std::string prefix = pod.name.substr(0, kMaxEventPrefix);
  prefix.erase(prefix.find_last_not_of(".-") + 1);
  return fmt::format("{}.{:x}", prefix, serial);
}

ApiRequest event_request(const Announce& announce, Time now, uint64_t serial) {
  const PodRef& pod = announce.pod;
  std::string body = fmt::format(
      R"({{"apiVersion":"v1","kind":"Event","metadata":{{"name":{0}}},"involvedObject":)"
      R"({{"apiVersion":"v1","kind":"Pod","namespace":{1},"name":{2},"uid":{3}}},"type":"{4}",)"
      R"("reason":{5},"message":{6},"source":{{"component":"slicepack"}},"count":1,)"
      R"("reportingComponent":"slicepack","firstTimestamp":"{7}","lastTimestamp":"{7}"}})",
      json_string(event_name(pod, serial)), json_string(pod.ns), json_string(pod.name),
      json_string(pod.uid), announce.warning ? "Warning" : "Normal", json_string(announce.reason),
      json_string(shorten(hide_other_namespaces(announce.message, pod.ns), kMaxEventMessage)),
      format_timestamp(now));
  return {.verb = ApiVerb::kCreate,
          .path = fmt::format("/api/v1/namespaces/{}/events", url_escape(pod.ns)),
          .body = std::move(body),
          .accept = kAcceptMetadata};
}

WriteOutcome carry_out(Client& client, const PodWrite& write, const std::stop_token& stop) {
  const ApiReply reply = client.send(write.request, stop);
  if (reply.ok()) return {.result = WriteResult::kDone};
  WriteOutcome outcome{.error = reply.describe(), .retry_after = reply.retry_after};
  // A 401 passes once the token has been rotated.
  if (reply.transient() || reply.status == 401) return outcome;
  if (says_pod_is_missing(reply, write.pod)) {
    return {.result = WriteResult::kGone, .error = outcome.error};
  }

  // An earlier attempt may have succeeded, or the name may belong to a new pod.
  const ApiReply reading = client.send({.path = path_of(write.pod)}, stop);
  if (auto explained = explain(reading, write)) {
    if (explained->result == WriteResult::kGone) explained->error = outcome.error;
    return *std::move(explained);
  }
  // A patch conflicts only with other writers. A Binding's conflict is final if the pod is
  // unbound: it is being deleted, or gated.
  const bool may_pass = reply.status == 404 || reading.transient() ||
                        (reply.status == 409 && (write.binds_to.empty() || !reading.ok()));
  if (!may_pass) outcome.result = WriteResult::kRefused;
  return outcome;
}

}  // namespace slicepack
