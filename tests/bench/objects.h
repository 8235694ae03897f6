#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/catalog_objects.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/workload_object.h"

// Nodes and pods with the labels that GKE and the controllers give them.
namespace slicepack::bench {

inline constexpr int kChipsPerHost = 4;

int hosts_in(std::string_view topology);

// The hosts of one slice. `number` names the pool, and places it in a block and sub-block.
std::vector<Node> tpu_pool(int number, std::string_view topology,
                           const std::vector<std::string_view>& sub_slices = {});
Node cpu_node(int number);

// An Indexed Job, or a JobSet's replicated job.
struct Workload {
  std::string name;
  std::string_view topology;       // Of each gang.
  std::string_view pool_topology;  // If it differs, each gang takes a sub-slice.
  int gangs = 1;
  bool job_set = false;
  int32_t priority = 0;
  int attempt = 0;          // A JobSet's restarts.
  bool with_rules = false;  // Exclusive placement, a host port, and the claim of shared_storage.
  std::string team;         // Its namespace, if it has a team.
  std::optional<Duration> max_runtime;
  bool interruptible = false;
  int min_gangs = 0;  // If it is elastic.
};

// A bound claim in the workloads' namespace, and its volume.
CatalogSnapshot shared_storage();

// Gang by gang, in order of rank. Their UIDs and creation times are left for the API server.
std::vector<Pod> pods_of(const Workload& workload);
// The Job or JobSet itself.
WorkloadObject object_of(const Workload& workload);
// A Deployment's pod that needs no accelerator.
Pod cpu_pod(std::string_view name);
// A DaemonSet's pod, bound by the default scheduler.
Pod daemon_pod(std::string_view daemon, const std::string& node);

}  // namespace slicepack::bench
