#pragma once

#include <vector>

#include "extender/http_server.h"
#include "extender/runtime.h"
#include "kube/access/client.h"
#include "kube/state/config_map.h"
#include "report/metrics.h"

namespace slicepack {

inline constexpr int kMetricsConnections = 128;

// /, /api/v1/slices and /api/v1/gangs. They name pods and nodes, so they belong on loopback.
std::vector<Route> status_routes(Runtime& runtime);
Route usage_route(Runtime& runtime, Client& client, state::Location state);

// /metrics, /healthz and /readyz.
std::vector<Route> probe_routes(Runtime& runtime, const Metrics& metrics);

}  // namespace slicepack
