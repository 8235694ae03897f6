#pragma once

#include "model/workload_object.h"
#include "workload/kinds/kind.h"

// A pod with GPUs has no TPU topology to give its gang's size, but some workload kinds' specs give
// it.
namespace slicepack::workload {

bool can_have_gpu_gangs(WorkloadKind kind);

// For a pod that requests GPUs. Sets `workload.size`, unless the pod runs by itself.
void size_gpu_gang(const WorkloadObject& owner, const Pod& pod, Workload& workload);

}  // namespace slicepack::workload
