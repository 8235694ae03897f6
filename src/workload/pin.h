#pragma once

#include "model/pod.h"
#include "selector/selector.h"
#include "workload/intent.h"

namespace slicepack::workload {

// Kueue labels the pods of each workload that it admits.
bool is_marked_by_kueue(const Pod& pod);

// The part of a member's selector that was chosen for it alone, as by Kueue's topology-aware
// scheduling. `owns_hosts` says that no two members can share a host.
Selector::Term pin_of(const Pod& pod, bool owns_hosts);

// The selector that exclusive placement gives a follower, once its leader is bound.
Selector::Term tie_of(const Pod& pod);

// The demand that the pod's fellow members are expected to have: its own, without the pin.
Demand without_pin(Demand demand, const Selector::Term& pin);

}  // namespace slicepack::workload
