#pragma once

#include <string_view>

#include "model/pod.h"

// What the message of a pod's PodScheduled condition shows of kube-scheduler's last try.
namespace slicepack::engine {

// Whether the message repeats a reason that we gave.
bool is_ours(std::string_view message);
// Whether the pod was turned down without a look at any node, as for a missing volume claim.
bool rejects_outright(std::string_view message);
// Whether the cause is a claim or its volume.
bool blames_a_claim(std::string_view message);
// Whether the message proves, as a call would, that the pod is not rejected outright.
// kube-scheduler makes no call if its own filters leave no node and it finds no victim. That is
// usual in a full fleet, where our victims may be of any priority.
bool shows_a_try(std::string_view message);

// Whether kube-scheduler's own filters left the pod no node, and rejected some nodes for the pod's
// affinity or spread.
bool waits_for_other_pods(const Pod& pod);

}  // namespace slicepack::engine
