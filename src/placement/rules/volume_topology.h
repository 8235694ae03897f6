#pragma once

#include <optional>
#include <vector>

#include "placement/fleet.h"
#include "placement/objection.h"

namespace slicepack::rules {

// The nodes that can reach a pod's bound volumes, by the volumes' node affinity and zone labels,
// and by the drivers that must be installed there.
class VolumeTopology {
 public:
  VolumeTopology(const Catalog& catalog, const Footprint& pod);

  [[nodiscard]] std::optional<Objection> check(const Host& host) const;
  // Whether the two allow the same nodes for the same cause, though their volumes may differ.
  [[nodiscard]] bool same_reach(const VolumeTopology& other) const;

 private:
  struct Mount {
    const Catalog::Volume* volume;
    bool heeds_zones;  // kube-scheduler reads no zone label of an ephemeral volume.
  };

  const Catalog& catalog_;
  // Only the volumes and drivers that restrict nodes.
  std::vector<Mount> mounts_;
  std::vector<const CsiDriver*> drivers_;
};

}  // namespace slicepack::rules
