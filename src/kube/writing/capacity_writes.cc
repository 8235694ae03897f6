#include "kube/writing/capacity_writes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "kube/access/url.h"
#include "kube/decoding/decode_catalog.h"
#include "kube/log.h"
#include "model/keys.h"

namespace slicepack {
namespace {

constexpr const char* kMergePatch = "application/merge-patch+json";
constexpr int kMarkAttempts = 3;

std::string path_of_slices() { return paths_of(resource_of(CatalogKind::kSlice)).front(); }

// `harmless` are statuses that leave nothing to do until the watch brings changes.
WriteOutcome outcome_of(const ApiReply& reply, std::initializer_list<int> harmless) {
  if (reply.ok() || std::ranges::contains(harmless, reply.status))
    return {.result = WriteResult::kDone};
  const bool may_pass = reply.transient() || reply.status == 401;
  return {may_pass ? WriteResult::kUnknown : WriteResult::kRefused, reply.describe(),
          reply.retry_after};
}

// A merge patch replaces a list whole, so everyone else's taints are sent back as they are.
std::string taints_for(Json node, const MarkNode& write) {
  std::vector<std::string> taints;
  bool add = write.stranded;
  for (const Json taint : node["spec"]["taints"].elements()) {
    const bool has_our_key = taint["key"].text() == keys::kStrandedTaint;
    add &= !has_our_key;
    if (write.stranded || !has_our_key || taint["value"].text() != write.signature)
      taints.push_back(taint.dump());
  }
  if (add) {
    taints.push_back(fmt::format(R"({{"key":"{}","value":{},"effect":"NoSchedule"}})",
                                 keys::kStrandedTaint, json_string(write.signature)));
  }
  return fmt::format("[{}]", fmt::join(taints, ","));
}

std::string annotations_for(Json node, const MarkNode& write) {
  const Json annotations = node["metadata"]["annotations"];
  const Json disabled = annotations[keys::kScaleDownDisabled];
  const bool is_ours = annotations[keys::kKeptBy].text() == write.signature;
  if (write.kept && disabled.is_null()) {
    return fmt::format(R"({{"{}":"true","{}":{}}})", keys::kScaleDownDisabled, keys::kKeptBy,
                       json_string(write.signature));
  }
  if (write.kept || !is_ours) return "{}";
  // Any value but "true" was set by someone else, so it stays.
  if (disabled.text() != "true") return fmt::format(R"({{"{}":null}})", keys::kKeptBy);
  return fmt::format(R"({{"{}":null,"{}":null}})", keys::kScaleDownDisabled, keys::kKeptBy);
}

}  // namespace

WriteOutcome carry_out(Client& client, const CreateSlice& write, const std::stop_token& stop) {
  const DynamicSlice& slice = write.slice;
  const auto quoted = slice.partitions |
                      std::views::transform([](const std::string& id) { return json_string(id); });
  const ApiReply reply = client.send(
      {.verb = ApiVerb::kCreate,
       .path = path_of_slices(),
       .body = fmt::format(R"({{"apiVersion":"accelerator.gke.io/v1beta1","kind":"Slice",)"
                           R"("metadata":{{"name":{},"labels":{{"{}":{}}}}},)"
                           R"("spec":{{"type":{},"topology":{},"partitionIds":[{}]}}}})",
                           json_string(slice.key), keys::kFormedBy, json_string(slice.formed_by),
                           json_string(slice.accelerator), json_string(slice.topology),
                           fmt::join(quoted, ","))},
      stop);
  if (reply.ok())
    log::info("created a Slice", {{"name", slice.key}, {"partitions", slice.partitions.size()}});
  return outcome_of(reply, {409});
}

WriteOutcome carry_out(Client& client, const DeleteSlice& write, const std::stop_token& stop) {
  const ApiReply reply = client.send(
      {.verb = ApiVerb::kDelete,
       .path = path_of_slices() + "/" + url_escape(write.name),
       .body = fmt::format(
           R"({{"apiVersion":"v1","kind":"DeleteOptions","preconditions":{{"uid":{}}}}})",
           json_string(write.uid))},
      stop);
  if (reply.ok()) log::info("deleted a Slice", {{"name", write.name}});
  return outcome_of(reply, {404, 409});
}

// The resource version is a precondition, so nobody's change between the read and the write is
// lost.
WriteOutcome carry_out(Client& client, const MarkNode& write, const std::stop_token& stop) {
  const std::string path = "/api/v1/nodes/" + url_escape(write.node);
  for (int attempts = 1;; ++attempts) {
    const ApiReply reading = client.send({.path = path}, stop);
    if (!reading.ok()) return outcome_of(reading, {404});
    JsonParser parser;
    const auto node = parser.parse(reading.body);
    if (!node) return {.error = node.error()};
    const ApiReply reply = client.send(
        {.verb = ApiVerb::kPatch,
         .path = path,
         .body = fmt::format(
             R"({{"metadata":{{"resourceVersion":{},"annotations":{}}},"spec":{{"taints":{}}}}})",
             json_string((*node)["metadata"]["resourceVersion"].text()),
             annotations_for(*node, write), taints_for(*node, write)),
         .content_type = kMergePatch,
         .accept = kAcceptMetadata},
        stop);
    if (reply.ok())
      log::info("marked a node", {{"node", write.node},
                                  {"stranded", write.stranded ? "yes" : "no"},
                                  {"kept", write.kept ? "yes" : "no"}});
    if (reply.status != 409 || attempts == kMarkAttempts) return outcome_of(reply, {404, 409});
  }
}

WriteOutcome carry_out(Client& client, const ReleaseClaim& write, const std::stop_token& stop) {
  ApiReply reply;
  for (const std::string& path :
       paths_of(resource_of(CatalogKind::kResourceClaim), url_escape(write.ns))) {
    reply = client.send(
        {.verb = ApiVerb::kPatch,
         .path = fmt::format("{}/{}/status", path, url_escape(write.name)),
         .body = fmt::format(
             R"({{"metadata":{{"resourceVersion":{}}},"status":{{"allocation":null,"reservedFor":null,"devices":null}}}})",
             json_string(write.version)),
         .content_type = kMergePatch},
        stop);
    if (reply.status != 404) break;
  }
  if (reply.ok()) log::info("released a resource claim", {{"claim", write.ns + "/" + write.name}});
  return outcome_of(reply, {404, 409});
}

}  // namespace slicepack
