#include "simulate/kinds/expansion.h"

#include <fmt/format.h>

#include "model/workload_object.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

const std::vector<Kind>& workload_kinds() {
  static const std::vector<Kind> kKinds{
      {"batch", "Job", expand_job},
      {"apps", "Deployment", expand_replicas},
      {"apps", "ReplicaSet", expand_replicas},
      {"apps", "StatefulSet", expand_stateful_set},
      {"jobset.x-k8s.io", "JobSet", expand_job_set},
      {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", expand_leader_worker_set},
      {"ray.io", "RayCluster", expand_ray},
      {"ray.io", "RayJob", expand_ray},
      {"ray.io", "RayService", expand_ray},
      {"kubeflow.org", "JAXJob", expand_kubeflow},
      {"kubeflow.org", "MPIJob", expand_kubeflow},
      {"kubeflow.org", "PaddleJob", expand_kubeflow},
      {"kubeflow.org", "PyTorchJob", expand_kubeflow},
      {"kubeflow.org", "TFJob", expand_kubeflow},
      {"kubeflow.org", "XGBoostJob", expand_kubeflow},
  };
  return kKinds;
}

std::vector<std::string> origins_of(const Pod& pod) {
  std::vector<std::string> origins;
  const auto add = [&](std::string_view kind, std::string_view name) {
    if (!name.empty()) origins.push_back(fmt::format("{}/{}/{}", pod.ref.ns, kind, name));
  };
  // The name without the hash or random letters that a controller appends.
  const auto stem = [](std::string_view name) { return name.substr(0, name.rfind('-')); };
  if (pod.controller) {
    add(pod.controller->kind, pod.controller->name);
    if (pod.controller->kind == "ReplicaSet") add("Deployment", stem(pod.controller->name));
  }
  add("Job", pod.labels.get(keys::job::kName));
  add("JobSet", pod.labels.get(keys::jobset::kName));
  add("LeaderWorkerSet", pod.labels.get(keys::lws::kName));
  const std::string_view cluster = pod.labels.get(keys::ray::kCluster);
  add("RayCluster", cluster);
  // A RayJob's or RayService's cluster is NAME-xxxxx, or NAME-raycluster-xxxxx in older releases.
  std::string_view parent = stem(cluster);
  if (cluster.size() != parent.size() + 6) return origins;
  if (parent.ends_with("-raycluster")) parent = stem(parent);
  add("RayJob", parent);
  add("RayService", parent);
  return origins;
}

Expansion::Expansion(const Field& workload, std::string kind, std::string ns, std::string name,
                     Allowance& allowance)
    : object_(workload),
      kind_(std::move(kind)),
      ns_(std::move(ns)),
      name_(std::move(name)),
      allowance_(allowance) {}

Controller Expansion::owner(std::string_view kind, std::string_view name) const {
  const auto* known = std::ranges::find(kWorkloadResources, kind, &WorkloadResource::kind);
  return {std::string(kind), std::string(name), fmt::format("{}.{}.{}", kind_, name_, name),
          known != kWorkloadResources.end() ? known->api_version() : ""};
}

Draft Expansion::draft(const Field& pod_template) const {
  const Field containers = pod_template.required()["spec"].required()["containers"];
  Draft draft = read_pod(pod_template);
  if (containers.items().empty()) containers.fail("is missing or empty");
  draft.pod.ref = {.ns = ns_};
  draft.pod.created = {};
  return draft;
}

void Expansion::spend() {
  if (--allowance_.pods < 0) {
    spec().fail(fmt::format("takes the input past the limit of {} new pods", kMaxExpandedPods));
  }
}

Pod& Expansion::add(const Draft& draft, std::string name, Controller controller) {
  spend();
  if (draft.bytes > allowance_.bytes) spec().fail("expands to over 1 GiB of pods");
  allowance_.bytes -= draft.bytes;
  Pod& pod = pods_.emplace_back(draft).pod;
  pod.ref.name = std::move(name);
  pod.controller = std::move(controller);
  return pod;
}

int count(const Field& field, int absent) {
  return field.integer(0, kMaxExpandedPods).value_or(absent);
}

void note_if_suspended(Expansion& out, const Field& suspend) {
  if (suspend.boolean(false)) out.note("is suspended; it is simulated as if it were resumed");
}

void make_exclusive(Pod& pod, std::string_view label, std::string_view topology_key) {
  if (topology_key.empty()) return;
  const std::string key(label);
  const std::vector<std::string> own{std::string(pod.labels.get(label))};
  pod.rules.edit().affinity.push_back({{{key, Operator::kIn, own}}, std::string(topology_key)});
  pod.rules.edit().anti_affinity.push_back(
      {{{key, Operator::kExists, {}}, {key, Operator::kNotIn, own}}, std::string(topology_key)});
}

}  // namespace slicepack::simulate
