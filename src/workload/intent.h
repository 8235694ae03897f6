#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/capacity_objects.h"
#include "model/pod.h"
#include "model/resources.h"
#include "model/time.h"
#include "selector/selector.h"

// What a pod asks of the scheduler, read from the pod and its owner's spec.
namespace slicepack {

inline constexpr int kMaxGangSize = 16384;
inline constexpr int kMaxGangSetSize = 1024;
// Gang size times set size.
inline constexpr int kMaxSetMembers = 65536;

// What one pod needs from its node.
struct Demand {
  Resources requests;
  std::vector<Toleration> tolerations;
  // Never empty. The first option is nodeSelector AND node affinity AND label-selector; each
  // further one has a fallback selector in label-selector's place. The pod's bundle selector is not
  // included.
  std::vector<Selector> options;
  TpuSource tpu_source = TpuSource::kEither;
  // Names that show that another controller's Slice is meant for this pod: that of the Slice or of
  // a Kueue Workload, each with the pod's namespace.
  std::vector<SliceOwner> owner_names;

  bool operator==(const Demand&) const = default;
};

enum class Strategy { kStrictPack, kPack, kStrictSpread, kSpread };
enum class Start { kTogether, kAsCreated };

// The pod's place in a gang set.
struct SetMembership {
  std::string key;   // Unique within the namespace; made like Membership::workload_id.
  std::string name;  // For people.
  int size = 0;      // Gangs in the set; above 1.
  // How many gangs an elastic set needs to start; 0 for any other set. Where a JobSet's replicated
  // jobs form one set, this counts only the gangs of the pod's own replicated job.
  int min = 0;
  // The gang's index among the gangs that `min` refers to, if the set is elastic and its workload
  // gives an index.
  std::optional<int> index;

  bool operator==(const SetMembership&) const = default;
};

// The pod's place in a gang.
struct Membership {
  // Names the workload within its namespace, and never holds '#'. It is the value of
  // slicepack.io/gang if the pod has one, and "KIND:ID" otherwise. It is stored on bound pods, so
  // it must not change between releases.
  std::string workload_id;
  // For people: the gang annotation, or the workload's name. A restarted workload keeps it.
  std::string name;
  // The key that the gang shares with its replacement, if that is not `name`.
  std::string workload_key;
  // Which of the workload's gangs the pod is in. Where absent, the engine deals pods into gangs in
  // order of creation.
  std::optional<int> part;
  // Members in the gang, companions left out. 0 if this pod, a companion, cannot tell.
  int size = 0;
  // From 0, within this gang.
  std::optional<int> rank;
  // A member that does not count toward `size`, such as a leader that requests no TPU.
  bool companion = false;
  Start start = Start::kTogether;
  // The gang's launcher may be created only once this pod runs.
  bool precedes_launcher = false;
  // The workload's controller creates the gang's other pods, or the first pods of the set's other
  // gangs, only once this pod runs. No annotation can set these.
  bool pods_in_sequence = false;
  bool gangs_in_sequence = false;
  std::optional<SetMembership> set;
  std::string role;  // The pod's replicated job, if the set has several. See workload/layout.h.
  // For a worker beyond an elastic job's minimum: the ID of the workload whose gang must start
  // first.
  std::string adds_to;
  // The part of the pod's selector that holds for this member alone. See workload/pin.h.
  Selector::Term pin;
  // The part of the selector that holds for this gang alone: under exclusive placement, it ties a
  // follower to its leader's node pool.
  Selector::Term tie;

  // The pod requests TPUs or selects TPU nodes, so the slice strategy applies to it.
  bool on_tpu = false;
  // The TPU topologies that the pod accepts, all with the same number of chips unless the size is
  // stated. Empty if the pod names none.
  std::vector<std::string> topologies;
  // The topology comes from the slice-topology annotation, so aligned sub-slices qualify.
  bool sub_slice = false;
  // The size comes from an annotation, so it may be below the slice's host count.
  bool size_stated = false;

  // What topology-strategy says, without the defaults, by key as the user wrote it.
  std::map<std::string, Strategy> strategies;
  // bundle-label-selectors, by rank; null if none. Pods with the same text share one list.
  std::shared_ptr<const std::vector<Selector::Term>> bundles;

  // Advice for a gang that lacks members or has too many, in the terms of its kind of workload:
  // "set the Job's parallelism and completions to 4".
  std::string size_advice;

  bool operator==(const Membership&) const = default;
};

// A pod's settings for queueing and running. Unlike the rest of its intent, they may change at any
// time.
struct Terms {
  std::optional<Duration> max_runtime;
  std::optional<bool> interruptible;
  std::optional<Duration> relocate_after;  // Duration::max() is "never".
  bool expedite = false;
  bool by_kueue = false;  // Kueue manages the pod.

  bool operator==(const Terms&) const = default;
};

struct Intent {
  Demand demand;
  // Absent for a single pod. A lone pod that owns a multi-host slice or a sub-slice is a gang of 1.
  std::optional<Membership> gang;
  Terms terms;
};

// Why a pod cannot be scheduled as it is written.
struct Mistake {
  std::string annotation;  // The full key, if the fault is in one annotation.
  std::string fault;       // The cause and the remedy. Stable, with users' text quoted.

  bool operator==(const Mistake&) const = default;
};

}  // namespace slicepack
