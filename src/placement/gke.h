#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"
#include "placement/host.h"

// How GKE's node labels describe TPU slices.
namespace slicepack {

// For a host whose chips are not known. Every multi-host shape has 4-chip hosts so far.
inline constexpr int kUsualChips = 4;

struct SliceLabels {
  Slice slice;  // Without hosts or counts.
  bool healthy = true;
};

struct TpuLabels {
  int chips = 0;
  std::vector<SliceLabels> slices;  // The whole slice first, then sub-slices.
  bool sliceless = false;
};

TpuLabels read_tpu_labels(const Node& node);

// Sets the topology and host count of a dynamic slice, which depend on all its hosts.
void measure_dynamic_slice(Slice& slice);

// Why the node cannot serve in a slice; empty if it can.
std::string_view host_fault(const Node& node, int chips);

// Adds the derived labels under their stored keys. `slice` is empty for a node in none.
void derive_labels(Node& node, std::string_view slice);

// "v6e" for "tpu-v6e-slice".
std::string short_accelerator(std::string_view accelerator);

}  // namespace slicepack
