#include "report/namespace_view.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "model/keys.h"
#include "placement/reason.h"
#include "report/outside_view.h"
#include "report/status_json.h"
#include "workload/classifier.h"

namespace slicepack {
namespace {

// Replaces the local engine's states and reasons with what the scheduler's events say. The local
// engine has found the gangs, but knows no node, so its own reasons are useless.
class Correction {
 public:
  Correction(const Snapshot& view, const std::vector<Pod>& pods) {
    for (const Pod& pod : pods) {
      pods_[pod.ref.uid] = &pod;
      if (pod.phase == PodPhase::kSucceeded) {
        finishing_.insert(pod.annotations.get(keys::kAssignedGang));
      }
    }
    std::unordered_map<std::string_view, const GangStatus*> gangs;
    for (const GangStatus& gang : view.gangs) {
      for (const PodStatus& member : gang.members) gangs[member.ref.uid] = &gang;
    }
    for (const Remark& event : view.remarks) {
      const auto found = gangs.find(event.notice ? event.notice->pod_uid : event.pod.uid);
      if (found == gangs.end() || event.source != "slicepack") continue;
      const GangStatus& gang = *found->second;
      if (!event.notice) {
        on_pods_[&gang] = &event;
      } else if (!gang.set.empty() && is_waiter(event.notice->state)) {
        of_sets_[gang.set] = &*event.notice;
      } else {
        of_gangs_[&gang] = &*event.notice;
      }
    }
    for (const StatusSummary& summary : view.incomplete)
      incomplete_[summary.first.ref.uid] = &summary;
  }

  void apply(GangStatus& gang) const {
    const bool started = std::ranges::any_of(gang.members, &PodStatus::bound);
    gang.place_in_line.reset();
    gang.starts_by.reset();
    gang.standing.clear();
    gang.booking.clear();
    gang.notices.clear();
    if (gang.reason_code == "disagreement" || gang.reason_code == "surplus") return;
    const Notice notice = told(gang, started).value_or(guess(gang, started));
    gang.state = notice.state;
    gang.reason_code = notice.reason_code;
    gang.reason = notice.reason;
    gang.place_in_line = notice.place_in_line;
    gang.starts_by = notice.starts_by;
    if (!notice.team.empty()) gang.team = notice.team;
    for (PodStatus& member : gang.members) {
      if (!member.bound) member.reason = gang.reason;
    }
  }

  // For a pod that is in no gang.
  void apply(PodStatus& status, std::string_view scheduler) {
    const Pod& pod = *pods_.at(status.ref.uid);
    if (!pod.node.empty() || !why_not_ours(pod, scheduler).empty() ||
        (pod.resource_claims.empty() && !classifier_.classify(pod))) {
      return;
    }
    status.reason =
        pod.unschedulable_message.empty() ? "waits for kube-scheduler" : pod.unschedulable_message;
  }

 private:
  // The gang's latest notice, unless the pods show that the notice is out of date.
  [[nodiscard]] std::optional<Notice> told(const GangStatus& gang, bool started) const {
    const Notice* notice = nullptr;
    if (const auto own = of_gangs_.find(&gang); own != of_gangs_.end()) notice = own->second;
    if (const auto set = of_sets_.find(gang.set); set != of_sets_.end() && !started) {
      notice = set->second;
    }
    if (notice == nullptr || notice->state == Phase::kRunning ||
        started != (notice->state == Phase::kDegraded)) {
      return std::nullopt;
    }
    const bool filled = gang.set.empty() && gang.present >= gang.size;
    return filled && notice->reason_code == "incomplete" ? std::nullopt : std::optional(*notice);
  }

  [[nodiscard]] Notice guess(const GangStatus& gang, bool started) const {
    for (const PodStatus& member : gang.members) {
      const auto summary = incomplete_.find(member.ref.uid);
      const Pod& pod = *pods_.at(member.ref.uid);
      if (summary == incomplete_.end() ||
          (started && finishing_.contains(pod.annotations.get(keys::kAssignedGang)))) {
        continue;
      }
      const why::MembersMissing missing{
          gang.present, gang.size,
          pod.controller ? std::string(kAwaitingPods) : summary->second->size_advice};
      return {.state = started ? Phase::kDegraded : Phase::kIncomplete,
              .reason_code = "incomplete",
              .reason = describe(missing, Detail::kFull)};
    }
    const auto found = on_pods_.find(&gang);
    const Remark* last = found == on_pods_.end() ? nullptr : found->second;
    if (std::ranges::all_of(gang.members, &PodStatus::bound) &&
        (last == nullptr || last->reason != "GangDegraded")) {
      return {.state = Phase::kRunning};
    }
    const bool infeasible = last != nullptr && last->reason == "GangInfeasible";
    return {.state = started      ? Phase::kDegraded
                     : infeasible ? Phase::kInfeasible
                                  : Phase::kWaiting,
            .reason_code = "not_reported",
            .reason = last != nullptr
                          ? "slicepack last said: " + last->message
                          : "slicepack has not reported on it yet, which takes a few seconds"};
  }

  std::unordered_map<std::string_view, const Pod*> pods_;
  std::set<std::string_view> finishing_;  // Gangs in which a member has succeeded.
  std::unordered_map<std::string_view, const StatusSummary*> incomplete_;
  std::map<const GangStatus*, const Remark*> on_pods_;
  std::map<const GangStatus*, const Notice*> of_gangs_;
  std::map<std::string, const Notice*> of_sets_;
  Classifier classifier_;
};

void add_report(const TenantReport& report, Snapshot& view) {
  view.usage = report.usage;
  view.teams = report.teams;
  view.shapes = report.shapes;
  for (GangStatus& gang : view.gangs) {
    if (!report.teams.empty()) gang.team = report.teams.front().chips.team;
    // The report may be some seconds older than the pods.
    if (is_waiter(gang.state)) continue;
    for (const PodStatus& member : gang.members) {
      if (const auto found = report.standings.find(member.ref.uid); found != report.standings.end())
        gang.standing = found->second;
    }
  }
}

}  // namespace

Snapshot view_of_namespace(Config config, const std::vector<Pod>& pods, std::vector<Remark> events,
                           Time now, CatalogSnapshot claims) {
  const std::string scheduler = config.scheduler_name;
  Snapshot view =
      view_from_outside(std::move(config), {}, pods, std::move(events), now, std::move(claims));
  view.is_of_namespace = true;
  view.usage.reset();
  view.teams.clear();
  view.bookings.clear();
  Correction correction(view, pods);
  for (GangStatus& gang : view.gangs) correction.apply(gang);
  for (PodStatus& pod : view.singles) correction.apply(pod, scheduler);
  for (KnownPod& pod : view.pods) correction.apply(pod.status, scheduler);
  for (const Remark& event : view.remarks | std::views::reverse) {
    if (event.tenant_report.empty()) continue;
    const auto report = parse_tenant_report(event.tenant_report);
    if (!report || report->scheduler != scheduler) continue;
    add_report(*report, view);
    view.reported_at = event.time;
    break;
  }
  return view;
}

}  // namespace slicepack
