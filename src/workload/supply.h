#pragma once

#include <optional>

#include "model/workload_object.h"
#include "workload/intent.h"
#include "workload/workload_owner.h"

// What a workload's own object says of its pods, which the pods do not show.
namespace slicepack::workload {

// The pods that the object asks for at once, from the template of one given pod.
struct Supply {
  const WorkloadObject::Part* part = nullptr;  // Null if all its parts count together.
  int64_t replicas = 1;
  int64_t pods = 0;  // In each replica.

  [[nodiscard]] int64_t all_pods() const { return replicas * pods; }
};

// Nothing if the object's spec does not list the pod's part.
std::optional<Supply> supply_of(const WorkloadObject& object, const Pod& pod,
                                const Membership& membership);

// Whether the object still asks for the pod that `owner` was read from. `running` counts the
// object's pods in gangs like that pod's.
bool asks_for(const WorkloadObject& object, const WorkloadOwner& owner, int running);

// The longest that the Job controller waits to create new pods after the last failure.
Duration back_off_of(const WorkloadObject::JobProgress& job);

// Whether a rolling update leaves a gang of that size without some of its pods, or stalls.
bool breaks_gangs(const WorkloadObject::Rollout& rollout, int size);

}  // namespace slicepack::workload
