#pragma once

#include <expected>
#include <string>

#include "engine/usage.h"
#include "kube/access/client.h"
#include "kube/state/config_map.h"
#include "report/usage_report.h"

namespace slicepack {

// Adds the archived usage, which is stored beside `state`, to the leader's `accounts`. A `since` of
// Time() means the first day that is kept.
std::expected<UsageReport, std::string> read_usage(Client& client, const state::Location& state,
                                                   const state::Usage& accounts, Time since,
                                                   Time until, Time now);

}  // namespace slicepack
