#pragma once

#include <functional>
#include <memory>

#include "engine/ledger/chip_counts.h"

namespace slicepack::engine {

using RequestPtr = std::shared_ptr<const Request>;
using ChipTest = std::function<bool(const ChipCounts&)>;

// The request, restricted to the accelerators and slices on which its chips would pass the test.
// Returns the same object if all would, and null if none would. `wish` is the request in chips.
RequestPtr narrow(const Cache& cache, const Team& team, const RequestPtr& request,
                  const ChipCounts& wish, const ChipTest& passes);

// What the placement would cost its team.
ChipCounts charge_for(const Cache& cache, const Request& request, const Placement& placement);

}  // namespace slicepack::engine
