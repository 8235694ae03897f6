#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "kube/decoding/json.h"
#include "model/node.h"
#include "model/pod.h"

// Kubernetes objects, as JSON, to the model. Thread-safe.
//
// Null is the same as missing, and a scalar may be a string, number or boolean alike. Of the API
// server's defaults, only the namespace, the scheduler's name and a node's allocatable are applied.
// A field of a pod or node that is read here must also be listed in protobuf_schema.cc.
namespace slicepack {

// Fails only if there is no pod with a name. Any other fault is left in Pod::decode_fault. A pod
// that has no UID gets "NAMESPACE/NAME".
std::expected<Pod, std::string> decode_pod(std::string_view json);
std::expected<Pod, std::string> decode_pod(Json object);
// A pod without a name, as the API server would admit it, except for its priority.
Pod decode_template(Json object);

std::expected<Node, std::string> decode_node(std::string_view json);
std::expected<Node, std::string> decode_node(Json object);

std::expected<DisruptionBudget, std::string> decode_budget(std::string_view json);
std::expected<DisruptionBudget, std::string> decode_budget(Json object);

// The reason of the DisruptionTarget condition that we write.
std::string_view disruption_reason(EvictionCause cause);

}  // namespace slicepack
