#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/context.h"
#include "placement/fleet.h"

namespace slicepack::engine {

// Keeps the fleet's partitions and dynamic slices in line with GKE's Slice objects, and with what
// we know of them. It says on which hosts that may change a plan.
class SliceObjects {
 public:
  SliceObjects(Context& context, Fleet& fleet) : context_(context), fleet_(fleet) {}

  // Nothing stands for an object that is gone.
  void put(const std::string& name, std::optional<DynamicSlice> slice);
  void note_watched();

  // As in Partitions.
  void set_deleting(const DynamicSlice& slice, bool deleting);
  void note_failure(const DynamicSlice& slice, const FormingFailure& failure);
  void end_rest(const DynamicSlice& slice);
  void note_success(const DynamicSlice& slice) { fleet_.partitions().note_success(slice); }

  // Those that its partitions have, and those that carry its name. Sorted.
  [[nodiscard]] std::vector<HostId> hosts_of(const DynamicSlice& slice) const;

 private:
  void refresh(std::vector<HostId> hosts);

  Context& context_;
  Fleet& fleet_;
};

}  // namespace slicepack::engine
