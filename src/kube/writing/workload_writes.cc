#include "kube/writing/workload_writes.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "kube/access/url.h"
#include "kube/decoding/decode_workload.h"
#include "kube/decoding/workload_paths.h"
#include "kube/log.h"
#include "model/keys.h"

namespace slicepack {
namespace {

// A busy controller writes the status between our read and our write.
constexpr int kConflictAttempts = 5;

// The write to make, or the outcome if none is to be made.
using Decision = std::expected<ApiRequest, WriteOutcome>;

std::unexpected<WriteOutcome> ends_as(WriteResult result, std::string why = "") {
  return std::unexpected(WriteOutcome{result, std::move(why)});
}

WriteOutcome failure_of(const ApiReply& reply) {
  const bool may_pass = reply.transient() || reply.status == 401 || reply.status == 409;
  return {may_pass ? WriteResult::kUnknown : WriteResult::kRefused, reply.describe(),
          reply.retry_after};
}

std::string name_of(const WorkloadRef& ref) {
  return fmt::format("{} {}/{}", resource_of(ref.kind).kind, ref.ns, ref.name);
}

WriteOutcome read_and_write(Client& client, const WorkloadRef& ref, const std::stop_token& stop,
                            const std::function<Decision(Json, const WorkloadObject&)>& decide) {
  for (int attempts = 1;; ++attempts) {
    const ApiReply reading = client.send({.path = path_of(ref)}, stop);
    if (!reading.ok()) return failure_of(reading);
    JsonParser parser;
    const auto json = parser.parse(reading.body);
    if (!json) return {.error = json.error()};
    const auto object = decode_workload(ref.kind, *json);
    if (!object || (!ref.uid.empty() && object->ref.uid != ref.uid))
      return {WriteResult::kGone, "it has ended"};
    const Decision request = decide(*json, *object);
    if (!request) return request.error();
    const ApiReply reply = client.send(*request, stop);
    if (reply.ok()) return {.result = WriteResult::kDone};
    if (reply.status != 409 || attempts == kConflictAttempts) return failure_of(reply);
  }
}

ApiRequest patch_of(Json json, const WorkloadRef& ref, std::string_view mark,
                    std::optional<bool> suspend) {
  std::string spec;
  if (suspend) {
    spec = fmt::format(R"({{"suspend":{}}})", *suspend);
    if (is_kubeflows(ref.kind)) spec = fmt::format(R"({{"runPolicy":{}}})", spec);
    spec.insert(0, R"(,"spec":)");
  }
  return {
      .verb = ApiVerb::kPatch,
      .path = with_query(path_of(ref), "fieldManager", kSuspensionManager),
      .body = fmt::format(R"({{"metadata":{{"resourceVersion":{},"annotations":{{"{}":{}}}}}{}}})",
                          json_string(json["metadata"]["resourceVersion"].text()),
                          keys::kSuspendedBy, mark, spec),
      .content_type = "application/merge-patch+json"};
}

// Who else would undo the suspension, or ignore it; empty if nobody would.
std::string other_master_of(Json json) {
  for (const Json owner : json["metadata"]["ownerReferences"].elements()) {
    const bool is_cron_job =
        owner["kind"].text() == "CronJob" && owner["apiVersion"].text() == "batch/v1";
    if (owner["controller"].dump() == "true" && !is_cron_job)
      return fmt::format("its {}", owner["kind"].text());
  }
  constexpr std::array<std::string_view, 5> kOwnControllers{
      "", "kubernetes.io/job-controller", "jobset.sigs.k8s.io/jobset-controller",
      "kubeflow.org/training-operator", "kubeflow.org/mpi-operator"};
  for (const Json holder : {json["spec"], json["spec"]["runPolicy"]}) {
    const std::string_view manager = holder["managedBy"].text();
    if (!std::ranges::contains(kOwnControllers, manager)) return std::string(manager);
  }
  return "";
}

// Kueue may manage a workload that has no queue label, but a Kueue Workload object then exists for
// it.
std::expected<bool, ApiReply> is_kueues(Client& client, const WorkloadRef& ref,
                                        const std::stop_token& stop) {
  for (const char* version : {"v1beta2", "v1beta1"}) {
    const std::string path =
        fmt::format("/apis/kueue.x-k8s.io/{}/namespaces/{}/workloads", version, url_escape(ref.ns));
    ApiReply reply = client.send(
        {.verb = ApiVerb::kList,
         .path = with_query(path, "labelSelector", "kueue.x-k8s.io/job-uid=" + ref.uid)},
        stop);
    if (reply.status == 404) continue;
    const auto page = split_list(reply.body);
    if (!reply.ok() || !page) return std::unexpected(std::move(reply));
    return !page->items.empty();
  }
  return false;
}

}  // namespace

WriteOutcome carry_out(Client& client, const Suspend& write, const std::stop_token& stop) {
  const auto decide = [&](Json json, const WorkloadObject& object) -> Decision {
    if (object.suspended) return ends_as(WriteResult::kDone);
    // The workload may have been suspended and resumed since, and have new pods.
    if (write.generation && write.generation != object.generation)
      return ends_as(WriteResult::kUnknown, "its spec has changed meanwhile");
    if (const std::string master = other_master_of(json); !master.empty())
      return ends_as(WriteResult::kRefused, master + " manages it");
    const auto kueues = is_kueues(client, object.ref, stop);
    if (!kueues) return std::unexpected(failure_of(kueues.error()));
    if (*kueues) return ends_as(WriteResult::kRefused, "Kueue manages it");
    return patch_of(json, object.ref, json_string(write.signature), /*suspend=*/true);
  };
  WriteOutcome outcome = read_and_write(client, write.workload, stop, decide);
  if (outcome.result == WriteResult::kDone)
    log::info("suspended a workload", {{"workload", name_of(write.workload)}});
  return outcome;
}

WriteOutcome carry_out(Client& client, const DeleteJob& write, const std::stop_token& stop) {
  const auto decide = [&](Json /*json*/, const WorkloadObject& object) -> Decision {
    if (!object.controller || object.controller->kind != WorkloadKind::kJobSet)
      return ends_as(WriteResult::kRefused, "no JobSet would create it again");
    if (object.job->succeeded > 0)
      return ends_as(WriteResult::kRefused, "a new Job would repeat the work that has succeeded");
    return ApiRequest{
        .verb = ApiVerb::kDelete,
        .path = path_of(object.ref),
        .body = fmt::format(R"({{"apiVersion":"v1","kind":"DeleteOptions",)"
                            R"("propagationPolicy":"{}","preconditions":{{"uid":{}}}}})",
                            write.waits_for_pods ? "Foreground" : "Background",
                            json_string(object.ref.uid))};
  };
  WriteOutcome outcome = read_and_write(client, write.job, stop, decide);
  if (outcome.result == WriteResult::kDone)
    log::info("deleted a JobSet's Job", {{"workload", name_of(write.job)}});
  return outcome;
}

WriteOutcome carry_out(Client& client, const Resume& write, const std::stop_token& stop) {
  bool resumes = false;
  const auto decide = [&](Json json, const WorkloadObject& object) -> Decision {
    if (object.mark != write.signature || object.generation != write.generation)
      return ends_as(WriteResult::kDone);
    resumes = object.is_suspended_by(write.signature);
    return patch_of(json, object.ref, "null", resumes ? std::optional(false) : std::nullopt);
  };
  WriteOutcome outcome = read_and_write(client, write.workload, stop, decide);
  if (outcome.result == WriteResult::kDone && resumes)
    log::info("resumed a workload", {{"workload", name_of(write.workload)}});
  return outcome;
}

}  // namespace slicepack
