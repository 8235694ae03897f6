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

// Names one bind call. The driver picks it, and never uses it twice.
using CallId = uint64_t;

// Starts every reason in a filter reply, and the message of every DisruptionTarget that we write.
inline constexpr std::string_view kMessagePrefix = "slicepack: ";

// How a write ended. The driver tries once; the engine repeats what is still needed.
enum class WriteResult {
  kDone,     // The API server has it. For a binding: the pod is on that node.
  kGone,     // No pod has that UID any more.
  kRefused,  // It has not happened and will not: forbidden, invalid, or bound elsewhere.
  kUnknown,  // A timeout, lost connection, 429 or 5xx. It may have happened, or may yet.
};

// One patch of pods/status, on condition of the UID, that sets the wake annotation and, if
// `set_node`, nominatedNodeName. Report with Engine::nomination_done. A pod has one at a time.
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
  // Those of one series are one event, which each rewrites. 0 is none.
  uint64_t series = 0;
  int count = 1;
};

// As a dry run, try both writes of an eviction on every pod, and each of the preemptor's bindings.
// Report with Engine::dry_run_done: kUnknown if some pod has no definite answer, with a Denial for
// each that did not pass. A victim that is gone passes, and a preemptor's pod that is gone does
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
  bool of_binding = false;  // A gang that has to move tries both writes on a member that waits.
};

// How long a controller may take to delete the next of the pods that it was asked to.
inline constexpr Duration kControllerPatience = std::chrono::seconds(10);

// Suspend a Job, a JobSet or a Kubeflow job, with keys::kSuspendedBy in the same write.
struct Suspend {
  WorkloadRef workload;
  std::optional<int64_t> generation;  // A condition, if it is set.
  std::string signature;
};

// Delete a Job, which its JobSet then creates again.
struct DeleteJob {
  WorkloadRef job;
  bool waits_for_pods = true;  // In the foreground, so that the new Job comes once they have gone.
};

// Take our mark off a workload of this generation, and resume it unless the mark is void. Report
// with Engine::resume_done; the watch shows whether it has worked.
struct Resume {
  WorkloadRef workload;
  int64_t generation = 0;
  std::string signature;
};

// Mark every pod with DisruptionTarget and, only once all are marked or gone, delete them with
// their own grace period. A mark that outlives us makes the next leader finish the job. Report
// with Engine::eviction_done: kDone if every pod is deleted or gone.
struct Evict {
  uint64_t id = 0;
  std::vector<PodRef> pods;
  EvictionCause cause = EvictionCause::kPreemption;
  std::string message;  // Starts with kMessagePrefix.
  size_t bound = 0;     // So many come first, and are marked before any of the rest.
  // By UID, for the pods whose own grace period is longer than maxGracePeriod.
  std::map<std::string, Duration> shortened;

  // A write that takes the place of deleting these pods, unless it is refused.
  struct ThroughOwner {
    std::variant<Suspend, DeleteJob> write;
    std::vector<PodRef> pods;
  };
  std::vector<ThroughOwner> through_owners;
  bool is_last_try = false;  // For those writes: any error then counts as a refusal.
};

// Store the state in place of the last. Report with Engine::state_saved: kRefused if it cannot be
// stored for now, so that evictions do not wait for it. Only with Config::stores_state, and one at
// a time.
struct SaveState {
  std::shared_ptr<const state::State> state;
};

// Create GKE's Slice object. Report with Engine::slice_created: kDone also if it exists.
struct CreateSlice {
  DynamicSlice slice;
};

// The watch shows whether the next three have worked. Until it does, they are repeated.

// On condition of the UID.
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

// Clear a ResourceClaim's allocation and reservation, on condition of its version.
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
  int64_t chips = 0;  // The most that it had bound at once.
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
  std::vector<std::string> nodes;  // One for each member that it lacks.
  std::vector<Party> victims;
  std::vector<std::string>
      to_leave;  // The UIDs of pods that go later: its own, or a booking's victims.
  // The tiers of all that have their room, highest first: with the victims, and with the preemptor.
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
  // The other workloads (NAMESPACE/NAME) whose cleared room, or room for a restart, it has taken.
  std::vector<std::pair<std::string, Tier>> taken_from;
};

// Planning for the gang has used up its namespace's turn, and goes on in later ones.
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
  std::string nearest;  // Of those that the fleet has; empty if it has none.
};

// The fleet may not be able to meet a booking, or again can.
struct BookingAtRisk {
  std::string name;
  std::string risk;  // Empty once there is none.
};

// Also when the settings are loaded, as its date may be a slip.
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

// A settle has reached its bound, which shows a fault in the engine. It goes on a little later.
struct Unsettled {};

using Effect =
    std::variant<Nominate, Bind, MarkScheduled, Answer, Announce, AnnounceWorkload, DryRun, Evict,
                 CreateSlice, DeleteSlice, MarkNode, ReleaseClaim, Resume, GangStarted, GangEnded,
                 PodBound, NotModelled, ScarcePlacement, Evicted, ExpensivePlanning, Overcommitted,
                 UnknownAccelerator, BookingAtRisk, BookingEnded, SliceFailed, HostSuspected,
                 Unsettled, SaveState, Displacement, Granted>;

}  // namespace slicepack
