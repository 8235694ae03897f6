#pragma once

#include "bench/trace.h"

namespace slicepack::bench {

// Replays those seeds with harsh faults: with every means against them, with each one off, and with
// all off. Prints a row for each.
void compare_on_failing_hardware(TraceOptions options, int seeds);

}  // namespace slicepack::bench
