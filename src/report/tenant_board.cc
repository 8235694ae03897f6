#include "report/tenant_board.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model/digest.h"
#include "model/set_if_new.h"
#include "report/status_json.h"

namespace slicepack {
namespace {

constexpr Duration kTenantMemory = std::chrono::days(1);
// Keeps the event at about 50 kB. Gangs come by priority and age, so the lowest and newest are left
// out.
constexpr size_t kMostStandings = 1000;
// A constant, so that a new leader rewrites the event that its predecessor wrote.
constexpr uint64_t kReportSeries = 1;

bool is_listed(const std::vector<Team>& teams, const std::string& ns) {
  return std::ranges::any_of(teams, [&ns](const Team& team) { return team.lists(ns); });
}

// Each namespace's own part of its report.
std::map<std::string, TenantReport> own_parts(const FleetFacts& facts,
                                              const std::vector<StatusSummary>& gangs) {
  std::map<std::string, TenantReport> reports;
  for (const ChipUsage& row : facts.usage) reports[row.ns].usage.push_back(row);
  for (const StatusSummary& gang : gangs) {
    auto& standings = reports[gang.status.ns].standings;
    if (!gang.status.standing.empty() && standings.size() < kMostStandings)
      standings[gang.first.ref.uid] = gang.status.standing;
  }
  return reports;
}

std::string message_for(const TenantReport& report) {
  std::vector<std::string> free;
  for (const ShapeTotal& shape : report.shapes) {
    if (shape.free > 0)
      free.push_back(fmt::format("{} {} {}", shape.free, shape.accelerator, shape.topology));
  }
  std::string message =
      free.empty() ? "No slice is free" : fmt::format("Free slices: {}", fmt::join(free, ", "));
  for (const TeamTotal& total : report.teams) {
    message += fmt::format("; team {} uses {} chips of {}, and is guaranteed {}", total.chips.team,
                           total.chips.used, total.chips.accelerator, total.guaranteed);
  }
  return message;
}

}  // namespace

std::vector<AnnounceWorkload> TenantBoard::review(const FleetFacts& facts,
                                                  const std::vector<StatusSummary>& gangs,
                                                  Time now) {
  std::map<std::string, TenantReport> reports = own_parts(facts, gangs);
  for (const auto& [ns, report] : reports) entries_[ns].active_at = now;
  const std::set<std::string_view> existing(facts.namespaces.begin(), facts.namespaces.end());
  for (const std::string& ns : facts.namespaces) {
    if (is_listed(facts.teams, ns)) entries_.try_emplace(ns);
  }
  std::erase_if(entries_, [&](const auto& each) {
    const auto& [ns, entry] = each;
    return (!existing.empty() && !existing.contains(ns)) ||
           (entry.active_at + kTenantMemory <= now && !is_listed(facts.teams, ns));
  });

  // The longest overdue namespaces go first. A namespace is not idle until a write has followed its
  // last activity, so the end of its last gang is reported promptly.
  std::multimap<Time, std::string> due;
  for (const auto& [ns, entry] : entries_) {
    const bool is_idle = entry.active_at < entry.written_at;
    const Time at = entry.written_at + (is_idle ? kIdleRewriteTime : kRewriteTime);
    if (at <= now) due.emplace(at, ns);
  }
  const std::vector<TeamTotal> totals = team_totals(facts.teams, facts.usage);
  std::vector<AnnounceWorkload> events;
  for (const auto& [at, ns] : due) {
    if (events.size() == kEventsPerReview) break;
    TenantReport& report = reports[ns];
    report.scheduler = scheduler_;
    report.shapes = facts.shapes;
    const Team* team = find_team(facts.teams, ns);
    for (const TeamTotal& total : totals) {
      if (team != nullptr && total.chips.team == team->name) report.teams.push_back(total);
    }
    const std::string json = to_json(report);
    Entry& entry = entries_.at(ns);
    if (!set_if_new(entry.written, Digest().add(json).value()) &&
        now < entry.written_at + kReportRenewalTime)
      continue;
    entry.written_at = now;
    // A count above 1 makes the writer try the existing event first.
    events.push_back({.pod = {.ns = ns, .name = scheduler_},
                      .owner = WorkloadOwner{.api_version = "v1", .kind = "Namespace", .name = ns},
                      .reason = "FleetReport",
                      .message = message_for(report),
                      .series = kReportSeries,
                      .count = ++entry.count,
                      .data = {{kTenantReportKey, json}}});
  }
  return events;
}

}  // namespace slicepack
