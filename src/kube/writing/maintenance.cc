#include "kube/writing/maintenance.h"

#include <fmt/format.h>

#include <algorithm>

#include "kube/writing/writes.h"

namespace slicepack {
namespace {

constexpr std::string_view kDrainedKey = "slicepack.io/drained";
constexpr std::string_view kDrainManager = "slicepack-drain";
constexpr int kCordonAttempts = 5;

std::string in_mode(const std::string& path, WriteMode mode) {
  return mode == WriteMode::kDryRun ? with_query(path, "dryRun", "All") : path;
}

}  // namespace

Cordon cordon_of(Json node) {
  const Json flag = node["spec"]["unschedulable"];
  if (flag.is_null() || flag.dump() != "true") return Cordon::kNone;
  const Json metadata = node["metadata"];
  // Our annotation outlasts `kubectl uncordon`, but the API server knows who has set the field.
  const bool set_by_another = std::ranges::any_of(metadata["managedFields"].elements(), [](Json e) {
    return e["manager"].text() != kDrainManager &&
           !e["fieldsV1"]["f:spec"]["f:unschedulable"].is_null();
  });
  return set_by_another || metadata["annotations"][kDrainedKey].is_null() ? Cordon::kOthers
                                                                          : Cordon::kOurs;
}

std::expected<Cordon, std::string> set_cordon(Client& client, const std::string& node, bool wanted,
                                              WriteMode mode) {
  const std::string path = "/api/v1/nodes/" + url_escape(node);
  for (int attempts = 1;; ++attempts) {
    const ApiReply reading = client.read({.path = path});
    if (!reading.ok()) return std::unexpected(reading.describe());
    JsonParser parser;
    const auto object = parser.parse(reading.body);
    if (!object) return std::unexpected(object.error());
    const Cordon before = cordon_of(*object);
    if (before != (wanted ? Cordon::kNone : Cordon::kOurs)) return before;

    // The resource version is a precondition: someone else may cordon the node at this very moment.
    const ApiReply reply = client.send(
        {.verb = ApiVerb::kPatch,
         .path = in_mode(with_query(path, "fieldManager", kDrainManager), mode),
         .body = fmt::format(R"({{"metadata":{{"resourceVersion":{},"annotations":{{"{}":{}}}}},)"
                             R"("spec":{{"unschedulable":{}}}}})",
                             json_string((*object)["metadata"]["resourceVersion"].text()),
                             kDrainedKey, wanted ? R"("true")" : "null", wanted ? "true" : "null"),
         .content_type = "application/merge-patch+json"});
    if (reply.ok()) return before;
    if (reply.status != 409 || attempts == kCordonAttempts) {
      return std::unexpected(reply.describe());
    }
  }
}

bool is_going(Client& client, const PodRef& pod) {
  const ApiReply reading = client.read({.path = path_of(pod)});
  JsonParser parser;
  const Json body = parser.parse(reading.body).value_or(Json());
  if (!reading.ok()) return reading.status == 404 && body["details"]["name"].text() == pod.name;
  // The pod's name may belong to its replacement by now.
  return body["metadata"]["uid"].text() != pod.uid ||
         !body["metadata"]["deletionTimestamp"].is_null();
}

std::expected<void, ApiReply> request_eviction(Client& client, const PodRef& pod, WriteMode mode) {
  ApiReply reply = client.send(
      {.verb = ApiVerb::kCreate,
       .path = in_mode(path_of(pod, "/eviction"), mode),
       .body = fmt::format(R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":)"
                           R"({{"name":{}}},"deleteOptions":{{"preconditions":{{"uid":{}}}}}}})",
                           json_string(pod.name), json_string(pod.uid))});
  if (reply.ok()) return {};
  if ((reply.status == 404 || reply.status == 409) && is_going(client, pod)) return {};
  return std::unexpected(std::move(reply));
}

}  // namespace slicepack
