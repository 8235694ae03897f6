#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/requirement.h"
#include "model/unmodelled.h"

// The parts of a pod's spec that tie it to other pods and to volumes.
namespace slicepack {

struct HostPort {
  int32_t port = 0;
  std::string protocol = "TCP";
  std::string ip;  // Empty for every address, which Kubernetes also writes 0.0.0.0.

  bool operator==(const HostPort&) const = default;
};

// A required pod affinity or anti-affinity term.
struct PodAffinityTerm {
  PodSelector selector;
  std::string topology_key;
  // With neither of these, the term covers its pod's own namespace.
  std::vector<std::string> namespaces;
  std::optional<PodSelector> namespace_selector;
  // The term has a field or operator that we do not know, so it may select fewer pods than it seems
  // to.
  bool uncertain = false;

  bool operator==(const PodAffinityTerm&) const = default;
};

// A DoNotSchedule topology spread constraint, with matchLabelKeys merged into its selector.
struct SpreadConstraint {
  PodSelector selector;
  std::string topology_key;
  int32_t max_skew = 1;
  int32_t min_domains = 1;
  bool honors_node_affinity = true;
  bool honors_taints = false;

  bool operator==(const SpreadConstraint&) const = default;
};

// A PersistentVolumeClaim that the pod mounts.
struct ClaimUse {
  std::string name;
  // For a generic ephemeral volume, the UID of the pod, which must own the claim. Otherwise empty.
  std::string owner;

  bool operator==(const ClaimUse&) const = default;
};

// A volume as a CSI driver knows it.
struct CsiVolume {
  std::string driver;
  std::string handle;
  bool is_in_tree = false;

  bool operator==(const CsiVolume&) const = default;
};

struct PodRules {
  std::vector<HostPort> host_ports;
  std::vector<PodAffinityTerm> affinity;
  std::vector<PodAffinityTerm> anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<ClaimUse> claims;
  std::vector<CsiVolume> inline_disks;     // In-tree volumes, which count toward attach limits.
  std::vector<std::string> node_features;  // Features that the pod's node must declare.

  // The rest is read only while the pod is unbound.
  std::optional<Unmodelled> unmodelled;  // As far as the spec alone shows.
  bool has_preferences = false;  // Preferred affinity of any kind, or ScheduleAnyway spread.

  bool operator==(const PodRules&) const = default;
};

}  // namespace slicepack
