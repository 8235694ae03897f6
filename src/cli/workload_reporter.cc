#include "cli/workload_reporter.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "kube/reading/controller_report.h"
#include "report/inquiries.h"
#include "report/notice.h"
#include "report/notice_board.h"
#include "report/tenant_board.h"

namespace slicepack {
namespace {

constexpr Clock::duration kShortestLookPause = std::chrono::seconds(1);
constexpr Clock::duration kShortestTenantPause = std::chrono::seconds(2);
constexpr Clock::duration kLongestLookPause = std::chrono::seconds(30);
// In a large cluster the pause grows, so that reading the status holds the engine's lock for 1% of
// the time.
constexpr int kPausePerLook = 100;

void follow_up(const ServingParts& parts, const Inquiries::Inquiry& inquiry, const TermPtr& term,
               const std::stop_token& stop) {
  const StatusSummary& gang = *inquiry.gang;
  ControllerReport report = ask_controller(parts.client, gang, stop);
  if (gang.lacks_pods()) {
    parts.inbox.post([uid = gang.first.ref.uid, holdup = std::move(report.holdup)](
                         Engine& engine, Time now) { engine.note_holdup(uid, holdup, now); });
  }
  if (!inquiry.first || report.warning.empty() || gang.status.bound > 0) return;
  parts.writer.submit(AnnounceWorkload{.pod = gang.first.ref,
                                       .owner = owner_of(gang.first),
                                       .warning = true,
                                       .reason = "DeadlineRunning",
                                       .message = std::move(report.warning)},
                      term);
}

// Returns how long the read held the engine's lock.
Clock::duration read_fleet_facts(Runtime& runtime, FleetFacts& facts) {
  return runtime.read_in_pieces([&facts](const Engine& engine) -> Reading {
    facts.teams = engine.teams();
    facts.namespaces = engine.namespaces();
    facts.shapes = shape_totals(engine.slices());
    co_yield std::ranges::elements_of(engine.read_usage(facts.usage));
  });
}

}  // namespace

void report_to_workloads(const ServingParts& parts, const Config& config,
                         const std::stop_token& stop) {
  std::optional<NoticeBoard> board;
  std::optional<TenantBoard> tenants;
  Clock::time_point tenants_due;
  Inquiries inquiries;
  TermPtr term;
  for (Clock::duration pause = kShortestLookPause; sleep_for(pause, stop);) {
    // Another replica may have rewritten the events since this replica last led.
    if (TermPtr present = parts.watch.standing().term; present != term) {
      term = std::move(present);
      board.emplace(config.assemble_timeout);
      tenants.emplace(config.scheduler_name);
      inquiries = {};
    }
    if (!term) continue;
    const auto is_active = [](const Engine& engine) { return engine.mode() == Mode::kActive; };
    if (!parts.runtime.read(is_active)) continue;
    std::vector<StatusSummary> gangs;
    const Clock::duration held = parts.runtime.read_in_pieces(
        [&gangs](const Engine& engine) { return engine.read_summaries(gangs); });
    pause = std::clamp(kPausePerLook * held, kShortestLookPause, kLongestLookPause);
    if (!parts.runtime.read(is_active)) continue;
    const Time now = parts.runtime.now();
    for (AnnounceWorkload& event : board->review(gangs, now)) {
      parts.writer.submit(std::move(event), term);
    }
    for (const auto& inquiry : inquiries.review(gangs, now)) follow_up(parts, inquiry, term, stop);
    if (Clock::now() < tenants_due) continue;
    FleetFacts facts;
    tenants_due = Clock::now() + std::clamp(kPausePerLook * read_fleet_facts(parts.runtime, facts),
                                            kShortestTenantPause, kLongestLookPause);
    for (AnnounceWorkload& event : tenants->review(facts, gangs, now))
      parts.writer.submit(std::move(event), term);
  }
}

}  // namespace slicepack
