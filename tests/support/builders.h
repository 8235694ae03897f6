#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"
#include "model/pod.h"
#include "model/workload_object.h"

// Fluent builders for test clusters.
namespace slicepack::test {

inline constexpr std::string_view kV6e = "tpu-v6e-slice";

class NodeBuilder {
 public:
  // 8 CPUs, 32 GiB and 110 pod slots.
  explicit NodeBuilder(std::string_view name);

  NodeBuilder& label(std::string_view key, std::string_view value);
  NodeBuilder& has(std::string_view resource, std::string_view quantity);
  NodeBuilder& taint(std::string_view key);
  // GKE's labels and taint for a TPU host.
  NodeBuilder& tpu(std::string_view pool, std::string_view topology, int chips = 4);

  operator Node() const { return node_; }

 private:
  Node node_;
};

// The 4-chip hosts POOL-0, POOL-1, ... of one multi-host slice.
std::vector<Node> tpu_pool(std::string_view pool, std::string_view topology);

class PodBuilder {
 public:
  // In the namespace "default", for slicepack, with its name as its UID.
  explicit PodBuilder(std::string_view name);

  PodBuilder& in(std::string_view ns);
  PodBuilder& label(std::string_view key, std::string_view value);
  PodBuilder& annotate(std::string_view key, std::string_view value);
  PodBuilder& wants(std::string_view resource, std::string_view quantity);
  PodBuilder& selects(std::string_view key, std::string_view value);
  PodBuilder& tolerates(std::string_view key);
  // The request, selector and toleration of a GKE TPU pod.
  PodBuilder& tpu(std::string_view topology, int chips = 4);
  PodBuilder& owner(std::string_view kind, std::string_view name);
  // A pod of an Indexed Job.
  PodBuilder& job(std::string_view name, int index);
  PodBuilder& gang(std::string_view name, int size);
  PodBuilder& priority(int value);
  PodBuilder& on(std::string_view node);

  operator Pod() const { return pod_; }

 private:
  Pod pod_;
};

// What PodBuilder::owner names, and what PodBuilder::job does.
WorkloadObject workload_object(WorkloadKind kind, const std::string& name,
                               std::vector<WorkloadObject::Part> parts);
WorkloadObject job_object(const std::string& name, int pods);

}  // namespace slicepack::test
