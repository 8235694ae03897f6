#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "placement/objection.h"
#include "workload/intent.h"

// Why a pod or gang waits. reason.cc alone turns these into text.
namespace slicepack {
namespace why {

using Names = std::vector<std::string>;
// The most examples that a reason names.
inline constexpr size_t kExamples = 3;

// The cluster lacks room.

struct NoSuchShape {
  std::string shape;  // "v6e 4x4"
  Names nearest;
};
struct WrongChips {
  int64_t pod_chips = 0;
  int host_chips = 0;
};
struct WrongHostCount {
  int members = 0;
  int hosts = 0;
};
struct NoMatchingNode {
  std::string selector;
};
struct Damage {
  std::string slice;
  int usable = 0;
  int expected = 0;
  std::string fault;  // "pool-3-1 is cordoned", if a host that exists is to blame.
};
struct SliceShortage {
  bool feasible = true;
  int wanted = 0;
  std::string shape;
  int free = 0;
  int in_use = 0;
  Names some_in_use;  // At most kExamples.
  std::vector<Damage> broken;
  int unfit = 0;  // Whole and unowned, but the members do not fit.
  std::string unfit_because;
  std::string rules;  // The rules among the gangs, if there would be enough slices without them.

  // Set if the slices would be formed. The counts above are then of partitions.
  struct Forming {
    std::string shape;  // Of the partitions.
    int each = 0;       // How many a slice takes.
    int roomiest = 0;   // The most that are free in one block.
    int resting = 0;
    std::string failure;
  };
  std::optional<Forming> forming;
};
// The nodes are sliced dynamically, and we will not form this slice.
struct NotFormed {
  enum Cause { kOff, kNotWatched, kNoSuchShape, kNotAsked };

  Cause cause = kOff;
  std::string shape;
  size_t formed = 0;  // Slices of that shape that exist.
};

struct NodeShortage {
  bool feasible = true;
  int members = 0;
  std::string request;
  std::string strategies;
  int matching = 0;  // Nodes that the selector matches; the counts below are among these.
  int barred = 0;
  std::string barred_because;
  int in_slices = 0;  // Multi-host slices, which this pod may not enter.
  int full = 0;
  int kept = 0;      // Have room, but reservePerUnit keeps it.
  int64_t room = 0;  // For how many members the other nodes have room.
};
// Why a single pod cannot use one node.
enum class Unfit {
  kUnknown,
  kSelector,
  kBarred,
  kTpuSource,
  kChips,
  kInSlice,
  kReserved,
  kFull,
  kKept,
  kRule
};
struct SearchLimit {};
// Found by counting alone, as a plan would cost memory and time for each pod that does not exist.
struct TooLarge {
  int64_t to_come = 0;  // Pods that do not exist yet.
  int64_t room = 0;     // For how many of them the nodes have resources in all.
  // The limit on `to_come`: one workload's or, if that is not exceeded, the namespace's.
  int64_t limit = 0;
};
struct TeamLimit {
  std::string team;
  std::string accelerator;
  int64_t limit = 0;
  int64_t used = 0;
  int64_t wanted = 0;
};
struct HomeDamaged {
  Damage damage;
  int unplaced = 0;
  std::string because;     // Set if a rule is in the way.
  bool relocates = false;  // The gang will move, once relocateAfter has passed and there is room.
};
// A member of a gang that has no slice is on a node that is not ready, or is gone.
struct HostLost {
  std::string pod;
  std::string node;
  bool relocates = false;
};

// The workload is not ready.

struct MembersMissing {
  int present = 0;
  int size = 0;  // 0 if no member states it.
  std::string advice;
};
struct GangsMissing {
  int present = 0;
  int size = 0;
  bool will_not_come = false;  // By its workload's own spec.
  std::string role;            // A missing replicated job, if the set is a whole JobSet.
  int role_size = 0;           // The size of that replicated job's gangs.
};
struct Disagreement {
  std::string what;
  std::string first;
  std::string second;
};
struct Surplus {
  int size = 0;
  std::string advice;
};
struct SurplusGang {
  int size = 0;
};
struct Gated {};
struct AwaitsClaim {
  std::string claim;  // "resourceclaim NAME"
};
struct AwaitsOwner {};
struct SpareWorker {};
struct SpareGang {
  std::string set;
  int min = 0;
};
struct Predecessors {};

// kube-scheduler or slicepack is in the way.

struct Refused {
  std::string pod;
  std::string node;  // Empty if kube-scheduler refuses the pod on any node.
  std::string message;
};
struct BindingRefused {
  std::string pod;
  std::string message;
};
struct TimedOut {
  int arrived = 0;
  int expected = 0;
  std::string pod;  // A member whose bind call did not arrive.
  std::string message;
};
struct BarrierFull {
  int members = 0;
  int capacity = 0;
};
struct Inactive {
  std::string_view cause;
};

// Under way.

struct Draining {
  int hosts = 0;
};
struct Forming {
  Names slices;
};
struct BeingEvicted {};
struct AwaitsQuantum {};
struct Planned {
  std::string node;  // Empty when the reason is about the whole gang.
};

// Said beside a reason: where the waiter stands in its team.
struct TeamShare {
  std::string team;
  std::string accelerator;
  int64_t guaranteed = 0;
  int64_t used = 0;
  int64_t wanted = 0;
  bool fits = false;
  bool is_explained = false;  // The reason says what else is in the way.
};

// Said beside a reason: why a waiter that lacks pods takes only room that is free.
struct Unbacked {};

// Said beside a reason: a pod in the way, which the reason's counts would not explain.
struct PodInTheWay {
  enum Kind {
    kStuck,  // Terminating, long past its grace period.
    // Like kStuck, but no kubelet can end the pod, and it keeps its replacement from being created.
    kOnLostNode,
    kUndeletable,
    kOthers,  // Another scheduler's.
    kOthersOfLowerPriority,
    kIncomplete,  // No pod, but a started gang or set that keeps room for pods that do not exist.
    kUnbindable,  // Like kIncomplete, for pods whose bindings are refused.
    kGuaranteedTeammate,  // A gang or set of lower priority, which only its guarantee protects.
    kYoungBorrowers,      // No pod, but borrowers that have yet to run for minRunTime.
    kNeverPreempts,       // No pod: a waiter within its guarantee has preemptionPolicy: Never.
    kUnbackedPods,        // No pod: the waiter lacks pods that no object is known to ask for.
    kCannotReclaim,       // No pod: a waiter within its guarantee has a rule that is not modelled.
    kCannotPreempt,       // Like kCannotReclaim, for any other waiter.
  };

  Kind kind = kOthers;
  std::string pod;  // NAMESPACE/NAME
  std::string node;
  // The API server's message, what an incomplete gang lacks, or the rule that is not modelled.
  std::string message;
};

}  // namespace why

using Reason =
    std::variant<why::Planned, Mistake, why::NoSuchShape, why::WrongChips, why::WrongHostCount,
                 why::NoMatchingNode, why::SliceShortage, why::NodeShortage, why::SearchLimit,
                 why::Unfit, why::HomeDamaged, why::MembersMissing, why::GangsMissing,
                 why::Disagreement, why::Surplus, why::SurplusGang, why::Gated, why::Predecessors,
                 why::Refused, why::BindingRefused, why::TimedOut, why::BarrierFull, why::Inactive,
                 why::Draining, why::BeingEvicted, why::TooLarge, why::TeamLimit,
                 why::AwaitsQuantum, why::NotFormed, why::Forming, why::AwaitsClaim,
                 why::AwaitsOwner, why::SpareWorker, why::SpareGang, why::HostLost, Objection>;

enum class Detail {
  // For filter replies. Each change of that text costs a write and a retry for every member.
  kStable,
  kFull,
};

std::string describe(const Reason& reason, Detail detail);
std::string describe(const why::PodInTheWay& blocker);
std::string describe(const why::TeamShare& share, Detail detail);
std::string describe(why::Unbacked);
// A short fixed word, for metrics.
std::string_view code_of(const Reason& reason);
// Whether the reason says that the present nodes could never hold the gang.
bool is_infeasible(const Reason& reason);

}  // namespace slicepack
