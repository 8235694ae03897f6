#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/pod.h"
#include "workload/intent.h"

// A kind is one function that recognises a controller's pods and says how they form gangs.
namespace slicepack::workload {

// What happens to pods beyond the gang's size.
enum class Division {
  kByIndex,  // They form further gangs: by index, or in order of creation if there is none.
  kInOrder,  // They form further gangs in order of creation, as indexes may repeat.
  kNever,    // They are a mistake.
};

// Gangs that come from one template, and can form a gang set.
struct Siblings {
  std::string key;
  std::string name;
  std::optional<int> index;  // This gang's.
  int set_size = 1;          // Above 1 if they are a set without any annotation.
};

// What a pod's environment says of the slices that its program waits for.
struct Multislice {
  int slices = 1;
  std::optional<Siblings> peers;  // Set if those slices' gangs are not the pod's own siblings.
};

// What a pod shows of its workload, and of how that workload's pods form gangs.
struct Workload {
  std::string workload_id;  // From workload_id_of.
  std::string name;
  std::string workload_key;  // As in Membership.
  std::optional<int> index;  // The pod's, within the workload.
  Division division = Division::kByIndex;
  Start start = Start::kTogether;
  bool precedes_launcher = false;
  bool gangs_in_sequence = false;  // As in Membership.
  // How many pods the workload has, with or without TPUs, if the pod shows that.
  std::optional<int> count;
  // Index 0 is a leader, which may need no TPU. It is included in `count`.
  bool has_leader = false;
  // The controller means these pods as the hosts of one multi-host slice.
  bool multi_host = false;
  // The workload's pods come from several templates, so some may form a gang and others stand
  // alone.
  bool has_roles = false;
  // Absent if further gangs can come only from dividing this workload's pods.
  std::optional<Siblings> siblings;
  Multislice multislice;
  // From the owner's spec: the gang's size, for pods whose shape gives none; the set of all a
  // JobSet's parts, and the pod's role there; and whether the pod only adds to a gang that runs.
  std::optional<int> size;
  std::optional<SetMembership> unit;
  std::string role;
  bool is_spare = false;
  // Advice on how to get whole gangs, as a format string that is given the size.
  std::string_view advice;
};

// By the first kind that recognises the pod; nothing if the pod has no controller and no group.
std::optional<Workload> workload_of(const Pod& pod);

std::optional<Workload> leader_worker_set(const Pod& pod);
std::optional<Workload> kuberay(const Pod& pod);
std::optional<Workload> job_set(const Pod& pod);
std::optional<Workload> kubeflow(const Pod& pod);
std::optional<Workload> job(const Pod& pod);
std::optional<Workload> stateful_set(const Pod& pod);
std::optional<Workload> kueue_group(const Pod& pod);
std::optional<Workload> other_controller(const Pod& pod);

// "KIND:ID", with any '#' escaped.
std::string workload_id_of(std::string_view kind, std::string_view id);
// The pod's label, or else its annotation, or "".
std::string_view tag(const Pod& pod, std::string_view key);
// Nothing unless the text is a whole number from 0 that fits an int.
std::optional<int> natural(std::string_view text);
// The N of "NAME-N".
std::optional<int> ordinal(std::string_view name);

}  // namespace slicepack::workload
