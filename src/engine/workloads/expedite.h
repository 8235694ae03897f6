#pragma once

#include <span>

#include "engine/workloads/workload.h"

namespace slicepack::engine {

// Whether swap_places would have work to do for this waiter.
bool wants_swap(const Workload& waiter);

// Each waiter that is marked `expedite` swaps places with the first of its namespace and priority,
// and one that has lost the mark swaps back. The waiter that was passed keeps the later place after
// the expedited one has started, or a namespace could send any number of gangs through its oldest
// place.
void swap_places(std::span<Workload* const> waiters);

}  // namespace slicepack::engine
