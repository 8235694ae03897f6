#include "bench/objects.h"

#include <fmt/format.h>

#include "model/keys.h"
#include "model/quantity.h"
#include "model/topology.h"
#include "workload/kinds/labels.h"

namespace slicepack::bench {
namespace {

constexpr std::string_view kAccelerator = "tpu-v6e-slice";

Resources resources(std::string_view cpu, std::string_view memory, int pods, int chips = 0) {
  return {{kCpu, parse_amount(kCpu, cpu).value()},
          {kMemory, parse_amount(kMemory, memory).value()},
          {kPods, pods},
          {kTpu, chips}};
}

Node gke_node(const std::string& pool, int index, std::string_view machine) {
  Node node{.name = fmt::format("gke-training-{}-5f3a9c1e-{:04}", pool, index)};
  node.labels = {{"beta.kubernetes.io/arch", "amd64"},
                 {"beta.kubernetes.io/instance-type", machine},
                 {"beta.kubernetes.io/os", "linux"},
                 {"cloud.google.com/gke-boot-disk", "hyperdisk-balanced"},
                 {"cloud.google.com/gke-container-runtime", "containerd"},
                 {"cloud.google.com/gke-logging-variant", "DEFAULT"},
                 {"cloud.google.com/gke-max-pods-per-node", "110"},
                 {"cloud.google.com/gke-os-distribution", "cos"},
                 {"cloud.google.com/gke-provisioning", "standard"},
                 {"cloud.google.com/gke-stack-type", "IPV4"},
                 {"cloud.google.com/machine-family", machine.substr(0, machine.find('-'))},
                 {"failure-domain.beta.kubernetes.io/region", "us-east5"},
                 {"failure-domain.beta.kubernetes.io/zone", "us-east5-b"},
                 {"kubernetes.io/arch", "amd64"},
                 {"kubernetes.io/os", "linux"},
                 {"node.kubernetes.io/instance-type", machine},
                 {"topology.gke.io/zone", "us-east5-b"},
                 {"topology.kubernetes.io/region", "us-east5"},
                 {"topology.kubernetes.io/zone", "us-east5-b"},
                 {keys::kHostname, node.name},
                 {keys::kNodePool, pool}};
  return node;
}

Pod owned_pod(std::string name, std::string_view kind, std::string_view owner) {
  return {.ref = {.ns = "training", .name = std::move(name)},
          .controller = Controller{std::string(kind), std::string(owner), std::string(owner)},
          .scheduler_name = "slicepack",
          .tolerations = {{"node.kubernetes.io/not-ready", "", "NoExecute", true},
                          {"node.kubernetes.io/unreachable", "", "NoExecute", true}}};
}

void add_rules(Pod& pod, const std::string& job) {
  const std::string key = "jobset.sigs.k8s.io/job-key";
  const std::string pool(keys::kNodePool);
  pod.labels.set(key, job);
  pod.rules.edit() = {.host_ports = {{8471}},
                      .affinity = {{{{key, Operator::kIn, {job}}}, pool, {}, PodSelector()}},
                      .anti_affinity = {{{{key, Operator::kExists}, {key, Operator::kNotIn, {job}}},
                                         pool,
                                         {},
                                         PodSelector()}},
                      .claims = {{"data"}}};
}

Pod job_pod(const Workload& workload, int gang) {
  const std::string job =
      workload.job_set ? fmt::format("{}-slice-{}", workload.name, gang) : workload.name;
  Pod pod = owned_pod(job, "Job", job);
  pod.controller->api_version = "batch/v1";
  if (workload.job_set) pod.controller->uid = fmt::format("{}-attempt-{}", job, workload.attempt);
  pod.labels = {{keys::job::kUid, pod.controller->uid},
                {keys::job::kName, job},
                {"controller-uid", pod.controller->uid},
                {"job-name", job}};
  if (workload.job_set) {
    pod.labels.set(keys::jobset::kName, workload.name);
    pod.labels.set(keys::jobset::kUid, workload.name);
    pod.labels.set(keys::jobset::kReplicatedJob, "slice");
    pod.labels.set(keys::jobset::kReplicas, std::to_string(workload.gangs));
    pod.labels.set(keys::jobset::kJobIndex, std::to_string(gang));
    pod.labels.set(keys::jobset::kRestart, std::to_string(workload.attempt));
  }
  pod.priority = workload.priority;
  if (!workload.team.empty()) pod.ref.ns = workload.team;
  if (workload.max_runtime)
    pod.annotations.set("slicepack.io/max-runtime",
                        fmt::format("{}ms", workload.max_runtime->count()));
  if (workload.interruptible) pod.annotations.set("slicepack.io/interruptible", "true");
  if (workload.with_rules) add_rules(pod, job);
  pod.requests = resources("100", "400Gi", 1, kChipsPerHost);
  pod.node_selector = {{keys::kTpuAccelerator, kAccelerator},
                       {keys::kTpuTopology, workload.pool_topology}};
  if (workload.topology != workload.pool_topology) {
    pod.annotations.set(keys::kSliceTopology, workload.topology);
  }
  pod.tolerations.push_back({std::string(kTpu), "", "NoSchedule", true});
  return pod;
}

}  // namespace

int hosts_in(std::string_view topology) { return topology_chips(topology).value() / kChipsPerHost; }

std::vector<Node> tpu_pool(int number, std::string_view topology,
                           const std::vector<std::string_view>& sub_slices) {
  const std::string pool = fmt::format("tpu-{:05}", number);
  std::vector<Node> nodes;
  for (int i = 0; i < hosts_in(topology); ++i) {
    Node& node = nodes.emplace_back(gke_node(pool, i, "ct6e-standard-4t"));
    node.labels.set(keys::kTpuAccelerator, kAccelerator);
    node.labels.set(keys::kTpuTopology, topology);
    node.labels.set("cloud.google.com/gke-accelerator-count", std::to_string(kChipsPerHost));
    node.labels.set(keys::kBlock, fmt::format("block-{}", number / 64));
    node.labels.set(keys::kSubBlock, fmt::format("subblock-{}", number / 4));
    for (const std::string_view shape : sub_slices) {
      node.labels.set(fmt::format("cloud.google.com/gke-tpu-slice-{}-id", shape),
                      fmt::format("{}-{}-{:02}", pool, shape, i / hosts_in(shape)));
    }
    node.allocatable = resources("179", "700Gi", 110, kChipsPerHost);
    node.taints = {{std::string(kTpu), "present", "NoSchedule"}};
  }
  return nodes;
}

Node cpu_node(int number) {
  Node node = gke_node(fmt::format("cpu-{:03}", number / 100), number % 100, "n2-standard-32");
  node.allocatable = resources("31850m", "118Gi", 110);
  return node;
}

std::vector<Pod> pods_of(const Workload& workload) {
  const int size = hosts_in(workload.topology);
  std::vector<Pod> pods;
  for (int gang = 0; gang < workload.gangs; ++gang) {
    Pod model = job_pod(workload, gang);
    if (workload.min_gangs > 0)
      model.annotations.set("slicepack.io/gang-set-min", std::to_string(workload.min_gangs));
    for (int rank = 0; rank < size; ++rank) {
      Pod& pod = pods.emplace_back(model);
      pod.ref.name += fmt::format("-{}", rank);
      pod.labels.set(keys::job::kIndex, std::to_string(rank));
    }
  }
  return pods;
}

WorkloadObject object_of(const Workload& workload) {
  const int size = hosts_in(workload.topology);
  const std::string ns = job_pod(workload, 0).ref.ns;
  if (workload.job_set) {
    return {.ref = {WorkloadKind::kJobSet, ns, workload.name, workload.name},
            .parts = {{"slice", workload.gangs, size}}};
  }
  const int pods = workload.gangs * size;
  return {.ref = {WorkloadKind::kJob, ns, workload.name, workload.name},
          .parts = {{.pods = pods}},
          .job = {{.parallelism = pods, .completions = pods}}};
}

CatalogSnapshot shared_storage() {
  CatalogSnapshot catalog{
      .objects = {
          PersistentVolumeClaim{
              .key = cpu_pod("").ref.ns + "/data", .volume = "data", .bound = true},
          PersistentVolume{.key = "data",
                           .node_affinity = {{{.expressions = {{std::string(keys::kNodePool),
                                                                Operator::kExists}}}}},
                           .csi = CsiVolume{"pd.csi.storage.gke.io", "data"}}}};
  for (const CatalogResource& resource : kCatalogResources) catalog.complete.push_back(resource.id);
  return catalog;
}

Pod cpu_pod(std::string_view name) {
  Pod pod = owned_pod(std::string(name), "ReplicaSet", "loader-6d4cf56db6");
  pod.labels = {{"app.kubernetes.io/name", "loader"}, {keys::apps::kTemplateHash, "6d4cf56db6"}};
  pod.requests = resources("500m", "1Gi", 1);
  return pod;
}

Pod daemon_pod(std::string_view daemon, const std::string& node) {
  Pod pod = owned_pod(fmt::format("{}-{}", daemon, node), "DaemonSet", daemon);
  pod.ref.ns = "kube-system";
  pod.scheduler_name = "default-scheduler";
  pod.labels = {{"k8s-app", daemon}, {"controller-revision-hash", "7c9f8b6d54"}};
  pod.requests = resources("100m", "200Mi", 1);
  pod.permanent = true;
  pod.node = node;
  return pod;
}

}  // namespace slicepack::bench
