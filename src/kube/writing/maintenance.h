#pragma once

#include <expected>
#include <string>

#include "kube/access/client.h"
#include "model/pod.h"

// The writes of `slicepack drain`, which it makes with its user's rights.
namespace slicepack {

enum class Cordon { kNone, kOurs, kOthers };
enum class WriteMode { kDryRun, kForReal };

// Who has cordoned this node.
Cordon cordon_of(Json node);

// Cordons a node, or lifts our own cordon. Anyone else's cordon stays as it is. Returns the state
// before.
std::expected<Cordon, std::string> set_cordon(Client& client, const std::string& node, bool wanted,
                                              WriteMode mode);

// Whether the pod is terminating, or has gone.
bool is_going(Client& client, const PodRef& pod);

// Through the Eviction API, which heeds disruption budgets and marks the pod with DisruptionTarget.
// A pod that has gone counts as evicted.
std::expected<void, ApiReply> request_eviction(Client& client, const PodRef& pod, WriteMode mode);

}  // namespace slicepack
