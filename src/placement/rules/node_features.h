#pragma once

#include <optional>

#include "placement/fleet.h"
#include "placement/objection.h"

namespace slicepack::rules {

// From 1.35, kube-scheduler keeps a pod that needs a feature to nodes whose kubelet declares it.
// While no node declares anything, that rule is taken to be switched off.
std::optional<Objection> check_node_features(const Fleet& fleet, const Footprint& pod,
                                             const Host& host);

}  // namespace slicepack::rules
