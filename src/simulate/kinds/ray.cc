#include <fmt/format.h>

#include <algorithm>

#include "model/keys.h"
#include "simulate/kinds/expansion.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

namespace {

constexpr int64_t kMiB = int64_t{1} << 20;

Draft ray_draft(const Expansion& out, const Field& group_spec, std::string_view type,
                std::string_view group) {
  Draft draft = out.draft(group_spec["template"]);
  draft.pod.labels.set(keys::ray::kCluster, out.name());
  draft.pod.labels.set(keys::ray::kGroup, group);
  draft.pod.labels.set("ray.io/node-type", type);
  return draft;
}

// The sidecar that KubeRay adds to the head.
Resources autoscaler_requests(const Field& options) {
  const Field resources = options["resources"];
  if (!resources) return {{kCpu, 500}, {kMemory, 512 * kMiB}};
  document::Value pod;
  document::Value& containers = pod.ensure("spec").ensure("containers");
  containers.kind = document::Value::Kind::kList;
  containers.items.emplace_back().ensure("resources") = resources.value();
  Resources requests = read_pod(Field(pod)).pod.requests;
  requests.set(kPods, 0);
  return requests;
}

void add_workers(Expansion& out, const Field& spec, const Controller& cluster) {
  spec.refuse_slips(
      {"groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts", "template"});
  const std::string group = spec["groupName"].required().text();
  const int most = spec["maxReplicas"].integer(0, INT32_MAX).value_or(INT32_MAX);
  const int replicas =
      std::max(std::min(count(spec["replicas"], 0), most), count(spec["minReplicas"], 0));
  const int hosts = spec["numOfHosts"].integer(1, kMaxExpandedPods).value_or(1);
  note_if_suspended(out, spec["suspend"]);
  if (replicas == 0) out.note(fmt::format("has no replicas in worker group {}", group));

  Draft draft = ray_draft(out, spec, "worker", group);
  // The init container that waits for the head.
  draft.pod.requests.raise_to({{kCpu, 200}, {kMemory, 256 * kMiB}});
  for (int replica = 0; replica < replicas; ++replica) {
    for (int host = 0; host < hosts; ++host) {
      const std::string name = fmt::format("{}-{}-worker-{}", out.name(), group, replica);
      Pod& pod = out.add(draft, hosts == 1 ? name : fmt::format("{}-{}", name, host), cluster);
      pod.labels.set(keys::ray::kReplicaIndex, std::to_string(replica));
      if (hosts == 1) continue;
      pod.labels.set(keys::ray::kReplicaName, fmt::format("{}-{}", group, replica));
      pod.labels.set(keys::ray::kHostIndex, std::to_string(host));
      // GKE's TPU webhook keeps each replica in a pool of its own.
      if (pod.requests.tpus() == 0) continue;
      make_exclusive(pod, keys::ray::kReplicaName, keys::kNodePool);
      pod.rules.edit().affinity.back().selector.push_back(
          {.key = std::string(keys::ray::kCluster), .values = {out.name()}});
    }
  }
}

}  // namespace

// A RayCluster, or the cluster of a RayJob or RayService.
void expand_ray(Expansion& out) {
  Field spec = out.spec();
  note_if_suspended(out, spec["suspend"]);
  if (out.kind() == "RayService") spec = spec["rayClusterConfig"].required();
  if (out.kind() == "RayJob") {
    if (!spec["clusterSelector"].members().empty()) return;
    if (spec["submissionMode"].text("K8sJobMode") == "K8sJobMode") {
      out.note("also runs a submitter pod once its cluster is ready; that pod is left out");
    }
    spec = spec["rayClusterSpec"].required();
  }
  spec.refuse_slips({"headGroupSpec", "workerGroupSpecs", "enableInTreeAutoscaling"});

  const Controller cluster = out.owner("RayCluster", out.name());
  out.set_owner(cluster, spec);
  Pod& head = out.add(ray_draft(out, spec["headGroupSpec"].required(), "head", "headgroup"),
                      out.name() + "-head", cluster);
  if (spec["enableInTreeAutoscaling"].boolean(false)) {
    head.requests += autoscaler_requests(spec["autoscalerOptions"]);
  }
  for (const Field& group : spec["workerGroupSpecs"].items()) add_workers(out, group, cluster);
}

}  // namespace slicepack::simulate
