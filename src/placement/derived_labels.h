#pragma once

#include <string>
#include <string_view>

#include "model/node.h"

// The labels that slicepack's selectors see on a node beside its own: its slice, and those of Ray's
// default labels that GKE's labels determine.
namespace slicepack {

// Adds the derived labels under their stored keys. `slice` is empty for a node in no slice.
void derive_labels(Node& node, std::string_view slice);

// "v6e-16" for a tpu-v6e-slice of 4x4. Empty unless both are given.
std::string ray_pod_type(std::string_view accelerator, std::string_view topology);

}  // namespace slicepack
