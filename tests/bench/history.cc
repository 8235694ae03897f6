#include "bench/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <sstream>

#include "model/text.h"

namespace slicepack::bench {
namespace {

constexpr int64_t kMostHosts = 4096;
constexpr int64_t kMostSeconds = 1'000'000'000;

std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells;
  for (const auto part : line | std::views::split(',')) {
    std::string_view cell = trim(std::string_view(part));
    if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"'))
      cell = cell.substr(1, cell.size() - 2);
    cells.emplace_back(cell);
  }
  return cells;
}

std::optional<Duration> time_of(std::string text) {
  std::ranges::replace(text, 'T', ' ');
  std::chrono::sys_seconds time;
  if (std::istringstream stream(text); !(stream >> std::chrono::parse("%F %T", time)))
    return std::nullopt;
  return time.time_since_epoch();
}

}  // namespace

std::expected<std::vector<PastJob>, std::string> read_history(std::istream& csv) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string line;
  std::getline(csv, line);
  const auto header = cells_of(
      std::string_view(line).substr(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
  const auto column = [&header](std::string_view name) {
    return static_cast<size_t>(std::ranges::find(header, name) - header.begin());
  };
  const size_t hosts_at = std::min(column("hosts"), column("gpus"));
  if (std::max({column("submitted"), column("seconds"), hosts_at}) == header.size()) {
    return std::unexpected(
        fmt::format("line 1 must name the columns submitted, seconds and hosts (or gpus), in UTF-8 "
                    "with commas between them, but it is {}",
                    quote(line)));
  }

  std::vector<PastJob> jobs;
  for (int number = 2; std::getline(csv, line); ++number) {
    const auto cells = cells_of(line);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    const auto fault = [number](const std::string& cause) {
      return std::unexpected(fmt::format("line {}: {}", number, cause));
    };
    if (cells.size() != header.size())
      return fault(fmt::format("it has {} cells for {} columns", cells.size(), header.size()));
    const auto arrival = time_of(cells[column("submitted")]);
    const auto seconds = parse_integer(cells[column("seconds")]).value_or(-1);
    const auto hosts = parse_integer(cells[hosts_at]).value_or(0);
    if (!arrival)
      return fault(quote(cells[column("submitted")]) +
                   " is not a time such as 2026-01-31 17:00:00");
    if (seconds < 0 || seconds > kMostSeconds)
      return fault(quote(cells[column("seconds")]) + " is not a whole number of seconds");
    if (hosts < 1 || hosts > kMostHosts)
      return fault(
          fmt::format("{} is not a count from 1 to {}", quote(cells[hosts_at]), kMostHosts));
    const std::string tenant = column("tenant") < cells.size() ? cells[column("tenant")] : "";
    jobs.push_back({*arrival, std::chrono::seconds(std::max<int64_t>(seconds, 1)),
                    static_cast<int>(hosts), tenant.empty() ? "all" : tenant});
  }
  if (jobs.empty()) return std::unexpected("it has no job");
  std::ranges::stable_sort(jobs, {}, &PastJob::arrival);
  const Duration first = jobs.front().arrival;
  for (PastJob& job : jobs) job.arrival -= first;
  return jobs;
}

}  // namespace slicepack::bench
