#include "engine/schedule/admission.h"

#include <algorithm>

#include "engine/schedule/apply.h"
#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/drafts.h"
#include "engine/workloads/followers.h"
#include "placement/rules/affinity.h"

namespace slicepack::engine {

void Admission::review(Workload& workload) {
  const GangGroup& group = *workload.group;
  Ledger& ledger = facts_.ledger;
  behind_predecessors_.erase(group.id);
  spare_workers_.erase(group.id);
  workload.awaits_lost_pod = false;
  if (group.summary.active.empty()) {
    stand_aside(parts_, workload, std::nullopt);
    return facts_.context.agenda.cancel(group.id);
  }
  // While the engine is inactive the group's room stays held, so that a pause changes nothing.
  if (!facts_.context.active()) {
    if (facts_.context.mode() != Mode::kStandby && !group.summary.started &&
        !ledger.reservations.of(group.id).empty())
      ledger.holds.take(facts_.context.new_id<HoldId>(),
                        parts_.workloads.hold_on_own_room(workload));
    ledger.reservations.release_all(group.id);
    ledger.holds.keep_vacated(group.id, {});
    return parts_.queue.dequeue(workload, wait_reason(facts_.context.why_inactive()));
  }
  if (group.summary.started) return ledger.reservations.refit(group);

  if (auto reason = blocker(workload)) return stand_aside(parts_, workload, std::move(reason));
  refit_unstarted(group);
  workload.awaits_lost_pod = awaits_lost_pod(facts_, group);
  if (workload.awaits_lost_pod) behind_predecessors_.insert(group.id);
  if (ledger.reservations.of(group.id).empty()) return parts_.queue.enqueue(workload);
  parts_.queue.dequeue(workload, nullptr);
}

// Any change to a host ends the reservation, though it may be harmless, as when GKE forms a slice.
// The group must not have to win its room anew, as it may have waited or evicted for it.
void Admission::refit_unstarted(const GangGroup& group) {
  Ledger& ledger = facts_.ledger;
  std::optional<Room> room;
  if (ledger.reservations.has_changed_host(group.id)) room = ledger.room_of(group);
  ledger.reservations.refit(group);
  if (room && ledger.reservations.of(group.id).empty()) ledger.holds.keep_vacated(group.id, *room);
}

void Admission::review_started(Workload& workload) {
  const GangGroup& group = *workload.group;
  Ledger& ledger = facts_.ledger;
  evict_jobs_with_stale_followers(facts_, parts_.workloads.restarts, workload);
  if (auto reason = parts_.workloads.stand_ins.objection(group))
    return stand_aside(parts_, workload, std::move(reason));
  if (group.summary.backing == Backing::kTooFew) {
    stand_aside(parts_, workload, group.summary.incomplete);
    return parts_.workloads.note_room(workload);
  }
  const std::optional<Room>& room = workload.run->room;
  if (lacks_room(facts_, group)) {
    if (room) ledger.holds.keep_vacated(group.id, room->without(ledger.room_of(group)));
    return parts_.queue.enqueue(workload);
  }
  ledger.holds.keep_vacated(group.id, {});
  if (!group.is_whole()) parts_.workloads.note_room(workload);
  const Damage& damage = parts_.workloads.damage;
  if (!damage.due_for_relocation(workload).empty() || !damage.on_failing_hosts(workload).empty())
    return parts_.queue.enqueue(workload);
  ledger.holds.drop(group.id);
  parts_.queue.dequeue(workload, nullptr);
}

// What keeps an unstarted group from having room, other than a shortage of room.
std::optional<Reason> Admission::blocker(Workload& workload) {
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  const auto is_suspended = [this](const Gang* gang) {
    return facts_.commit.evictor.is_being_suspended(*gang->summary.lead);
  };
  if (group.evicting() || std::ranges::any_of(summary.active, is_suspended))
    return why::BeingEvicted();
  if (summary.disagreement) return summary.disagreement;
  // Room would be wasted on the pods of a deleted workload. Orphaned pods stay, and go on later.
  const auto gone_by = facts_.cache.layouts.collected_by(summary.active.front()->summary.lead->id);
  if (gone_by && !facts_.due(group, *gone_by)) return why::AwaitsOwner();
  if (const std::string& workload_id = summary.active.front()->summary.lead->membership->adds_to;
      !workload_id.empty()) {
    spare_workers_.insert(group.id);
    if (facts_.gangs.started_gang(group.ns, workload_id) == nullptr) return why::SpareWorker();
  }
  if (const Elasticity& elastic = workload.elastic;
      elastic.awaits_set &&
      (!elastic.first || facts_.ledger.reservations.of(*elastic.first).empty()))
    return waiting_for_set(group);
  if (auto reason = parts_.workloads.stand_ins.objection(group)) return reason;
  if (auto reason = lacking_members(workload)) return reason;
  const auto rejected = [](const PodRecord& record) { return record.vetting().rejected; };
  if (const PodRecord* record = group.find_unbound(rejected))
    return why::Refused{.pod = record->pod.ref.name, .message = record->pod.unschedulable_message};
  if (std::ranges::any_of(summary.active, [&](const Gang* g) { return has_predecessors(*g); })) {
    behind_predecessors_.insert(group.id);
    return why::Predecessors();
  }
  return facts_.due(group, workload.history.backoff.until) ? std::nullopt
                                                           : backoff::cause_of(workload);
}

std::optional<Reason> Admission::lacking_members(Workload& workload) const {
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  if (!summary.incomplete || summary.backing == Backing::kTooFew ||
      parts_.workloads.incomplete.must_rest(group))
    return summary.incomplete;
  const bool is_unknown = std::ranges::any_of(summary.active, [&](const Gang* gang) {
    // Pins that straddle slices leave a fragment of a gang on each, and a fragment must not keep
    // its slice.
    const bool fragment = gang->summary.pinned && !gang->summary.lead->membership->part;
    return gang->summary.spec.size == 0 || gang->summary.unbound.empty() ||
           (summary.together && (fragment || !is_tpu_gang(*gang)));
  });
  // A gang that stays incomplete while it waits would only time out once it got room.
  const Reservations& reservations = facts_.ledger.reservations;
  workload.history.timed_out |=
      summary.together &&
      (reservations.of(group.id).empty() || !reservations.forming(group.id).empty()) &&
      facts_.due(group, group.changed_at + facts_.config().assemble_timeout);
  return is_unknown || (summary.together && workload.history.timed_out) ? summary.incomplete
                                                                        : std::nullopt;
}

// Required affinity to its own labels would pull the gang to wherever its earlier pods still are.
bool Admission::has_predecessors(const Gang& gang) const {
  const auto& leaving = facts_.cache.leaving(gang.ns);
  const Catalog& catalog = facts_.fleet().catalog();
  const Footprint& pod = *gang.summary.first->footprint;
  return rules::attracts(catalog, pod, pod) &&
         std::ranges::any_of(leaving, [&](const PodRecord* other) {
           return rules::attracts(catalog, *other->footprint, pod) &&
                  facts_.fleet().find(other->pod.node)->present;
         });
}

void Admission::note_start(const GangGroup& group) {
  for (const GroupId id : spare_workers_) {
    if (facts_.gangs.find(id)->ns == group.ns) facts_.context.agenda.review(id);
  }
}

void Admission::note_leaving_pod() {
  for (const GroupId group : behind_predecessors_) facts_.context.agenda.review(group);
}

}  // namespace slicepack::engine
