#pragma once

#include "model/workload_object.h"
#include "workload/kinds/kind.h"

// No shape says how many pods with GPUs must run together, but these kinds' specs do.
namespace slicepack::workload {

bool can_have_gpu_gangs(WorkloadKind kind);

// For a pod that requests GPUs. Sets the size, unless the pod runs by itself.
void size_gpu_gang(const WorkloadObject& owner, const Pod& pod, Workload& workload);

}  // namespace slicepack::workload
