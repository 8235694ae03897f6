#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "simulate/object.h"

namespace slicepack::simulate {

// The claims, volumes and namespaces of the input, as they would be once the cluster's controllers
// had seen them. A claim is bound if it names a volume that is in the input. Any other claim would
// get an unknown volume, and so restricts no pod to any node.
class Storage {
 public:
  explicit Storage(const std::vector<Object>& objects);

  // Drops the pod's claims that need not be in the input: the claims that a controller would
  // create, or every claim if the input has none. Returns whether every claim of the pod is
  // evaluated.
  bool settle_claims(Pod& pod) const;
  [[nodiscard]] bool lacks_namespaces_for(const Pod& pod) const;

  [[nodiscard]] const CatalogSnapshot& snapshot() const { return snapshot_; }

 private:
  CatalogSnapshot snapshot_;
  std::unordered_map<std::string, bool> bound_;  // For each claim, by key.
  bool has_namespaces_ = false;
};

}  // namespace slicepack::simulate
