#pragma once

#include <string>
#include <thread>

#include "kube/inbox.h"
#include "report/metrics.h"

namespace slicepack {

// Starts a thread that reads the configuration file again and again, and hands each change to the
// engine and the metrics. `config` is in force, and was read from `text`. A pipe can be read only
// once, so for that, or for no path, it starts none.
std::jthread follow_config(const std::string& path, const std::string& text, const Config& config,
                           Inbox& inbox, Metrics& metrics);

}  // namespace slicepack
