#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <thread>

#include "kube/access/client.h"

namespace slicepack {

// 34 for "v1.34.3", "1.34" or "v1.34.3-gke.100".
std::optional<int> minor_version(std::string_view version);

// The minor version whose APIs a server offers, from its reply to /version. Between the two steps
// of an upgrade, that is the emulated version.
std::optional<int> served_minor_version(std::string_view reply);

// Reports the served minor version now and every few minutes, until the thread is stopped.
std::jthread follow_server_version(Client& client, std::function<void(int minor)> report);

}  // namespace slicepack
