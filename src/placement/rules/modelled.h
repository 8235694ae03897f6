#pragma once

#include <optional>

#include "model/unmodelled.h"
#include "placement/fleet.h"

namespace slicepack::rules {

// Nothing if we allow this unbound pod exactly the nodes that kube-scheduler does. The answer can
// change with the catalog, and with other pods' anti-affinity. Of several causes, it prefers one
// that depends on the host.
std::optional<Unmodelled> why_unmodelled(const Fleet& fleet, const Footprint& pod);

}  // namespace slicepack::rules
