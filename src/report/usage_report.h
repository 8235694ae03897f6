#pragma once

#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/usage.h"

// What `slicepack usage` prints, and /api/v1/usage returns.
namespace slicepack {

struct UsageReport {
  // The period that the rows cover. Usage is kept by day, so the period may be wider than was asked
  // for.
  Time since;
  Time until;
  std::vector<state::UsageRow> rows;  // By team, namespace and accelerator.
};

// `days` are the days that overlap the period. If `since` is Time(), the period begins with the
// first of `days`. The period begins no earlier than the usage that is kept.
UsageReport add_up(std::span<const state::UsageDay> days, Time since, Time until, Time now);

// {"since": ..., "until": ..., "usage": [...]}
std::string to_json(const UsageReport& report);
std::expected<UsageReport, std::string> parse_usage_report(std::string_view json);
// Follows RFC 4180. Names are escaped, so that a spreadsheet reads none as a formula, number or
// date.
std::string to_csv(const UsageReport& report);
std::string to_table(const UsageReport& report);

}  // namespace slicepack
