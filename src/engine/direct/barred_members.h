#pragma once

#include "engine/ledger/reservations.h"

namespace slicepack::engine {

// Tries the members on the hosts of their slots one at a time, beside the pods that are bound, as
// kube-scheduler would. The members that affinity or spread still keeps out at the end are removed
// from `members`, and returned.
Pods take_out_barred(const Fleet& fleet, const Reservations& reservations, Pods& members);

}  // namespace slicepack::engine
