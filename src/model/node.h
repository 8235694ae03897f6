#pragma once

#include <string>
#include <vector>

#include "model/labels.h"
#include "model/resources.h"

namespace slicepack {

// A NoSchedule or NoExecute taint. PreferNoSchedule forbids nothing: see Node::discouraged.
struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool operator==(const Taint&) const = default;
};

// The parts of a Node that placement depends on.
struct Node {
  std::string name;
  Labels labels;
  Resources allocatable;
  std::vector<Taint> taints;
  bool cordoned = false;
  // False when the Ready condition is present and not True.
  bool ready = true;
  bool discouraged = false;  // It has a PreferNoSchedule taint.

  bool operator==(const Node&) const = default;
};

}  // namespace slicepack
