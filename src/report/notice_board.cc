#include "report/notice_board.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "model/time_text.h"
#include "report/notice.h"
#include "report/round_robin.h"

namespace slicepack {
namespace {

// A gang whose pods are still being created passes through many reasons.
constexpr Duration kNoticeSettlingTime = std::chrono::seconds(2);
// Well within the hour for which a cluster keeps events by default.
constexpr Duration kEventRenewalTime = std::chrono::minutes(20);

// The revisions of a Deployment have gangs of the same name.
std::string board_key(const StatusSummary& gang) {
  const GangStatus& status = gang.status;
  if (!status.set.empty()) return fmt::format("{}/set/{}", status.ns, status.set);
  return fmt::format("{}/gang/{}/{}", status.ns, status.name,
                     gang.first.controller ? gang.first.controller->uid : "");
}

// Empty if the gang needs no event, as while it passes from one state to another.
std::string_view event_reason_for(const StatusSummary& gang) {
  const GangStatus& status = gang.status;
  if (status.state == Phase::kRunning) return "GangRunning";
  if (status.reason_code == "planned" || status.reason_code == "being_evicted") return "";
  // A bare pod has the engine's own events, which leave out the place in line.
  if (!owner_of(gang.first)) return status.place_in_line ? "GangQueued" : "";
  if (status.reason_code == "incomplete") return "GangIncomplete";
  if (status.state == Phase::kDegraded) return "GangDegraded";
  return status.state == Phase::kInfeasible ? "GangInfeasible" : "GangWaiting";
}

AnnounceWorkload event_for(const StatusSummary& gang) {
  const GangStatus& status = gang.status;
  const bool runs = status.state == Phase::kRunning;
  Notice notice{.pod_uid = gang.first.ref.uid,
                .state = status.state,
                .reason_code = status.reason_code,
                .reason = status.reason,
                .team = status.team,
                .place_in_line = status.place_in_line};
  // Rounded, so that an estimate which moves with the clock does not rewrite the event at every
  // review.
  if (status.starts_by)
    notice.starts_by = std::chrono::ceil<std::chrono::minutes>(*status.starts_by);
  std::string message =
      fmt::format("Gang {}: {}", status.set.empty() ? status.name : "set " + status.set,
                  runs ? "every member is bound" : status.reason);
  if (is_waiter(status.state)) {
    message += notice.starts_by ? "; start: by " + format_timestamp(*notice.starts_by)
                                : "; start: unknown";
  }
  return {.pod = gang.first.ref,
          .owner = owner_of(gang.first),
          .warning = !runs,
          .reason = std::string(event_reason_for(gang)),
          .message = std::move(message),
          .annotations = to_annotations(notice)};
}

}  // namespace

bool NoticeBoard::is_due(const Entry& entry, const StatusSummary& gang, Time now) const {
  const bool assembles = gang.status.state == Phase::kDegraded && entry.reason == "GangIncomplete";
  if (entry.reason.empty() ||
      now < entry.since + (assembles ? assembly_time_ : kNoticeSettlingTime)) {
    return false;
  }
  if (!entry.written) return true;
  if (now < entry.written_at + kRewriteTime) return false;
  return now >= entry.written_at + kEventRenewalTime ||
         event_for(gang).annotations != entry.written->annotations;
}

std::vector<AnnounceWorkload> NoticeBoard::review(const std::vector<StatusSummary>& gangs,
                                                  Time now) {
  // A set's event describes the set's first gang that is not running.
  std::map<std::string, const StatusSummary*> speakers;
  for (const StatusSummary& gang : gangs) {
    const StatusSummary*& speaker = speakers[board_key(gang)];
    if (speaker == nullptr || speaker->status.state == Phase::kRunning) speaker = &gang;
  }
  std::erase_if(entries_, [&](const auto& entry) { return !speakers.contains(entry.first); });

  std::vector<DueGang> due;
  for (const auto& [key, gang] : speakers) {
    Entry& entry = entries_[key];
    // The GangPlaced event already ends a wait, so GangRunning follows only a notice that the gang
    // was degraded.
    if (gang->status.state == Phase::kRunning &&
        (!entry.written || notice_in(entry.written->annotations)->state != Phase::kDegraded)) {
      entries_.erase(key);
      continue;
    }
    const std::string_view reason = event_reason_for(*gang);
    if (entry.reason != reason || entry.present != gang->status.present) entry.since = now;
    entry.reason = reason;
    entry.present = gang->status.present;
    if (is_due(entry, *gang, now)) due.push_back({gang, entry.written_at});
  }

  std::vector<AnnounceWorkload> events;
  for (const StatusSummary* gang : round_robin(std::move(due), kEventsPerReview)) {
    Entry& entry = entries_.at(board_key(*gang));
    AnnounceWorkload event = event_for(*gang);
    if (entry.written && entry.written->reason == event.reason && entry.written->pod == event.pod) {
      event.series = entry.written->series;
      event.count = entry.written->count + 1;
    } else {
      // Other events are numbered upward from whole milliseconds, so an offset of half a
      // millisecond avoids their numbers.
      const uint64_t clock = std::chrono::nanoseconds(now.time_since_epoch()).count();
      event.series = last_series_ = std::max(last_series_ + 1, clock + 500'000);
    }
    entry.written = event;
    entry.written_at = now;
    events.push_back(std::move(event));
  }
  return events;
}

}  // namespace slicepack
