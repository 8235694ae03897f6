#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "placement/need.h"

namespace slicepack::workload {
class Layout;
}

namespace slicepack::engine {

// What is known of a pod under the rules that the planner does not check itself.
struct Vetting {
  // kube-scheduler has tried the pod on nodes, so it is not rejected outright.
  bool passed = false;
  bool rejected = false;              // Rejected whatever the node, as for a missing volume claim.
  std::vector<HostId> refused_hosts;  // Sorted.
  // Hosts on which kube-scheduler would accept the pod, each once the listed pods are gone. Kept
  // only for a member with a rule that we do not model.
  std::map<HostId, std::vector<PodId>> proven_hosts;
};

// The part of a record that exists only until the watch shows the pod bound.
struct Pending {
  Time known_since;
  bool confirmed = false;    // By the watch, not only by a call.
  std::string assumed_node;  // Set from the moment that its binding begins.
  Vetting vetting;
};

enum class Source { kWatch, kCall };

// How a bound pod came to its node.
enum class Arrival : uint8_t {
  kUnknown,       // It was there when the cluster was listed.
  kScheduled,     // We saw the pod pending.
  kWithNodeName,  // The pod was created with a nodeName, and no scheduler had a say.
};

// What the engine knows of one pod. Only Cache writes these records.
struct PodRecord {
  PodId id{};
  Pod pod;  // Without the parts that nothing will read again.
  bool ours = false;
  bool evicting = false;  // We have begun to evict the pod.
  bool stuck = false;     // The pod should have ended long ago, so no plan expects it to end.
  bool ordinary = false;  // Another scheduler's pod that is in no gang of any kind.
  bool has_chips = false;
  bool has_queued = false;  // A single pod that found no room, and so became a gang of one.
  Arrival arrival = Arrival::kUnknown;
  Time started;  // Meaningful only if the pod is bound.
  NeedPtr need;
  NeedPtr base_need;       // Without the bundle selector.
  FootprintPtr footprint;  // Its labels and rules. Null for another scheduler's finished pod.
  std::shared_ptr<const Membership> membership;
  std::shared_ptr<const workload::Layout> layout;  // The one that it was classified with, if any.
  std::unique_ptr<Mistake> mistake;
  std::unique_ptr<Terms> stated_terms;  // Null if the pod states no terms.
  std::unique_ptr<Pending> pending;
  // As written with the binding.
  std::string slice;
  std::optional<Path> path;
  std::string unmodelled;
  std::string lenders;

  [[nodiscard]] bool live() const { return pod.phase == PodPhase::kActive && !pod.terminating; }
  // A pod whose binding has begun counts as bound.
  [[nodiscard]] bool bound() const { return !node().empty(); }
  [[nodiscard]] const std::string& node() const {
    return pending ? pending->assumed_node : pod.node;
  }
  [[nodiscard]] const Terms& terms() const {
    static constexpr Terms kNone;
    return stated_terms ? *stated_terms : kNone;
  }
  // The pod must be pending.
  [[nodiscard]] const Vetting& vetting() const { return pending->vetting; }
};

using Pods = std::vector<const PodRecord*>;

inline std::vector<std::string> uids_of(const Pods& pods) {
  std::vector<std::string> uids;
  for (const PodRecord* record : pods) uids.push_back(record->pod.ref.uid);
  return uids;
}

}  // namespace slicepack::engine
