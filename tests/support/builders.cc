#include "support/builders.h"

#include "model/keys.h"
#include "model/quantity.h"
#include "model/topology.h"

namespace slicepack::test {

NodeBuilder::NodeBuilder(std::string_view name) {
  node_.name = name;
  label(keys::kHostname, name).has(kCpu, "8").has(kMemory, "32Gi").has(kPods, "110");
}

NodeBuilder& NodeBuilder::label(std::string_view key, std::string_view value) {
  node_.labels.set(key, value);
  return *this;
}

NodeBuilder& NodeBuilder::has(std::string_view resource, std::string_view quantity) {
  node_.allocatable.set(resource, parse_amount(resource, quantity).value());
  return *this;
}

NodeBuilder& NodeBuilder::taint(std::string_view key) {
  node_.taints.push_back({.key = std::string(key), .value = "present", .effect = "NoSchedule"});
  return *this;
}

NodeBuilder& NodeBuilder::tpu(std::string_view pool, std::string_view topology, int chips) {
  return label(keys::kTpuAccelerator, kV6e)
      .label(keys::kTpuTopology, topology)
      .label(keys::kNodePool, pool)
      .label("cloud.google.com/gke-accelerator-count", std::to_string(chips))
      .has(kTpu, std::to_string(chips))
      .taint(kTpu);
}

std::vector<Node> tpu_pool(std::string_view pool, std::string_view topology) {
  std::vector<Node> nodes(topology_chips(topology).value() / 4);
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i] = NodeBuilder(std::string(pool) + "-" + std::to_string(i)).tpu(pool, topology);
  }
  return nodes;
}

PodBuilder::PodBuilder(std::string_view name) {
  pod_.ref = {.ns = "default", .name = std::string(name), .uid = std::string(name)};
  pod_.scheduler_name = "slicepack";
  pod_.requests.set(kPods, 1);
}

PodBuilder& PodBuilder::in(std::string_view ns) {
  pod_.ref.ns = ns;
  pod_.ref.uid = pod_.ref.ns + "/" + pod_.ref.name;
  return *this;
}

PodBuilder& PodBuilder::label(std::string_view key, std::string_view value) {
  pod_.labels.set(key, value);
  return *this;
}

PodBuilder& PodBuilder::annotate(std::string_view key, std::string_view value) {
  pod_.annotations.set(key, value);
  return *this;
}

PodBuilder& PodBuilder::wants(std::string_view resource, std::string_view quantity) {
  pod_.requests.set(resource, parse_amount(resource, quantity).value());
  return *this;
}

PodBuilder& PodBuilder::selects(std::string_view key, std::string_view value) {
  pod_.node_selector.set(key, value);
  return *this;
}

PodBuilder& PodBuilder::tolerates(std::string_view key) {
  pod_.tolerations.push_back({.key = std::string(key), .any_value = true});
  return *this;
}

PodBuilder& PodBuilder::tpu(std::string_view topology, int chips) {
  return wants(kTpu, std::to_string(chips))
      .selects(keys::kTpuAccelerator, kV6e)
      .selects(keys::kTpuTopology, topology)
      .tolerates(kTpu);
}

PodBuilder& PodBuilder::owner(std::string_view kind, std::string_view name) {
  const auto* known = std::ranges::find(kWorkloadResources, kind, &WorkloadResource::kind);
  pod_.controller = {.kind = std::string(kind),
                     .name = std::string(name),
                     .uid = "uid-" + std::string(name),
                     .api_version = known != kWorkloadResources.end() ? known->api_version() : ""};
  return *this;
}

WorkloadObject workload_object(WorkloadKind kind, const std::string& name,
                               std::vector<WorkloadObject::Part> parts) {
  return {.ref = {kind, "default", name, "uid-" + name}, .parts = std::move(parts)};
}

WorkloadObject job_object(const std::string& name, int pods) {
  WorkloadObject object = workload_object(WorkloadKind::kJob, name, {{.pods = pods}});
  object.job = {.parallelism = pods, .completions = pods};
  return object;
}

PodBuilder& PodBuilder::job(std::string_view name, int index) {
  return owner("Job", name)
      .label("batch.kubernetes.io/controller-uid", "uid-" + std::string(name))
      .label("batch.kubernetes.io/job-name", name)
      .label("batch.kubernetes.io/job-completion-index", std::to_string(index));
}

PodBuilder& PodBuilder::gang(std::string_view name, int size) {
  return annotate("slicepack.io/gang", name)
      .annotate("slicepack.io/gang-size", std::to_string(size));
}

PodBuilder& PodBuilder::priority(int value) {
  pod_.priority = value;
  return *this;
}

PodBuilder& PodBuilder::on(std::string_view node) {
  pod_.node = node;
  return *this;
}

}  // namespace slicepack::test
