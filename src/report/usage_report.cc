#include "report/usage_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <regex>
#include <tuple>

#include "kube/decoding/timestamp.h"
#include "kube/state/archive.h"
#include "model/text.h"
#include "model/time_text.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

using state::UsageRow;
using Hours = std::chrono::duration<double, std::ratio<3600>>;

double hours_in(Duration time) { return Hours(time).count(); }

// A spreadsheet keeps a cell as text if the cell starts with an apostrophe. A cell that starts with
// a letter needs no apostrophe, unless it is a truth value, or a month with numbers as in "mar-1".
std::string csv_text(std::string_view text) {
  static const std::regex kValue(
      "true|false|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|"
      "sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-./ 0-9]{1,16}",
      std::regex::icase);
  const bool is_plain = text.empty() || text == state::kOtherNamespaces ||
                        (std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
                         !std::regex_match(text.begin(), text.end(), kValue));
  std::string cell = is_plain ? "\"" : "\"'";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

UsageReport add_up(std::span<const state::UsageDay> days, Time since, Time until, Time now) {
  std::map<std::tuple<std::string, std::string, std::string>, UsageRow> sums;
  for (const state::UsageDay& day : days) {
    for (const UsageRow& row : day.rows)
      sums.try_emplace({row.team, row.ns, row.accelerator}, row.team, row.ns, row.accelerator)
          .first->second.add(row);
  }
  until = std::min<Time>(now, std::chrono::ceil<std::chrono::days>(until));
  const Time kept = state::first_kept_day(now);
  if (since == Time()) since = days.empty() ? kept : days.front().start;
  since = std::max<Time>(std::chrono::floor<std::chrono::days>(since), kept);
  if (!days.empty()) since = std::min(since, days.front().start);
  return {std::min(since, until), until, {std::from_range, sums | std::views::values}};
}

std::string to_json(const UsageReport& report) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (const UsageRow& row : report.rows) {
    rows.push_back({{"team", row.team.empty() ? Json() : Json(row.team)},
                    {"namespace", row.ns},
                    {"accelerator", row.accelerator},
                    {"chipHours", hours_in(row.total())},
                    {"guaranteedChipHours", hours_in(row.guaranteed)},
                    {"borrowedChipHours", hours_in(row.borrowed)},
                    {"bookedChipHours", hours_in(row.booked)},
                    {"evictions", row.evictions}});
  }
  const Json all{{"since", format_timestamp(report.since)},
                 {"until", format_timestamp(report.until)},
                 {"usage", std::move(rows)}};
  return all.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::expected<UsageReport, std::string> parse_usage_report(std::string_view json) try {
  const auto root = nlohmann::json::parse(json);
  const auto time_at = [&root](const char* key) {
    return parse_timestamp(root.at(key).get<std::string>()).value();
  };
  UsageReport report{time_at("since"), time_at("until")};
  for (const auto& row : root.at("usage")) {
    const auto hours_at = [&row](const char* key) {
      return std::chrono::round<Duration>(Hours(row.at(key).get<double>()));
    };
    report.rows.emplace_back(row.at("team").is_null() ? "" : row.at("team").get<std::string>(),
                             row.at("namespace").get<std::string>(),
                             row.at("accelerator").get<std::string>(),
                             hours_at("guaranteedChipHours"), hours_at("borrowedChipHours"),
                             hours_at("bookedChipHours"), row.at("evictions").get<int>());
  }
  return report;
} catch (const std::exception& error) {
  return std::unexpected(shorten(error.what(), 200));
}

std::string to_csv(const UsageReport& report) {
  std::string text =
      "team,namespace,accelerator,chipHours,guaranteedChipHours,borrowedChipHours,bookedChipHours,"
      "evictions\r\n";
  for (const UsageRow& row : report.rows) {
    text += fmt::format("{},{},{},{:.6f},{:.6f},{:.6f},{:.6f},{}\r\n", csv_text(row.team),
                        csv_text(row.ns), csv_text(row.accelerator), hours_in(row.total()),
                        hours_in(row.guaranteed), hours_in(row.borrowed), hours_in(row.booked),
                        row.evictions);
  }
  return text;
}

std::string to_table(const UsageReport& report) {
  const std::string period =
      fmt::format("from {} to {}", format_timestamp(report.since), format_timestamp(report.until));
  if (report.rows.empty()) return fmt::format("No chips were used {}.\n", period);
  std::vector<Row> rows{{"TEAM", "NAMESPACE", "ACCELERATOR", "CHIP-HOURS", "GUARANTEED", "BORROWED",
                         "BOOKED", "EVICTIONS"}};
  const auto add = [&rows](const UsageRow& row) {
    const auto part = [&row](Duration time) {
      return row.team.empty() ? "" : fmt::format("{:.2f}", hours_in(time));
    };
    rows.push_back({row.team, row.ns, row.accelerator, fmt::format("{:.2f}", hours_in(row.total())),
                    part(row.guaranteed), part(row.borrowed), part(row.booked),
                    std::to_string(row.evictions)});
  };
  const auto are_teammates = [](const UsageRow& a, const UsageRow& b) { return a.team == b.team; };
  for (const auto team : report.rows | std::views::chunk_by(are_teammates)) {
    std::map<std::string, UsageRow> totals;
    for (const UsageRow& row : team) {
      add(row);
      totals.try_emplace(row.accelerator, row.team, "(all)", row.accelerator)
          .first->second.add(row);
    }
    for (const auto& [accelerator, total] : totals) {
      if (std::ranges::count(team, accelerator, &UsageRow::accelerator) > 1) add(total);
    }
  }
  return fmt::format("{}\nCounted {}.\n", format_table(std::move(rows)), period);
}

}  // namespace slicepack
