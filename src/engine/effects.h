#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/state.h"
#include "engine/tier.h"
#include "model/capacity_objects.h"
#include "model/pod.h"
#include "model/time.h"
#include "workload/workload_owner.h"

// What the engine asks its driver to do.
namespace slicepack {

// Identifies one bind call. The driver picks the id, and never reuses it.
using CallId = uint64_t;

// Starts every reason in a filter reply, and the message of every DisruptionTarget that we write.
inline constexpr std::string_view kMessagePrefix = "slicepack: ";

// How a write ended. The driver tries once; the engine repeats what is still needed.
enum class WriteResult {
  kDone,     // The API server has it. For a binding: the pod is on that node.
  kGone,     // No pod has that UID any more.
  kRefused,  // The write did not and will not happen: forbidden, invalid, or bound elsewhere.
  kUnknown,  // A timeout, lost connection, 429 or 5xx. The write may have happened, or may yet.
};

// One patch of pods/status, with the UID as a precondition, that sets the wake annotation and, if
// `set_node`, nominatedNodeName. Report with Engine::nomination_done. At most one is in flight for
// each pod.
struct Nominate {
  PodRef pod;
  bool set_node = true;
  std::string node;  // Empty clears the nomination.
  std::string wake;
};

// Create the Binding, with the UID and those of our annotations that are not empty. Report with
// Engine::binding_done.
struct Bind {
  PodRef pod;
  std::string node;
  std::string gang;
  std::string slice;
  Path path = Path::kExtender;
  std::string unmodelled;
  std::string lenders;
  std::optional<int> deletion_cost;
};

// Set a bound pod's PodScheduled condition to True. The watch shows whether that has worked.
struct MarkScheduled {
  PodRef pod;
};

// Reply to a bind call. Each call gets exactly one, unless it was abandoned.
struct Answer {
  CallId call = 0;
  std::string error;  // Empty for success.
  std::string code;   // A short fixed word for metrics.
};

inline constexpr std::string_view kScheduledReason = "Scheduled";

// Record a Kubernetes event on a pod. Best effort.
struct Announce {
  PodRef pod;
  bool warning = false;
  std::string reason;  // Such as "GangWaiting".
  std::string message;
};

inline constexpr std::string_view kEvictedReason = "GangEvicted";

// Record an event on a pod's workload. Best effort. The writer leaves out other namespaces' names.
struct AnnounceWorkload {
  PodRef pod;
  std::optional<WorkloadOwner> owner;  // Without one, the event goes on the pod.
  bool warning = false;
  std::string reason;
  std::string message;
  Labels annotations;
  // Announcements with the same series rewrite one Kubernetes event. 0 is no series.
  uint64_t series = 0;
  int count = 1;
  // Further annotations, for programs. The writer neither shortens them nor hides names in them.
  Labels data;
};

// As a dry run, try both writes of an eviction on every pod, and each of the preemptor's bindings.
// Report with Engine::dry_run_done, with a Denial for each pod that did not pass: kUnknown if some
// pod has no definite answer. A victim that is gone passes; a preemptor's pod that is gone does
// not.
struct DryRun {
  uint64_t id = 0;
  std::vector<PodRef> pods;
  std::vector<Bind> bindings;
};
struct Denial {
  std::string uid;
  std::string error;
  bool definite = true;
  // Whether the binding was denied, not the eviction. A gang that has to move tries both on a
  // pending member.
  bool of_binding = false;
};

// How long a controller that was asked to delete pods may take to delete the next one.
inline constexpr Duration kControllerPatience = std::chrono::seconds(10);

// Suspend a Job, a JobSet or a Kubeflow job, with keys::kSuspendedBy in the same write.
struct Suspend {
  WorkloadRef workload;
  std::optional<int64_t> generation;  // A precondition, if set.
  std::string signature;
};

// Delete a Job, which its JobSet then creates again.
struct DeleteJob {
  WorkloadRef job;
  bool waits_for_pods = true;  // Foreground deletion, so the new Job comes once the pods have gone.
};

// Take our mark off a workload of this generation, and resume it unless the mark is void. Report
// with Engine::resume_done; the watch shows whether it has worked.
struct Resume {
  WorkloadRef workload;
  int64_t generation = 0;
  std::string signature;
};

// Mark every pod with DisruptionTarget and, only once all are marked or gone, delete them with
// their own grace period. If this process stops, the next leader sees the marks and finishes the
// eviction. Report with Engine::eviction_done: kDone if every pod is deleted or gone.
struct Evict {
  uint64_t id = 0;
  std::vector<PodRef> pods;
  EvictionCause cause = EvictionCause::kPreemption;
  std::string message;  // Starts with kMessagePrefix.
  size_t bound = 0;     // The first `bound` pods are bound, and are marked before any of the rest.
  // Shortened grace periods by UID, for the pods whose own is longer than maxGracePeriod.
  std::map<std::string, Duration> shortened;

  // A write that takes the place of deleting these pods, unless it is refused.
  struct ThroughOwner {
    std::variant<Suspend, DeleteJob> write;
    std::vector<PodRef> pods;
  };
  std::vector<ThroughOwner> through_owners;
  bool is_last_try = false;  // For `through_owners`: any error then counts as a refusal.
};

// Replace the stored state. Report with Engine::state_saved: kRefused if the state cannot be stored
// for now, so that evictions do not wait for it. Only with Config::stores_state, and one at a time.
struct SaveState {
  std::shared_ptr<const state::State> state;
};

// Create GKE's Slice object. Report with Engine::slice_created: kDone also if it exists.
struct CreateSlice {
  DynamicSlice slice;
};

// The next three writes report no result. Each is repeated until the watch shows that it worked.

// Delete a Slice, with its UID as a precondition.
struct DeleteSlice {
  std::string name;
  std::string uid;
};

// Give the node exactly these of our marks, and leave everyone else's.
struct MarkNode {
  std::string node;
  std::string signature;
  bool stranded = false;  // keys::kStrandedTaint
  bool kept = false;      // keys::kScaleDownDisabled, with keys::kKeptBy
};

// Clear a ResourceClaim's allocation and reservation, with its resourceVersion as a precondition.
struct ReleaseClaim {
  std::string ns;
  std::string name;
  std::string version;
};

// For logs and metrics only.
struct GangStarted {
  std::string gang;  // NAMESPACE/NAME
  Duration waited;
};
// The last of a gang's bound members has ended, or is being evicted.
struct GangEnded {
  std::string ns;
  std::string name;
  std::string team;  // Empty if there are no teams.
  std::string accelerator;
  int64_t chips = 0;  // The most that the gang had bound at once.
  Time started;
  Duration ran{};
  std::string_view outcome;  // "succeeded", "failed", "evicted" or "deleted".
};
struct PodBound {
  Path path = Path::kExtender;
};
// Once for each pod.
struct NotModelled {
  std::string_view cause;  // A short fixed word.
};
struct ScarcePlacement {
  std::string resource;
};
struct Evicted {
  EvictionCause cause = EvictionCause::kPreemption;
  int pods = 0;
};
// Why victims are evicted, ahead of their Evict. Only with Config::reports_grounds.
struct Displacement {
  struct Party {
    std::vector<std::string> uids;  // A victim's pods, or the preemptor's that are not bound.
    Tier tier;
    EvictionCause cause = EvictionCause::kPreemption;  // Of a victim.
  };

  Party preemptor;                 // Empty for a relocation.
  std::vector<std::string> nodes;  // One for each member that the preemptor lacks.
  std::vector<Party> victims;
  // UIDs of pods that go later: the preemptor's own, or a booking's victims.
  std::vector<std::string> to_leave;
  // The tiers of all that have room, highest first: `before` counts the victims, and `after` the
  // preemptor.
  std::vector<Tier> before;
  std::vector<Tier> after;
  bool is_detour = false;  // The preemptor could start now, in room that a waiter holds.
};

// A group that has not started is given its room. Only with Config::reports_grounds.
struct Granted {
  std::string uid;  // Of one of its pods.
  Tier tier;
  bool is_guest = false;
  std::vector<std::string> nodes;
  // The other workloads (NAMESPACE/NAME) whose held room the group has taken: room that they had
  // cleared, or that was kept for a restart.
  std::vector<std::pair<std::string, Tier>> taken_from;
};

// Planning for the gang has used up its namespace's quantum, and continues in later quanta.
struct ExpensivePlanning {
  std::string gang;  // NAMESPACE/NAME
  std::string team;
};
// The teams are guaranteed more of an accelerator than the fleet has.
struct Overcommitted {
  std::string accelerator;
  int64_t guaranteed = 0;
  int64_t present = 0;
};
// A team's guarantee or limit names an accelerator that no node has.
struct UnknownAccelerator {
  std::string team;
  std::string name;
  std::string nearest;  // The most similar name in the fleet; empty if the fleet has none.
};

// The fleet may not be able to meet a booking, or again can.
struct BookingAtRisk {
  std::string name;
  std::string risk;  // Empty once the risk is over.
};

// Also emitted when the settings are loaded, as a date in the past may be a typo.
struct BookingEnded {
  std::string name;
  Time end;
};

// A Slice of ours was refused, has failed, or was not ready in time.
struct SliceFailed {
  std::string name;
  std::string cause;
};

// A host has become suspect.
struct HostSuspected {
  std::string node;
  std::string grounds;
};

// A settle has reached its limit on passes, which shows a bug in the engine. Planning continues a
// little later.
struct Unsettled {};

using Effect =
    std::variant<Nominate, Bind, MarkScheduled, Answer, Announce, AnnounceWorkload, DryRun, Evict,
                 CreateSlice, DeleteSlice, MarkNode, ReleaseClaim, Resume, GangStarted, GangEnded,
                 PodBound, NotModelled, ScarcePlacement, Evicted, ExpensivePlanning, Overcommitted,
                 UnknownAccelerator, BookingAtRisk, BookingEnded, SliceFailed, HostSuspected,
                 Unsettled, SaveState, Displacement, Granted>;

}  // namespace slicepack
