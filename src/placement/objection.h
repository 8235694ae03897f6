#pragma once

#include <optional>
#include <string>

namespace slicepack {

// One of kube-scheduler's rules that keeps a pod off a node.
struct Objection {
  // The comments say what `subject` holds for each rule. resolvable() depends on this order.
  enum class Rule {
    kClaimMissing,  // The volume claim, as for the next five.
    kClaimUnbound,
    kClaimLost,
    kClaimTerminating,
    kClaimOfAnother,
    kClaimInUse,
    kVolumeMissing,  // The volume, as for the next two.
    kVolumeAffinity,
    kVolumeZone,
    kNodeFeature,    // The feature.
    kDriverMissing,  // The driver, as for the next.
    kAttachLimit,
    kHostPort,       // "8471/TCP"
    kNoTopologyKey,  // The topology key, as for the rest.
    kAffinity,
    kAntiAffinity,
    kOthersAntiAffinity,
    kSpread,
  };

  Rule rule = Rule::kHostPort;
  std::string subject;
  // "NAMESPACE/NAME" of the pod in the way. Empty if there is none, or it is only planned.
  std::string pod;

  // Whether evicting pods from the node itself could lift the objection.
  [[nodiscard]] bool resolvable() const {
    return rule == Rule::kClaimInUse || rule == Rule::kAttachLimit || rule == Rule::kHostPort ||
           rule >= Rule::kAntiAffinity;
  }
  bool operator==(const Objection&) const = default;
};

}  // namespace slicepack
