#pragma once

#include <cstddef>

#include "engine/state.h"

namespace slicepack::state {

// Drops parts that take about `bytes` of JSON, or all there are, and returns how many. They go in
// this order:
//
// 1. Owner references that are longer than any real one; then proofs, the largest first; then
//    partitions, the fewest failures first; then machines' records, the least suspect first; then
//    waiters' owners, the youngest first; then groups' runs, the smallest first, and of those the
//    youngest.
// 2. The times of denied evictions, the oldest first; then the namespaces of the smallest rows of
//    usage, and the smallest records of recent use; then groups that have only a place in line, the
//    youngest first; then days of usage, the oldest first; then chips in use, the fewest first.
// 3. Other groups without a hold or a loan, the youngest first.
// 4. The times of moves, then of evictions for incompleteTimeout, then of the refusals that led to
//    those: of each, the oldest first.
// 5. Groups with a hold or a loan, then restarts, then evictions: of each, the largest first.
size_t shed(State& state, size_t bytes);

}  // namespace slicepack::state
