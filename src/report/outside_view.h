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

// Reconstructs the scheduler's view from the cluster's objects, with a local engine whose effects
// are thrown away. `events` are the scheduler's own, oldest first. Only bad hosts, booked slices
// and recent use are taken from the `stored` state.
//
// The local engine knows nothing of back-off or preemption, and reserves room at once. So a gang
// shows as reserved only if a member really is nominated; otherwise the gang waits, and its reason
// quotes the scheduler's latest event.
Snapshot view_from_outside(Config config, std::vector<Node> nodes, const std::vector<Pod>& pods,
                           std::vector<Remark> events, Time now, CatalogSnapshot catalog = {},
                           const state::State* stored = nullptr);

// Why `scheduler` has nothing to do for the pod; empty if the pod is its to schedule.
std::string why_not_ours(const Pod& pod, std::string_view scheduler);

}  // namespace slicepack
