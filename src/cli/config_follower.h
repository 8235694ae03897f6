#pragma once

#include <string>
#include <thread>

#include "kube/inbox.h"
#include "report/metrics.h"

namespace slicepack {

// Starts a thread that polls the configuration file, and hands each change to the engine and the
// metrics. `config` is in force, and was read from `text`. No thread is started for an empty path,
// or for a pipe, which can be read only once.
std::jthread follow_config(const std::string& path, const std::string& text, const Config& config,
                           Inbox& inbox, Metrics& metrics);

}  // namespace slicepack
