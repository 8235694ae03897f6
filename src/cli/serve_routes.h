#pragma once

#include <vector>

#include "extender/http_server.h"
#include "extender/runtime.h"
#include "report/metrics.h"

namespace slicepack {

inline constexpr int kMetricsConnections = 128;

// /, /api/v1/slices and /api/v1/gangs. They name pods and nodes, so they belong on loopback.
std::vector<Route> status_routes(Runtime& runtime);

// /metrics, /healthz and /readyz.
std::vector<Route> probe_routes(Runtime& runtime, const Metrics& metrics);

}  // namespace slicepack
