#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/shared_fleet.h"
#include "model/topology.h"
#include "placement/gke.h"

namespace slicepack::test {

// Cubes a0, a1, ... in block a, and b0, b1, ... in block b. GKE acts only when it is told to.
class DynamicFleet : public SharedFleet {
 public:
  explicit DynamicFleet(const std::vector<int>& blocks, Config config = {.direct_binding = true})
      : SharedFleet(forming(std::move(config)), 0) {
    watch(CatalogKind::kSlice);
    for (char block = 'a'; const int cubes : blocks) {
      for (int cube = 0; cube < cubes; ++cube) add(cube_of(fmt::format("{}{}", block, cube)));
      ++block;
    }
  }

  static std::vector<Node> cube_of(const std::string& name) {
    std::vector<Node> hosts = tpu_pool(name, "4x4x4");
    for (int index = 0; Node& host : hosts) {
      host.labels.erase(keys::kTpuTopology);
      host.labels.set(keys::kTpuAccelerator, "tpu7x");
      host.labels.set(keys::kTopologyMode, "PROVISION_ONLY");
      host.labels.set(keys::kBlock, name.substr(0, 1));
      for (const char* shape : {"2x2x1", "2x2x2", "2x2x4", "2x4x4", "4x4x4"}) {
        const int size = *topology_chips(shape) / 4;
        host.labels.set(partition_key(shape),
                        size == 16 ? name : fmt::format("{}.{}.{:02}", name, size, index / size));
        host.labels.set(fmt::format("cloud.google.com/gke-tpu-partition-{}-state", shape),
                        "HEALTHY");
      }
      ++index;
    }
    return hosts;
  }

  static Pod member(const std::string& name, int index, const Job& job) {
    Pod pod = pod_of(name, index, job);
    pod.node_selector.set(keys::kTpuAccelerator, "tpu7x");
    pod.annotations.set(keys::kSliceTopology, job.topology);
    return pod;
  }

  void ask(const std::string& name, const std::string& topology, Job job = {}) {
    advance(std::chrono::seconds(1));
    job.topology = topology;
    for (int i = 0; i < job.slices * *topology_chips(topology) / 4; ++i) add(member(name, i, job));
  }

  void run(const std::string& name, const std::string& topology, Job job = {}) {
    ask(name, topology, std::move(job));
    let_gke_act();
  }

  [[nodiscard]] std::vector<DynamicSlice> slice_objects() const {
    std::vector<DynamicSlice> all;
    all.reserve(objects.size());
    for (const auto& [key, object] : objects) all.push_back(std::get<DynamicSlice>(object));
    return all;
  }

  // For each Slice that is not being deleted, its partitions: "a0 a1".
  [[nodiscard]] std::multiset<std::string> formed() const {
    std::multiset<std::string> all;
    for (const DynamicSlice& slice : slice_objects()) {
      if (!slice.terminating) all.insert(fmt::format("{}", fmt::join(slice.partitions, " ")));
    }
    return all;
  }

  void make_ready(DynamicSlice slice) {
    slice.ready = true;
    put(slice);
  }

  void label(const DynamicSlice& slice, bool present = true) {
    const std::string key = partition_key(recipe_for(slice.topology)->shape);
    for (auto [name, node] : std::map(nodes)) {
      if (!std::ranges::contains(slice.partitions, node.labels.get(key))) continue;
      EXPECT_THAT(node.labels.get(keys::kDynamicSlice), testing::AnyOf("", slice.key));
      node.labels.erase(keys::kDynamicSlice);
      node.labels.erase(keys::kTpuTopology);
      if (present) node.labels.set(keys::kDynamicSlice, slice.key);
      if (present) node.labels.set(keys::kTpuTopology, slice.topology);
      add(node);
    }
  }

  // Returns whether any Slice was waiting for GKE.
  bool step() {
    for (const DynamicSlice& slice : slice_objects()) {
      if (slice.terminating) {
        label(slice, /*present=*/false);
        erase(CatalogKind::kSlice, slice.key);
      } else if (!slice.ready && slice.failure.empty()) {
        make_ready(slice);
        label(slice);
      } else {
        continue;
      }
      return true;
    }
    return false;
  }

  void let_gke_act() {
    do advance(std::chrono::seconds(2));
    while (step());
  }

 private:
  static Config forming(Config config) {
    config.form_slices = true;
    return config;
  }
};

}  // namespace slicepack::test
