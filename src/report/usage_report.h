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
  // The period that the rows cover. Usage is kept by day, so it may be wider than was asked for.
  Time since;
  Time until;
  std::vector<state::UsageRow> rows;  // By team, namespace and accelerator.
};

// `days` are those that overlap the period. Without a `since`, it begins with the first of them.
// It begins no earlier than what is kept.
UsageReport add_up(std::span<const state::UsageDay> days, Time since, Time until, Time now);

// {"since": ..., "until": ..., "usage": [...]}
std::string to_json(const UsageReport& report);
std::expected<UsageReport, std::string> parse_usage_report(std::string_view json);
// As RFC 4180 has it. A spreadsheet takes no name in it for a formula, number or date.
std::string to_csv(const UsageReport& report);
std::string to_table(const UsageReport& report);

}  // namespace slicepack
