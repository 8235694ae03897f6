#include "kube/decoding/owner_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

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
  std::string_view kind;
  std::string_view resource;
  bool (*wants)(Json spec, const ReadOwner& question);
};

// The chart's ClusterRole lists the same.
constexpr auto kOwnerKinds = std::to_array<OwnerKind>({
    {"batch", "Job", "jobs", job_wants},
    {"apps", "ReplicaSet", "replicasets", replica_set_wants},
    {"apps", "StatefulSet", "statefulsets", wants_ordinal},
    {"jobset.x-k8s.io", "JobSet", "jobsets", job_set_wants},
    {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", "leaderworkersets", wants_ordinal},
    {"ray.io", "RayCluster", "rayclusters", ray_cluster_wants},
    {"kubeflow.org", "JAXJob", "jaxjobs", kubeflow_job_wants},
    {"kubeflow.org", "MPIJob", "mpijobs", kubeflow_job_wants},
    {"kubeflow.org", "PyTorchJob", "pytorchjobs", kubeflow_job_wants},
    {"kubeflow.org", "TFJob", "tfjobs", kubeflow_job_wants},
});

const OwnerKind* kind_of_owner(const WorkloadOwner& owner) {
  const auto* found = std::ranges::find_if(kOwnerKinds, [&](const OwnerKind& each) {
    return each.kind == owner.kind && owner.api_version.starts_with(fmt::format("{}/", each.group));
  });
  return found == kOwnerKinds.end() ? nullptr : found;
}

// A pod's author chooses these words, and they must not lead to another path.
bool is_object_name(std::string_view name) {
  return !name.empty() && name.front() != '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string_view::npos;
}

}  // namespace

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
