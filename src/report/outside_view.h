#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/state.h"
#include "model/catalog_objects.h"
#include "model/config.h"
#include "model/node.h"
#include "model/pod.h"
#include "report/snapshot.h"

namespace slicepack {

// Works out what the scheduler sees from what anyone can read, with an engine whose effects are
// thrown away. `events` are the scheduler's own, oldest first. Of the `stored` state it takes
// bad hosts, booked slices and recent use.
//
// That engine knows nothing of back-off or preemption, and reserves room at once. So a gang shows
// as reserved only if a member really is nominated; otherwise it waits, with the scheduler's last
// word.
Snapshot view_from_outside(Config config, std::vector<Node> nodes, const std::vector<Pod>& pods,
                           std::vector<Remark> events, Time now, CatalogSnapshot catalog = {},
                           const state::State* stored = nullptr);

// Why that scheduler has nothing to do for this pod; empty if it has.
std::string why_not_ours(const Pod& pod, std::string_view scheduler);

}  // namespace slicepack
