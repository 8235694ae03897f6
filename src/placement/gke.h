#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/capacity_objects.h"
#include "model/node.h"
#include "placement/host.h"

// How GKE's node labels describe TPU slices.
namespace slicepack {

// For a host whose chips are not known. Every multi-host shape has 4-chip hosts so far.
inline constexpr int kUsualChips = 4;

struct SliceLabels {
  Slice slice;  // Without hosts or counts.
  Health health = Health::kHealthy;
};

struct TpuLabels {
  int chips = 0;
  std::vector<SliceLabels> slices;  // The whole slice first, then sub-slices.
  bool sliceless = false;
};

TpuLabels read_tpu_labels(const Node& node);

// Whether the node is in a slice only once someone has asked for one.
bool is_sliced_dynamically(const Node& node);

struct PartitionLabels {
  std::string_view shape;
  std::string_view id;
  int hosts = 0;
  bool healthy = true;
};

// The partitions that a dynamically sliced node is in, smallest first.
std::vector<PartitionLabels> read_partitions(const Node& node, int chips);

// The worst state label among the node's partitions that lie within a dynamic slice of that
// topology.
Health health_of_partitions(const Node& node, int chips, std::string_view topology);

// The key of the node label that holds the id of the node's partition of that shape.
std::string partition_key(std::string_view shape);

// What a dynamic slice is formed of.
struct Recipe {
  std::string_view shape;  // Of its partitions.
  int count = 0;
};

inline constexpr std::string_view kCube = "4x4x4";

// Nothing if GKE has no such dynamic slice. The result may point into `topology`.
std::optional<Recipe> recipe_for(std::string_view topology);

// Sets the topology and host count of a dynamic slice. If its Slice object is null, both are
// inferred from its hosts' labels.
void measure_dynamic_slice(Slice& slice, const DynamicSlice* object);

// Why the node cannot serve in a slice; empty if it can.
std::string_view host_fault(const Node& node, int chips);

// When the node is due for maintenance or to be taken away, whichever is first.
std::optional<Time> down_time(const Node& node);

// "v6e" for "tpu-v6e-slice".
std::string short_accelerator(std::string_view accelerator);

}  // namespace slicepack
