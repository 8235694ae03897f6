#include "engine/status/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/schedule/victims.h"
#include "engine/status/booking_survey.h"
#include "engine/status/check_cost.h"
#include "engine/status/fleet_survey.h"
#include "engine/status/forecast.h"
#include "engine/status/places.h"
#include "engine/status/usage_survey.h"
#include "engine/status/walk.h"
#include "engine/workloads/drafts.h"
#include "model/time_text.h"

namespace slicepack::engine {
namespace {

// Names a restart hold in the waiter's way. The other reasons call that room "in use", though no
// pod shows there.
std::string restarts_in_the_way(const StatusModules& modules, const GangGroup& waiter) {
  const Request& request = *modules.schedule.queue().of(waiter.id).ask.request;
  const Workloads& workloads = modules.schedule.workloads();
  for (const auto& [id, hold] : modules.ledger.holds.all()) {
    if (hold.kind == HoldKind::kRestart &&
        !workloads.restarts.is_for(id, workloads.of(waiter.id)) &&
        concerns(request, *modules.fleet().find(*hold.hosts.begin()))) {
      return fmt::format("; room is kept for {}, which is restarting", hold.name);
    }
  }
  return "";
}

// A hold does not keep out a higher tier, so its holder may wait for as long as higher tiers keep
// arriving.
std::string holding(const StatusModules& modules, const Hold& hold) {
  const Quota& quota = modules.schedule.quota();
  const Tier own = quota.contender_of(hold.id).tier;
  const auto is_higher = [&](OwnerId owner) {
    const bool exists = modules.gangs.find(owner) != nullptr ||
                        (owner.is<PodId>() && modules.cache.find(*owner.as<PodId>()) != nullptr);
    return exists && quota.contender_of(owner).tier > own;
  };
  for (const OwnerId owner : hold.waits_for) {
    const GangGroup* group = modules.gangs.find(owner);
    if (const std::string booking = group != nullptr ? booking_of(modules, *group) : "";
        !booking.empty())
      // The waiter's users can read this, and must not learn another team's names.
      return ", and keeping room as it frees up; it waits for a gang of " +
             (quota.team_of(group->id) == quota.team_of(hold.group) ? "booking " + booking
                                                                    : "another team's booking");
  }
  return fmt::format(", and keeping room as it frees up{}",
                     std::ranges::any_of(hold.waits_for, is_higher)
                         ? "; it waits for work that has a higher priority or a guarantee, and "
                           "more of that would go first"
                         : "");
}

std::vector<std::string> notices_for(const StatusModules& modules, const Gang& gang) {
  if (!gang.started() || gang.summary.evicting) return {};
  std::vector<std::string> notices = booking_notices(modules, gang);
  const Workload& workload = modules.schedule.workloads().of(gang.group->id);
  if (const auto end = end_of_max_runtime(modules.schedule.quota(), workload)) {
    notices.push_back(
        fmt::format("{} its team's maxRuntime at {}, and may {} be evicted for a waiter",
                    *end > modules.context.now() ? "reaches" : "reached", format_timestamp(*end),
                    *end > modules.context.now() ? "then" : "now"));
  }
  return notices;
}

// The earliest time since which an incomplete gang has been in any waiter's way.
std::optional<Time> oldest_incomplete(const StatusModules& modules) {
  std::set<std::string_view> blamed;
  for (const Waiter* waiter : modules.schedule.queue().line()) {
    if (waiter->reason && waiter->reason->blocker &&
        (waiter->reason->blocker->kind == why::PodInTheWay::kIncomplete ||
         waiter->reason->blocker->kind == why::PodInTheWay::kUnbindable))
      blamed.insert(waiter->reason->blocker->pod);
  }
  const Workloads& workloads = modules.schedule.workloads();
  std::optional<Time> oldest;
  for (const GroupId id : workloads.incomplete.named()) {
    if (blamed.contains(modules.gangs.find(id)->full_name()))
      oldest = std::min(oldest.value_or(Time::max()), *workloads.of(id).history.incomplete_since);
  }
  return oldest;
}

// Returns ids, so that the list can be kept while gangs come and go.
std::vector<std::pair<GroupId, GangId>> gangs_by_priority_and_age(const Gangs& gangs) {
  std::vector<std::tuple<int64_t, Time, size_t, GroupId, GangId>> ranked;
  for (const auto& [id, group] : gangs.groups()) {
    for (const Gang* gang : group.gangs) {
      if (gang->members.empty()) continue;
      ranked.emplace_back(-int64_t{group.summary.priorities.of_all()},
                          gang->members.front()->pod.created, ranked.size(), id, gang->id);
    }
  }
  std::ranges::sort(ranked);
  std::vector<std::pair<GroupId, GangId>> ids;
  ids.reserve(ranked.size());
  for (const auto& [priority, created, position, group, gang] : ranked)
    ids.emplace_back(group, gang);
  return ids;
}

// Null if the gang has gone, or has no live member left.
const Gang* find_live_gang(const Gangs& gangs, GroupId group_id, GangId id) {
  const GangGroup* group = gangs.find(group_id);
  if (group == nullptr) return nullptr;
  const auto gang = std::ranges::find(group->gangs, id, &Gang::id);
  return gang == group->gangs.end() || (*gang)->members.empty() ? nullptr : *gang;
}

std::string last_verdict(const Pod& pod) {
  return "checking its rules on every node takes too long for a report; " +
         (pod.unschedulable_message.empty() ? "it waits for kube-scheduler"
                                            : "kube-scheduler says: " + pod.unschedulable_message);
}

}  // namespace

// Whether the pod is in no gang, and only a lack of room can keep it waiting.
bool Survey::is_free_single(const PodRecord& record) const {
  return !record.membership && record.need && !record.pod.gated && modules_.context.active();
}

std::optional<std::string> Survey::best_node(const PodRecord& record) const {
  if (record.bound()) return record.node();
  if (!record.ours || !record.pending) return std::nullopt;
  if (const Slot* slot = modules_.ledger.reservations.slot_of(record); slot && slot->is_open()) {
    return modules_.fleet().find(slot->host)->name();
  }
  if (!is_free_single(record)) return std::nullopt;
  const Host* host = modules_.schedule.fit_of(record).find_best_host();
  return host != nullptr ? std::optional(host->name()) : std::nullopt;
}

PodStatus Survey::pod(const PodRecord& record) const {
  PodStatus status{.ref = record.pod.ref, .node = record.node(), .bound = record.bound()};
  if (const Gang* gang = modules_.gangs.gang_of(record)) status.gang = gang->name;
  if (record.bound()) {
    const Host* host = modules_.fleet().find(record.node());
    status.slice = record.slice;
    if (record.path) status.path = name_of(*record.path);
    status.unmodelled = record.unmodelled;
    if (status.slice.empty() && host != nullptr && host->slice() != nullptr &&
        record.pod.requests.tpus() > 0) {
      status.slice = host->slice()->name;
    }
  } else if (record.ours && record.pending) {
    status.unmodelled = modules_.cache.why_unmodelled(record).value_or(Unmodelled()).text;
    if (const Slot* slot = modules_.ledger.reservations.slot_of(record)) {
      status.node = modules_.fleet().find(slot->host)->name();
      status.slice = modules_.ledger.reservations.planned_slice(record);
    }
    if (!is_free_single(record)) {
      status.reason = reasons_.text(record, Detail::kFull);
    } else if (is_expensive_to_check(modules_.context, modules_.fleet(), *record.need,
                                     record.footprint.get())) {
      status.reason = last_verdict(record.pod);
    } else {
      const auto host = modules_.schedule.fit_of(record).best_host();
      status.reason = describe(host ? why::Planned() : host.error(), Detail::kFull);
    }
  }
  return status;
}

Reading Survey::pending_singles(std::vector<PodStatus>& pods) const {
  // Each reason costs a scan of the cluster, so pods that are alike share their reason.
  std::map<std::pair<NeedPtr, int32_t>, std::string> reasons;
  const auto add = [&](const PodRecord& record) {
    if (!record.need || record.pod.gated || !record.footprint->inert() ||
        is_expensive_to_check(modules_.context, modules_.fleet(), *record.need, nullptr)) {
      return pods.push_back(pod(record));
    }
    const auto [known, added] = reasons.try_emplace({record.need, record.pod.priority});
    if (added) known->second = pod(record).reason;
    pods.push_back({.ref = record.pod.ref, .reason = known->second});
  };
  for (const PodRecord* record : walk(modules_.cache.tracked())) {
    if (record->ours && record->pending && !record->bound() &&
        modules_.gangs.gang_of(*record) == nullptr) {
      add(*record);
    }
    co_yield {};
  }
}

GangStatus Survey::gang(const Gang& gang) const {
  const GangSummary& summary = gang.summary;
  const auto reason = reasons_.of(gang);
  const std::optional<SetMembership>& set = summary.lead->membership->set;
  GangStatus status{
      .ns = gang.ns,
      .name = gang.name,
      .set = gang.group->is_set            ? gang.group->name
             : gang.group->is_extra && set ? set->name
                                           : "",
      .state = reasons_.phase(gang, reason),
      .size = summary.spec.size,
      .present = summary.present,
      .bound = static_cast<int>(std::ranges::count_if(
          summary.bound, [](const PodRecord* record) { return !record->membership->companion; })),
      .priority = modules_.schedule.workloads().of(gang.group->id).priority(),
      .created = gang.members.front()->pod.created,
      .reason_code = reason ? std::string(code_of(*reason)) : "",
      .reason = reasons_.text(gang, Detail::kFull)};
  status.id = gang.key;
  describe_chips(modules_, gang, status);
  if (gang.started()) status.started = summary.started_at;
  if (!summary.spec.topologies.empty()) status.topology = summary.spec.topologies.front();
  status.spare = modules_.schedule.workloads().of(gang.group->id).elastic.is_spare;
  status.booking = booking_of(modules_, *gang.group);
  status.notices = notices_for(modules_, gang);
  status.put_off = modules_.schedule.is_put_off(gang.group->id);
  std::set<std::string> slices;
  if (const Reservation* reservation = modules_.ledger.reservations.of(gang.id)) {
    slices.insert_range(reservation->slices);
  }
  slices.erase("");
  status.slices.assign_range(slices);
  return status;
}

void Survey::add_slice(GangStatus& gang, const PodStatus& member) {
  const auto at = std::ranges::lower_bound(gang.slices, member.slice);
  if (!member.slice.empty() && (at == gang.slices.end() || *at != member.slice))
    gang.slices.insert(at, member.slice);
}

Reading Survey::each_gang(std::function<void(const Gang&, GangStatus)> visit) const {
  const std::unordered_map<GroupId, PlaceInLine> places = places_in_line(modules_.schedule.queue());
  co_yield {};
  std::unordered_map<GroupId, Time> starts = forecast_starts(modules_);
  add_booked_starts(modules_, starts);
  co_yield {};
  const auto ids = gangs_by_priority_and_age(modules_.gangs);
  co_yield {};
  for (const auto& [id, gang_id] : ids) {
    const Gang* each = find_live_gang(modules_.gangs, id, gang_id);
    if (each == nullptr) continue;
    GangStatus status = gang(*each);
    // The gang may have got its room since `places` and `starts` were read.
    const Waiter& waiter = modules_.schedule.queue().of(id);
    const bool waits = !each->group->summary.started && waiter.ask.request && waiter.reason;
    if (waits && starts.contains(id)) status.starts_by = starts.at(id);
    if (waits && places.contains(id)) {
      status.place_in_line = places.at(id).number;
      status.reason += restarts_in_the_way(modules_, *each->group);
      status.reason += "; " + places.at(id).text();
      const Hold* hold = modules_.ledger.holds.of(id);
      if (hold != nullptr && hold->kind == HoldKind::kWait) {
        status.reason += holding(modules_, *hold);
      }
    }
    visit(*each, std::move(status));
    co_yield {};
  }
}

Reading Survey::gangs(std::vector<GangStatus>& result) const {
  std::vector<PodId> members;
  const auto add = [&](const Gang& gang, GangStatus status) {
    result.push_back(std::move(status));
    members.assign_range(gang.members | std::views::transform(&PodRecord::id));
  };
  for (const auto piece : each_gang(add)) {
    for (const PodId id : std::exchange(members, {})) {
      if (const PodRecord* record = modules_.cache.find(id)) {
        add_slice(result.back(), result.back().members.emplace_back(pod(*record)));
      }
      co_yield piece;
    }
    co_yield piece;
  }
}

std::vector<SliceStatus> Survey::slices() const { return survey_slices(modules_); }

Reading Survey::usage(std::vector<ChipUsage>& rows) const { return survey_usage(modules_, rows); }

std::vector<BookingStatus> Survey::bookings() const { return survey_bookings(modules_); }

std::vector<KeptRoom> Survey::kept_room() const { return survey_kept_room(modules_); }

Reading Survey::totals(Totals& totals) const {
  count_slices_and_chips(modules_, totals);
  co_yield {};
  totals.oldest_incomplete = oldest_incomplete(modules_);
  totals.suspect_hosts = static_cast<int>(modules_.schedule.hazards().suspects().size());
  totals.bookings = bookings();
  totals.chip_time = modules_.meter.seen();
  totals.overcommitted = modules_.schedule.overcommitted();
  if (!modules_.context.config.teams.empty())
    co_yield std::ranges::elements_of(usage(totals.usage));
  for (const Team& team : modules_.context.config.teams) {
    for (const Chips* chips : {&team.guaranteed, &team.limit}) {
      for (const auto& [name, count] : *chips)
        totals.usage.push_back({.team = team.name, .accelerator = name});
    }
  }
  for (const GangGroup& group : walk(modules_.gangs.groups())) {
    for (const Gang* each : group.gangs) {
      if (each->members.empty()) continue;
      const auto reason = reasons_.of(*each);
      const Phase phase = reasons_.phase(*each, reason);
      ++totals.gangs[phase];
      if (reason) ++totals.waiting_by_reason[std::string(code_of(*reason))];
      if (phase == Phase::kWaiting) {
        totals.oldest_waiter =
            std::min(totals.oldest_waiter.value_or(Time::max()), group.summary.created);
      }
    }
    co_yield {};
  }
}

}  // namespace slicepack::engine
