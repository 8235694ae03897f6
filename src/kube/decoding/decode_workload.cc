#include "kube/decoding/decode_workload.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "kube/decoding/decode.h"
#include "kube/decoding/field_reader.h"
#include "kube/decoding/pod_requests.h"
#include "kube/decoding/timestamp.h"
#include "model/keys.h"
#include "model/text.h"
#include "workload/annotations.h"
#include "workload/kinds/labels.h"

namespace slicepack {
namespace {

using Part = WorkloadObject::Part;

int count_in(Json parent, std::string_view key, int absent) {
  return parent[key].is_null() ? absent : std::max(FieldReader().integer(parent, key), 0);
}

bool is_set(Json parent, std::string_view key) { return FieldReader().flag(parent, key); }

bool has_ended(Json object) {
  // A Job gets the last two conditions as soon as its fate is known, while its pods still
  // terminate.
  constexpr std::array<std::string_view, 6> kEnds{
      "Complete", "Completed", "Succeeded", "Failed", "FailureTarget", "SuccessCriteriaMet"};
  const auto is_end = [&](Json condition) {
    return condition["status"].text() == "True" &&
           std::ranges::contains(kEnds, condition["type"].text());
  };
  return !object["metadata"]["deletionTimestamp"].is_null() ||
         !object["status"]["terminalState"].text().empty() ||
         std::ranges::any_of(object["status"]["conditions"].elements(), is_end);
}

int pods_of_job(Json spec) {
  return std::min(count_in(spec, "parallelism", 1), count_in(spec, "completions", INT32_MAX));
}

// From a list such as "1,3-5".
void add_ranges(std::string_view text, std::vector<std::pair<int, int>>& ranges) {
  for (const auto piece : text | std::views::split(',')) {
    const std::string_view range(piece);
    const auto first = parse_integer(range.substr(0, range.find('-')));
    const auto last = parse_integer(range.substr(range.find('-') + 1));
    if (first && last && std::in_range<int>(*last) && *first <= *last)
      ranges.emplace_back(*first, *last);
  }
}

WorkloadObject::JobProgress read_job_progress(Json object) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  WorkloadObject::JobProgress job{.parallelism = count_in(spec, "parallelism", 1),
                                  .succeeded = count_in(status, "succeeded", 0),
                                  .failed = count_in(status, "failed", 0),
                                  .ignores_failures = std::ranges::any_of(
                                      spec["podFailurePolicy"]["rules"].elements(),
                                      [](Json rule) { return rule["action"].text() == "Ignore"; })};
  if (!spec["completions"].is_null()) job.completions = count_in(spec, "completions", 0);
  for (const char* key : {"completedIndexes", "failedIndexes"})
    add_ranges(status[key].text(), job.finished);
  std::ranges::sort(job.finished);
  return job;
}

// As the Deployment controller rounds: a surge up, and the unavailable down.
int pods_in_limit(Json update, std::string_view key, int replicas, bool rounds_up) {
  constexpr int64_t kWhole = 100;
  const std::string text = update[key].is_null() ? "25%" : FieldReader().text(update, key);
  const int64_t number =
      std::clamp<int64_t>(parse_integer(text.substr(0, text.find('%'))).value_or(0), 0, INT32_MAX);
  if (!text.ends_with('%')) return static_cast<int>(number);
  const int64_t pods = ((number * replicas) + (rounds_up ? kWhole - 1 : 0)) / kWhole;
  return static_cast<int>(std::min<int64_t>(pods, INT32_MAX));
}

std::optional<WorkloadObject::Rollout> read_rollout(Json spec) {
  if (spec["strategy"]["type"].text() == "Recreate") return std::nullopt;
  const Json update = spec["strategy"]["rollingUpdate"];
  const int replicas = count_in(spec, "replicas", 1);
  return WorkloadObject::Rollout{
      pods_in_limit(update, "maxSurge", replicas, /*rounds_up=*/true),
      pods_in_limit(update, "maxUnavailable", replicas, /*rounds_up=*/false)};
}

Part read_worker_group(Json group) {
  const int replicas =
      std::min(std::max(count_in(group, "replicas", 0), count_in(group, "minReplicas", 0)),
               count_in(group, "maxReplicas", INT32_MAX));
  return {std::string(group["groupName"].text()), is_set(group, "suspend") ? 0 : replicas,
          std::max(count_in(group, "numOfHosts", 1), 1)};
}

Resources requests_of(Json pod_template) {
  FieldReader read;
  return read_template_requests(read, pod_template["spec"]);
}

Part part_from(Json pod_template, Part part) {
  const Resources requests = requests_of(pod_template);
  part.requests_tpus = requests.tpus() > 0;
  part.requests_gpus = requests.get(kGpu) > 0;
  return part;
}

std::vector<Part> read_roles(Json spec) {
  std::vector<Part> parts;
  for (const auto& [key, roles] : spec.members()) {
    if (!key.ends_with("ReplicaSpecs")) continue;
    for (const auto& [name, role] : roles.members()) {
      parts.push_back(
          part_from(role["template"], {std::string(name), 1, count_in(role, "replicas", 1)}));
    }
  }
  return parts;
}

// A PyTorchJob's minimum counts its workers, and minAvailable counts all a job's pods.
int read_spare_workers(Json spec, const WorkloadObject& job) {
  const Part* workers = job.part("Worker");
  if (workers == nullptr) return 0;
  int64_t pods = 0;
  for (const Part& part : job.parts) pods += part.pods;
  const int64_t spare =
      spec["elasticPolicy"]["minReplicas"].is_null()
          ? pods - count_in(spec["runPolicy"]["schedulingPolicy"], "minAvailable", INT32_MAX)
          : workers->pods - count_in(spec["elasticPolicy"], "minReplicas", 0);
  return static_cast<int>(std::clamp<int64_t>(spare, 0, workers->pods));
}

WorkloadObject::Leader read_leader(Json object) {
  const Json group = object["spec"]["leaderWorkerTemplate"];
  const Json own = group["leaderTemplate"];
  return {requests_of(own.is_null() ? group["workerTemplate"] : own).get(kGpu) > 0,
          object["spec"]["startupPolicy"].text() == "LeaderReady" ||
              !object["metadata"]["annotations"][keys::lws::kExclusive].is_null(),
          group["subGroupPolicy"]["subGroupPolicyType"].text() == keys::lws::kLeaderExcluded};
}

bool splits_gpu_pods(Json spec) {
  std::vector<Json> templates{spec["leaderWorkerTemplate"]["leaderTemplate"],
                              spec["leaderWorkerTemplate"]["workerTemplate"]};
  for (const auto& [key, roles] : spec.members()) {
    if (!key.ends_with("ReplicaSpecs")) continue;
    for (const auto& [name, role] : roles.members()) templates.push_back(role["template"]);
  }
  std::set<std::string_view> schedulers;
  for (const Json each : templates) {
    if (requests_of(each).get(kGpu) == 0) continue;
    const Json metadata = each["metadata"];
    const auto says = [&](std::string_view key) { return !metadata["annotations"][key].is_null(); };
    if (says(workload::kGangKey) || says(workload::kGangSizeKey) || says(workload::kBundlesKey) ||
        !metadata["labels"][workload::kGangKey].is_null())
      return true;
    schedulers.insert(each["spec"]["schedulerName"].text());
  }
  return schedulers.size() > 1;
}

std::vector<Part> read_replicated_jobs(Json spec) {
  const std::vector<Json> jobs = spec["replicatedJobs"].elements();
  const bool is_in_order = spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  std::vector<Part> parts;
  for (const Json job : jobs) {
    const Json job_spec = job["template"]["spec"];
    Part part{.name = FieldReader().text(job, "name"),
              .replicas = count_in(job, "replicas", 1),
              .pods = pods_of_job(job_spec)};
    part.is_work_queue = count_in(job_spec, "completions", 0) > part.pods;
    for (const Json other : job["dependsOn"].elements())
      part.after.push_back(
          {FieldReader().text(other, "name"), other["status"].text() == "Complete"});
    if (is_in_order && !parts.empty()) part.after.push_back({parts.back().name});
    if (jobs.size() > 1) {
      part.pod.edit() = decode_template(job_spec["template"]);
      part.priority_class = job_spec["template"]["spec"]["priorityClassName"].text();
    }
    parts.push_back(std::move(part));
  }
  return parts;
}

void read_job_set_progress(Json status, WorkloadObject& job_set) {
  for (const Json part : status["replicatedJobsStatus"].elements()) {
    if (const int count = count_in(part, "succeeded", 0); count > 0)
      job_set.succeeded_jobs.emplace(part["name"].text(), count);
  }
  job_set.restarts = count_in(status, "restarts", 0);
}

std::vector<Part> read_parts(WorkloadKind kind, Json spec) {
  std::vector<Part> parts;
  switch (kind) {
    case WorkloadKind::kJob:
      return {{.pods = pods_of_job(spec)}};
    case WorkloadKind::kDeployment:
    case WorkloadKind::kReplicaSet:
    case WorkloadKind::kStatefulSet:
      return {{.pods = count_in(spec, "replicas", 1)}};
    case WorkloadKind::kLeaderWorkerSet:
      return {part_from(spec["leaderWorkerTemplate"]["workerTemplate"],
                        {.replicas = count_in(spec, "replicas", 1),
                         .pods = count_in(spec["leaderWorkerTemplate"], "size", 1)})};
    case WorkloadKind::kJobSet:
      return read_replicated_jobs(spec);
    case WorkloadKind::kRayCluster:
      for (const Json group : spec["workerGroupSpecs"].elements())
        parts.push_back(read_worker_group(group));
      return parts;
    default:
      return read_roles(spec);
  }
}

std::optional<WorkloadRef> read_controller(Json metadata) {
  for (const Json owner : metadata["ownerReferences"].elements()) {
    const auto kind = workload_kind(owner["apiVersion"].text(), owner["kind"].text());
    if (!kind || !is_set(owner, "controller")) continue;
    return WorkloadRef{*kind, std::string(metadata["namespace"].text()),
                       std::string(owner["name"].text()), std::string(owner["uid"].text())};
  }
  return std::nullopt;
}

// Our annotation outlasts a user's resuming and suspending, but the API server knows who has set
// the field.
bool is_suspension_anothers(Json metadata) {
  return std::ranges::any_of(metadata["managedFields"].elements(), [](Json entry) {
    const Json spec = entry["fieldsV1"]["f:spec"];
    return entry["manager"].text() != kSuspensionManager &&
           !(spec["f:suspend"].is_null() && spec["f:runPolicy"]["f:suspend"].is_null());
  });
}

}  // namespace

WorkloadRef workload_ref(WorkloadKind kind, Json object) {
  const Json metadata = object["metadata"];
  return {kind, std::string(metadata["namespace"].text()), std::string(metadata["name"].text()),
          std::string(metadata["uid"].text())};
}

std::optional<WorkloadObject> decode_workload(WorkloadKind kind, Json object) {
  if (has_ended(object)) return std::nullopt;
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  WorkloadObject read{
      .ref = workload_ref(kind, object),
      .created = parse_timestamp(metadata["creationTimestamp"].text()).value_or(Time()),
      .generation = metadata["generation"].integer().value_or(0),
      .controller = read_controller(metadata),
      .parts = read_parts(kind, spec),
      .first_ordinal = count_in(spec["ordinals"], "start", 0),
      .has_kueue_queue = !metadata["labels"][keys::kueue::kQueue].is_null(),
      .suspended = is_set(spec, "suspend") || is_set(spec["runPolicy"], "suspend"),
      .mark = std::string(metadata["annotations"][keys::kSuspendedBy].text())};
  // Most ReplicaSets are a Deployment's history.
  if (kind == WorkloadKind::kReplicaSet && read.parts.front().pods == 0) return std::nullopt;
  if (kind == WorkloadKind::kJob) read.job = read_job_progress(object);
  if (kind == WorkloadKind::kDeployment) read.rollout = read_rollout(spec);
  if (kind == WorkloadKind::kJobSet) read_job_set_progress(object["status"], read);
  if (kind == WorkloadKind::kLeaderWorkerSet) read.leader = read_leader(object);
  if (is_kubeflows(kind)) read.spare_workers = read_spare_workers(spec, read);
  if (kind == WorkloadKind::kLeaderWorkerSet || is_kubeflows(kind))
    read.splits_gpu_pods = splits_gpu_pods(spec);
  read.mark_is_void = !read.mark.empty() && (!read.suspended || is_suspension_anothers(metadata));
  return read;
}

}  // namespace slicepack
