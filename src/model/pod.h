#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/copy_on_write.h"
#include "model/labels.h"
#include "model/node.h"
#include "model/pod_rules.h"
#include "model/requirement.h"
#include "model/resources.h"
#include "model/time.h"

namespace slicepack {

struct PodRef {
  std::string ns;
  std::string name;
  std::string uid;

  bool operator==(const PodRef&) const = default;
};

// The owner reference that has `controller: true`.
struct Controller {
  std::string kind;
  std::string name;
  std::string uid;
  std::string api_version;

  bool operator==(const Controller&) const = default;
};

struct Toleration {
  enum class Comparison : uint8_t { kNone, kGt, kLt };

  std::string key;  // Empty, with `any_value`, tolerates every key.
  std::string value;
  std::string effect;                         // Empty tolerates every effect.
  bool any_value = false;                     // The Exists operator.
  Comparison comparison = Comparison::kNone;  // Of the taint's value with `value`.

  [[nodiscard]] bool tolerates(const Taint& taint) const;
  auto operator<=>(const Toleration&) const = default;
};

// An entry of spec.resourceClaims.
struct PodResourceClaim {
  std::string claim;  // Empty until one has been generated.
  std::string from_template;

  bool operator==(const PodResourceClaim&) const = default;
};

enum class PodPhase { kActive, kSucceeded, kFailed };

// Why slicepack evicts a pod. It is recorded in the pod's DisruptionTarget condition.
enum class EvictionCause {
  kPreemption,
  kRelocation,
  kReclaim,
  kBackfill,
  kMove,
  kIncomplete,
  kDeadlock,
  kBooking,
  kMaxRuntime
};

inline constexpr std::array kEvictionCauses{
    EvictionCause::kPreemption, EvictionCause::kRelocation, EvictionCause::kReclaim,
    EvictionCause::kBackfill,   EvictionCause::kMove,       EvictionCause::kIncomplete,
    EvictionCause::kDeadlock,   EvictionCause::kBooking,    EvictionCause::kMaxRuntime};

constexpr std::string_view name_of(EvictionCause cause) {
  constexpr std::array<std::string_view, kEvictionCauses.size()> kNames{
      "preemption", "relocation", "reclaim", "backfill",   "move",
      "incomplete", "deadlock",   "booking", "max_runtime"};
  return kNames[std::to_underlying(cause)];
}

// How slicepack binds a pod: in kube-scheduler's bind call, or without one.
enum class Path : uint8_t { kExtender, kDirect };

constexpr std::string_view name_of(Path path) {
  return path == Path::kDirect ? "direct" : "extender";
}

// The parts of a Pod that scheduling depends on.
struct Pod {
  PodRef ref;
  Time created;
  Labels labels;
  Labels annotations;  // Only those for which is_relevant_annotation holds.
  Labels environment;  // Literal values, of the variables for which is_relevant_variable holds.
  std::optional<Controller> controller;
  std::string scheduler_name;

  // What kube-scheduler charges: containers, init containers, sidecars, pod-level requests,
  // overhead, and one pod slot.
  Resources requests;
  Labels node_selector;
  std::optional<std::vector<NodeSelectorTerm>> node_affinity;
  std::vector<Toleration> tolerations;
  CopyOnWrite<PodRules> rules;
  int32_t priority = 0;
  bool may_preempt = true;  // False for preemptionPolicy: Never.
  std::vector<PodResourceClaim> resource_claims;
  // The engine sets these two fields when it translates resource claims into `requests`.
  bool claims_are_read = false;
  TpuSource tpu_source = TpuSource::kDevicePlugin;
  bool gated = false;
  bool permanent = false;  // A DaemonSet's pod or a static pod.
  std::optional<Duration> active_deadline;
  Duration grace_period = std::chrono::seconds(30);  // terminationGracePeriodSeconds

  std::string node;  // Empty until bound.
  std::string nominated_node;
  PodPhase phase = PodPhase::kActive;
  bool terminating = false;
  std::optional<Time> grace_ends;  // Its deletionTimestamp.
  std::optional<Time> started;     // When the pod started on its node, or else when it was bound.
  bool said_unscheduled = false;   // Its PodScheduled condition is False, for any reason.
  // The message of a PodScheduled condition that is False with reason Unschedulable.
  std::string unschedulable_message;
  // Set when the pod has a true DisruptionTarget condition that slicepack wrote.
  std::optional<EvictionCause> marked_for_eviction;
  std::string eviction_message;  // The message of that condition.

  // Set when part of the object could not be read. An unbound pod then waits with this reason.
  std::string decode_fault;

  // Adds tolerations as the API server's ExtendedResourceToleration plugin does. GKE enables it.
  void tolerate_extended_resources();
  bool operator==(const Pod&) const = default;
};

// A PodDisruptionBudget.
struct DisruptionBudget {
  std::string ns;
  std::string name;
  std::optional<PodSelector> selector;  // Absent selects no pod.
  int32_t disruptions_allowed = 0;
};

}  // namespace slicepack
