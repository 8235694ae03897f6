#pragma once

#include <expected>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/usage.h"
#include "kube/state/config_map.h"

// The days of usage that are over. Each month has a ConfigMap, in the state's own format, until a
// later month takes its name.
namespace slicepack::state {

// This month, and the 13 before it.
inline constexpr int kArchivedMonths = 14;

Time first_kept_day(Time now);

using Call = std::function<ApiReply(const ApiRequest&)>;

// NAME-usage-00 to NAME-usage-13, beside the state.
Location archive_for(const Location& state, Time day);

// Adds the days to their months' ConfigMaps. A day that is there already stays as it is, so this
// can be repeated.
std::expected<void, std::string> archive(const Call& call, const Location& state,
                                         std::span<const UsageDay> days);

// The days that overlap the period, oldest first: the archive's, and those of `recent` that it
// lacks. Read `recent` first, or a day that moves meanwhile is in neither.
std::expected<std::vector<UsageDay>, std::string> read_days(const Call& call, const Location& state,
                                                            std::vector<UsageDay> recent,
                                                            Time since, Time until);

}  // namespace slicepack::state
