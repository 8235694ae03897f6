#pragma once

#include <vector>

#include "extender/http_server.h"
#include "extender/observer.h"
#include "extender/runtime.h"

namespace slicepack {

// The names of 65,000 nodes take 5 MB, and 5,000 whole Node objects about 50 MB.
inline constexpr size_t kMaxRequestBytes = size_t{64} << 20;
// Small, as thousands of bind calls are open at once.
inline constexpr size_t kMaxBindBytes = size_t{16} << 10;

// /filter, /prioritize, /bind and /preempt.
std::vector<Route> extender_routes(Runtime& runtime, Observer& observer);

}  // namespace slicepack
