#pragma once

#include <optional>

#include "placement/rules/affinity.h"
#include "placement/rules/anti_affinity.h"
#include "placement/rules/spread.h"
#include "placement/rules/volume_topology.h"

namespace slicepack::rules {

// All of kube-scheduler's rules for one pod, beyond resources, selectors and taints. Reuse one
// Check for many nodes. It must not outlive the view or the footprint, nor any change to the fleet
// or view.
class Check {
 public:
  Check(const View& view, const Footprint& pod);

  // What keeps the pod off every node: a volume claim.
  [[nodiscard]] const std::optional<Objection>& anywhere() const { return anywhere_; }
  std::optional<Objection> on(const Host& host);
  // Without affinity and spread, whose answers depend on the order in which pods arrive.
  std::optional<Objection> conflict_on(const Host& host);
  // An id above that of this present host. on() objects to every host in between, so a search can
  // skip the domains that affinity or spread rules out.
  [[nodiscard]] HostId next_candidate(const Host& host) const;

 private:
  friend class Peers;

  // The rules that alike members share, and that no other member can help to meet.
  std::optional<Objection> shared_conflict_on(const Host& host);

  const View& view_;
  const Footprint& pod_;
  std::optional<Objection> anywhere_;
  VolumeTopology volumes_;
  AntiAffinity anti_affinity_;
  Affinity affinity_;
  Spread spread_;
};

// The part of Check::anywhere that needs no Check.
std::optional<Objection> check_anywhere(const View& view, const Footprint& pod);

}  // namespace slicepack::rules
