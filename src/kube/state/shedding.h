#pragma once

#include <cstddef>

#include "engine/state.h"

namespace slicepack::state {

// Drops parts that take about `bytes` of JSON, or all there are, and returns how many. They go in
// this order, which docs/reference.md repeats:
//
// 1. Owners that are longer than any real one; then machines' records, the least suspect first;
//    then groups' runs, the smallest first, and of those the youngest.
// 2. The namespaces of the smallest rows of usage, and the least recent use; then groups that have
//    only a place in line, the youngest first; then days of usage, the oldest first.
// 3. Other groups without a hold or a loan, the youngest first.
// 4. The times of moves, then of evictions for incompleteTimeout, the oldest first.
// 5. Groups with a hold or a loan, then restarts, then evictions: of each, the largest first.
size_t shed(State& state, size_t bytes);

}  // namespace slicepack::state
