#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/catalog_objects.h"
#include "simulate/object.h"

namespace slicepack::simulate {

// The resource claims and templates of the input.
class Claims {
 public:
  explicit Claims(const std::vector<Object>& objects);

  // Falls back to the claim's template if the input lacks the claim that was made from it, as a
  // snapshot may.
  void settle(Pod& pod) const;
  // Without any ResourceSlice, devices other than TPUs are taken to be wherever the pod has room.
  void leave_out_unknown_devices(Pod& pod) const;
  // Whether all the pod's claims are in the input, and their devices are counted.
  [[nodiscard]] bool are_evaluated(const Pod& pod) const;
  // The kinds that count as fully listed. If nothing in the input shows that devices are claimed,
  // claims were simply left out. Otherwise a pod waits for a missing claim, as it would in a
  // cluster.
  [[nodiscard]] std::vector<CatalogKind> complete() const;

 private:
  std::unordered_map<std::string, ResourceClaimTemplate>
      asked_;  // By "claim KEY" or "template KEY".
  bool uses_devices_ = false;
  bool has_resource_slices_ = false;
};

}  // namespace slicepack::simulate
