#include "engine/policy/admission.h"

#include <algorithm>

#include "engine/policy/completion.h"
#include "placement/rules/affinity.h"

namespace slicepack::engine {

void Admission::review(const GangGroup& group) {
  parts_.incomplete.review(group);
  parts_.repair.review_stopped(group);
  review_room(group);
  parts_.lending.review(group);
  parts_.victims.review(group);
  parts_.moves.review(group);
  parts_.expediter.review(group);
}

void Admission::review_room(const GangGroup& group) {
  Reservations& reservations = rooms_.ledger.reservations;
  parts_.restarts.review(group);
  behind_predecessors_.erase(group.id);
  if (group.summary.active.empty()) {
    stand_aside(group, std::nullopt);
    parts_.stand_ins.forget(group.id);
    parts_.backoffs.forget_timeout(group.id);
    parts_.starvation.forget(group.id);
    rooms_.context.agenda.cancel(group.id);
    return;
  }
  if (!rooms_.context.active()) return stand_aside(group, rooms_.context.why_inactive());
  if (group.summary.started) return reservations.refit(group);
  if (auto reason = blocker(group)) return stand_aside(group, std::move(reason));

  refit_unstarted(group);
  if (!reservations.of(group.id).empty()) return parts_.queue.set_reason(group.id, nullptr);
  parts_.queue.enqueue(group);
  if (!parts_.queue.of(group.id).request) {
    parts_.queue.set_request(group.id, parts_.drafts.request(group, parts_.drafts.of(group)));
  }
}

// GKE changes the nodes of a slice as it forms it, and each change ends the plan. The group must
// not have to win its room anew each time, as it may have waited or evicted for it.
void Admission::refit_unstarted(const GangGroup& group) {
  Reservations& reservations = rooms_.ledger.reservations;
  const std::set<HostId> room = reservations.changed_while_forming(group.id);
  const std::string lenders = room.empty() ? "" : reservations.of(group.id).front().lenders;
  reservations.refit(group);
  if (room.empty() || !reservations.of(group.id).empty()) return;
  const std::vector<Draft> drafts = parts_.drafts.of(group);
  const Request request = parts_.drafts.request(group, drafts);
  const auto placement = parts_.holds.plan_again(request, room);
  if (!placement) return;
  parts_.grant(group, drafts, *placement);
  reservations.note_lenders(group.id, lenders);
  rooms_.context.publish(Reserved{&group, request.members(), false});
  rooms_.context.agenda.review(group.id);
}

void Admission::review_started(const GangGroup& group) {
  if (auto reason = parts_.stand_ins.objection(group)) return stand_aside(group, std::move(reason));
  review_vacancies(parts_, group);
  const bool movable = parts_.repair.review(group);
  if (lacks_room(group) || movable) return parts_.queue.enqueue(group);
  parts_.queue.dequeue(group.id);
  parts_.holds.drop(group.id);
  parts_.queue.set_reason(group.id, nullptr);
}

// What keeps an unstarted group from having room, other than the lack of it.
std::optional<Reason> Admission::blocker(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  Backoffs& backoffs = parts_.backoffs;
  if (group.evicting()) return why::BeingEvicted();
  if (summary.disagreement) return summary.disagreement;
  if (auto reason = parts_.stand_ins.objection(group)) return reason;
  if (summary.incomplete) {
    if (parts_.incomplete.must_rest(group)) return summary.incomplete;
    const bool unknown = std::ranges::any_of(summary.active, [&](const Gang* gang) {
      // Pins that straddle slices leave a fragment of a gang on each, which must not keep it.
      const bool fragment = gang->summary.pinned && !gang->summary.lead->membership->part;
      return gang->summary.spec.size == 0 ||
             (summary.together && (fragment || !is_tpu_gang(*gang)));
    });
    // A gang that stays incomplete while it waits would only time out in its turn.
    const Reservations& reservations = rooms_.ledger.reservations;
    if (summary.together &&
        (reservations.of(group.id).empty() || !reservations.forming(group.id).empty()) &&
        rooms_.due(group, group.changed_at + rooms_.config().assemble_timeout)) {
      backoffs.note_timeout(group.id);
    }
    if (unknown || (summary.together && backoffs.has_timed_out(group.id))) {
      return summary.incomplete;
    }
  }
  const auto rejected = [](const PodRecord& record) { return record.vetting().rejected; };
  if (const PodRecord* record = group.find_unbound(rejected)) {
    return why::Refused{.pod = record->pod.ref.name, .message = record->pod.unschedulable_message};
  }
  if (std::ranges::any_of(summary.active, [&](const Gang* g) { return has_predecessors(*g); })) {
    behind_predecessors_.insert(group.id);
    return why::Predecessors();
  }
  const Backoff& backoff = backoffs.of(group.id);
  return rooms_.due(group, backoff.until) ? std::nullopt : backoff.cause;
}

// Required affinity to its own labels would pull the gang to wherever its earlier pods still are.
bool Admission::has_predecessors(const Gang& gang) const {
  const auto& leaving = rooms_.cache.leaving(gang.ns);
  const Catalog& catalog = rooms_.fleet().catalog();
  const Footprint& pod = *gang.summary.first->footprint;
  return rules::attracts(catalog, pod, pod) &&
         std::ranges::any_of(leaving, [&](const PodRecord* other) {
           return rules::attracts(catalog, *other->footprint, pod) &&
                  rooms_.fleet().find(other->pod.node)->present;
         });
}

bool Admission::lacks_room(const GangGroup& group) const {
  const Reservations& reservations = rooms_.ledger.reservations;
  return std::ranges::any_of(reservations.of(group.id), &Reservation::provisional) ||
         (group.summary.gangs_missing > reservations.spare(group.id) &&
          parts_.drafts.wants_room_for_more_gangs(group)) ||
         std::ranges::any_of(group.summary.active, [&](const Gang* gang) {
           return parts_.drafts.wants_room(*gang) && reservations.of(gang->id) == nullptr;
         });
}

void Admission::stand_aside(const GangGroup& group, std::optional<Reason> reason) {
  rooms_.ledger.reservations.release_all(group.id);
  parts_.queue.dequeue(group.id);
  parts_.holds.drop(group.id);
  parts_.queue.set_reason(group.id, reason ? wait_reason(std::move(*reason)) : nullptr);
}

void Admission::back_off(const GangGroup& group) {
  parts_.backoffs.begin(group.id, parts_.preemption.has_evicted(group.id));
  stand_aside(group, parts_.backoffs.of(group.id).cause);
  rooms_.context.agenda.review(group.id);
}

void Admission::note_leaving_pod() {
  for (const GroupId group : behind_predecessors_) rooms_.context.agenda.review(group);
}

}  // namespace slicepack::engine
