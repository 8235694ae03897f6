#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <thread>

#include "kube/access/client.h"

namespace slicepack {

// 34 for "v1.34.3", "1.34" or "v1.34.3-gke.100".
std::optional<int> minor_version(std::string_view version);

// Reports the API server's minor version now and every few minutes, until the thread is stopped.
std::jthread follow_server_version(Client& client, std::function<void(int minor)> report);

}  // namespace slicepack
