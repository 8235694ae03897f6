#pragma once

#include <optional>
#include <string_view>

#include "kube/decoding/json.h"
#include "model/workload_object.h"

namespace slicepack {

// The field manager of our suspensions. The API server records who has last set a field.
inline constexpr std::string_view kSuspensionManager = "slicepack-eviction";

// The identity of any workload object, however broken the object is.
WorkloadRef workload_ref(WorkloadKind kind, Json object);

// Nothing for an object that will make no more pods: it is being deleted, is complete, has failed,
// or is a ReplicaSet scaled to zero. A field that cannot be read has its default.
std::optional<WorkloadObject> decode_workload(WorkloadKind kind, Json object);

}  // namespace slicepack
