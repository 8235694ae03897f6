#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/context.h"
#include "engine/state.h"
#include "placement/fleet.h"

namespace slicepack::engine {

// Keeps the fleet's partitions and dynamic slices in line with GKE's Slice objects, and with what
// we know of them. Publishes the hosts on which a change may affect a plan.
class SliceObjects {
 public:
  SliceObjects(Context& context, Fleet& fleet) : context_(context), fleet_(fleet) {}

  // `slice` is nullopt if the object is gone.
  void put(const std::string& name, std::optional<DynamicSlice> slice);
  void note_watched();

  // These three forward to the methods of the same name in Partitions.
  void set_deleting(const DynamicSlice& slice, bool deleting);
  void note_failure(const DynamicSlice& slice, const FormingFailure& failure, Time rests_until);
  void note_success(const DynamicSlice& slice) { fleet_.partitions().note_success(slice); }

  // Ends the partitions' rests that are over.
  void end_rests();

  [[nodiscard]] std::vector<state::FailedPartition> stored() const;
  // Replaces what this process knows of failures.
  void restore(const std::vector<state::FailedPartition>& stored);

  // The hosts of the Slice's partitions, and the hosts that are labelled with its name. Sorted.
  [[nodiscard]] std::vector<HostId> hosts_of(const DynamicSlice& slice) const;

 private:
  void set_history(const Partition& partition, FormingHistory history);
  void refresh(std::vector<HostId> hosts);

  Context& context_;
  Fleet& fleet_;
};

}  // namespace slicepack::engine
