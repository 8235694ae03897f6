#include "kube/decoding/owner_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace slicepack {
namespace {

bool is_set(Json flag) { return !flag.is_null() && flag.dump() == "true"; }

bool has_end_condition(Json object) {
  // A Job gets the last two as soon as its fate is known, while its pods still terminate.
  constexpr std::array<std::string_view, 6> kEnds{
      "Complete", "Completed", "Succeeded", "Failed", "FailureTarget", "SuccessCriteriaMet"};
  return std::ranges::any_of(object["status"]["conditions"].elements(), [&](Json condition) {
    return condition["status"].text() == "True" &&
           std::ranges::contains(kEnds, condition["type"].text());
  });
}

// Each says whether the spec still asks for the pods that have gone.

bool job_wants(Json spec, const ReadOwner& question) {
  const int64_t parallelism = spec["parallelism"].integer().value_or(1);
  const auto index = question.owner.index;
  if (!index) return question.running < parallelism;
  return parallelism > 0 && *index < spec["completions"].integer().value_or(INT64_MAX);
}

bool replica_set_wants(Json spec, const ReadOwner& question) {
  return question.running < spec["replicas"].integer().value_or(1);
}

bool wants_ordinal(Json spec, const ReadOwner& question) {
  const int64_t start = spec["ordinals"]["start"].integer().value_or(0);
  const int64_t index = question.owner.index.value_or(start);
  return index >= start && index - start < spec["replicas"].integer().value_or(1);
}

bool ray_cluster_wants(Json spec, const ReadOwner& question) {
  return std::ranges::any_of(spec["workerGroupSpecs"].elements(), [&](Json group) {
    const int64_t replicas = std::min(std::max(group["replicas"].integer().value_or(0),
                                               group["minReplicas"].integer().value_or(0)),
                                      group["maxReplicas"].integer().value_or(INT32_MAX));
    const int64_t hosts = std::max<int64_t>(group["numOfHosts"].integer().value_or(1), 1);
    return group["groupName"].text() == question.owner.worker_group && !is_set(group["suspend"]) &&
           question.running / hosts < replicas;
  });
}

bool kubeflow_job_wants(Json spec, const ReadOwner& /*question*/) {
  return !is_set(spec["runPolicy"]["suspend"]);
}

bool job_set_wants(Json /*spec*/, const ReadOwner& /*question*/) { return true; }

struct OwnerKind {
  std::string_view group;
  std::string_view version;  // The one to ask for, where no pod names one.
  std::string_view kind;
  std::string_view resource;
  std::string_view short_name;
  bool (*wants)(Json spec, const ReadOwner& question);
};

// The chart's ClusterRole lists the same, but for Deployments, which own no pod themselves.
constexpr auto kOwnerKinds = std::to_array<OwnerKind>({
    {"batch", "v1", "Job", "jobs", "", job_wants},
    {"apps", "v1", "Deployment", "deployments", "deploy", replica_set_wants},
    {"apps", "v1", "ReplicaSet", "replicasets", "rs", replica_set_wants},
    {"apps", "v1", "StatefulSet", "statefulsets", "sts", wants_ordinal},
    {"jobset.x-k8s.io", "v1alpha2", "JobSet", "jobsets", "", job_set_wants},
    {"leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet", "leaderworkersets", "lws", wants_ordinal},
    {"ray.io", "v1", "RayCluster", "rayclusters", "", ray_cluster_wants},
    {"kubeflow.org", "v1", "JAXJob", "jaxjobs", "", kubeflow_job_wants},
    {"kubeflow.org", "v2beta1", "MPIJob", "mpijobs", "", kubeflow_job_wants},
    {"kubeflow.org", "v1", "PyTorchJob", "pytorchjobs", "", kubeflow_job_wants},
    {"kubeflow.org", "v1", "TFJob", "tfjobs", "", kubeflow_job_wants},
});

const OwnerKind* kind_of_owner(const WorkloadOwner& owner) {
  const auto* found = std::ranges::find_if(kOwnerKinds, [&](const OwnerKind& each) {
    return each.kind == owner.kind && owner.api_version.starts_with(fmt::format("{}/", each.group));
  });
  return found == kOwnerKinds.end() ? nullptr : found;
}

}  // namespace

bool is_object_name(std::string_view name) {
  return !name.empty() && name.front() != '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string_view::npos;
}

std::vector<WorkloadOwner> workloads_named(const std::string& ns, const std::string& name) {
  std::vector<WorkloadOwner> workloads;
  workloads.reserve(kOwnerKinds.size());
  for (const OwnerKind& kind : kOwnerKinds) {
    workloads.push_back({.api_version = fmt::format("{}/{}", kind.group, kind.version),
                         .kind = std::string(kind.kind),
                         .ns = ns,
                         .name = name});
  }
  return workloads;
}

std::optional<std::string> kind_called(std::string_view word) {
  std::string lower(word.substr(0, word.find('.')));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower == "pod" || lower == "pods" || lower == "po") return "Pod";
  if (lower.empty()) return std::nullopt;
  for (const OwnerKind& kind : kOwnerKinds) {
    const bool named =
        lower == kind.resource || lower + "s" == kind.resource || lower == kind.short_name;
    if (named && (!word.contains('.') || word.ends_with(fmt::format(".{}", kind.group)))) {
      return std::string(kind.kind);
    }
  }
  return std::nullopt;
}

std::optional<std::string> owner_path(const WorkloadOwner& owner) {
  const OwnerKind* kind = kind_of_owner(owner);
  if (kind == nullptr || !is_object_name(owner.api_version.substr(kind->group.size() + 1)) ||
      !is_object_name(owner.ns) || !is_object_name(owner.name)) {
    return std::nullopt;
  }
  return fmt::format("/apis/{}/namespaces/{}/{}/{}", owner.api_version, owner.ns, kind->resource,
                     owner.name);
}

OwnerState judge_owner(Json object, const ReadOwner& question) {
  const WorkloadOwner& owner = question.owner;
  const Json metadata = object["metadata"];
  const bool deleted = !metadata["deletionTimestamp"].is_null() ||
                       (!owner.uid.empty() && metadata["uid"].text() != owner.uid);
  const bool over = has_end_condition(object) || !object["status"]["terminalState"].text().empty();
  const Json spec = object["spec"];
  return deleted || over || is_set(spec["suspend"]) || !kind_of_owner(owner)->wants(spec, question)
             ? OwnerState::kEnded
             : OwnerState::kWantsPods;
}

}  // namespace slicepack
