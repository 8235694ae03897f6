#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/labels.h"
#include "model/resources.h"
#include "model/time.h"

namespace slicepack {

// A NoSchedule or NoExecute taint. PreferNoSchedule forbids nothing: see Node::discouraged.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool operator==(const Taint&) const = default;
};

// How a node gives out its TPUs, or how a pod asks for them.
enum class TpuSource : uint8_t { kEither, kDevicePlugin, kResourceClaim };

// The parts of a Node that placement depends on.
struct Node {
  std::string name;
  Labels labels;
  Resources allocatable;
  std::vector<Taint> taints;
  bool cordoned = false;
  // False when the Ready condition is present and not True.
  bool ready = true;
  bool discouraged = false;  // The node has a PreferNoSchedule taint.
  // The annotations keys::kScaleDownDisabled and keys::kKeptBy.
  std::optional<std::string> scale_down_disabled;
  std::string kept_by;
  std::optional<Time> removed_at;  // The annotation keys::kTerminationTime.
  // A Digest that tells this machine from another that has, or had, the same name. 0 if unknown.
  uint64_t machine = 0;
  std::vector<std::string> declared_features;
  std::string unknown_field;  // The first field of the node's spec that we do not know, if any.

  // The engine fills in the rest.
  Resources devices;  // The part of `allocatable` that drivers offer in ResourceSlices.
  TpuSource tpu_source = TpuSource::kDevicePlugin;
  // The node has our own keys::kStrandedTaint. That taint is left out of `taints`, as a plan need
  // only wait for us to remove it.
  bool stranded = false;

  bool operator==(const Node&) const = default;
};

}  // namespace slicepack
