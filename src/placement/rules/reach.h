#pragma once

#include <string_view>
#include <vector>

#include "placement/fleet.h"

// Which pods one pod's arrival or departure can affect beyond its own node, so that only those are
// looked at.
namespace slicepack::rules {

// The topology keys on which the pod may repel, or be repelled by, any other pod.
std::vector<std::string_view> keys_of_repulsion(const Fleet& fleet, const Footprint& pod);

// Whether two pods on these hosts break a rule on ports or anti-affinity.
bool clash(const Catalog& catalog, const Footprint& a, const Host& a_host, const Footprint& b,
           const Host& b_host);

// Whether `other`, wherever it is, affects the pod's affinity, spread or ReadWriteOncePod claims.
bool bears_on(const Catalog& catalog, const Footprint& other, const Footprint& pod);

}  // namespace slicepack::rules
