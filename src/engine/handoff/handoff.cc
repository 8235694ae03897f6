#include "engine/handoff/handoff.h"

#include "engine/core/invariant.h"
#include "engine/handoff/conditions.h"

namespace slicepack::engine {

void Handoff::put_pod(const PodUpdate& update) {
  const PodRecord& record = *update.record;
  const Gang* gang = modules_.gangs.gang_of(record);
  // The barrier, or a preemption, may have waited for the gang to be beyond doubt.
  if (update.newly_confirmed && gang != nullptr) modules_.context.agenda.review(gang->group->id);
  if (update.changed) parts_.singles.reconsider(record);
  parts_.nominator.observe(record);
  if (record.pod.unschedulable_message != update.old_message) {
    parts_.vetter.observe_message(record, update.old_message);
  }
  if (gang != nullptr) parts_.refusals.observe(update);
}

void Handoff::close(const PodRecord& record, bool by_us) {
  const std::string& node = record.pod.node;
  if (by_us) parts_.calls.succeed(record.id);
  parts_.calls.fail(
      record.id, "pod_gone",
      node.empty() ? "the pod is deleted or finished" : "the pod is bound to " + node);
  parts_.allocations.review(record);
  parts_.singles.forget(record);
  parts_.overtaker.forget(record.id);
  parts_.barrier.forget(record.id);
  parts_.waves.forget(record.id);
  parts_.refusals.forget(record.id);
  parts_.vetter.forget(record.id);
  parts_.nominator.forget(record.id);
  parts_.permits.forget(record.id);
}

void Handoff::note_new_mode() {
  for (const auto& [id, record] : modules_.cache.tracked()) {
    if (!modules_.context.active() || !record->pending || !record->ours || record->membership)
      continue;
    // An earlier leader, or this replica in an earlier term, may have rejected the pod for a reason
    // that no longer holds.
    if (parts_.sleepers.contains(id) || is_ours(record->pod.unschedulable_message)) {
      parts_.sleepers.add(*record);
    }
  }
  parts_.sleepers.note_any_room_may_be_free();
}

void Handoff::observe_call(const PodRecord& record, std::span<const std::string> offered) {
  parts_.pace.note_call();
  parts_.overtaker.restart(record.id);
  parts_.allocations.review(record);
  parts_.vetter.observe_call(record);
  if (modules_.gangs.gang_of(record) != nullptr) parts_.vetter.observe_offer(record, offered);
}

void Handoff::review(const PodRecord& record) {
  parts_.calls.review(record.id);
  if (!record.ours) return;
  if (!is_direct(record)) parts_.waves.assign(record);
  follow_slot(record);
  parts_.allocations.review(record);
  if (parts_.vetter.expire_refusals(record)) parts_.singles.note_refusals_expired(record);
  parts_.refusals.review(record);
  parts_.singles.review(record);
  parts_.overtaker.review(record);
  parts_.nominator.review(record);
}

bool Handoff::is_direct(const PodRecord& record) const {
  const Gang* gang = modules_.gangs.gang_of(record);
  return gang != nullptr && modules_.direct.takes(gang->group->id);
}

// A member is sent to its slot only once the room there is free, and its wave has come. A member
// that is bound directly is not sent at all.
std::optional<HostId> Handoff::host_for(const PodRecord& record) const {
  const Slot* slot = modules_.slot_of(record);
  if (slot == nullptr || !slot->is_open()) return std::nullopt;
  if (is_direct(record)) return std::nullopt;
  const bool sent = parts_.permits.planned(record.id) == slot->host;
  return sent || parts_.waves.may_come(record) ? std::optional(slot->host) : std::nullopt;
}

// Nominates a member whose slot has moved, and fails a call for the old host.
void Handoff::follow_slot(const PodRecord& record) {
  const auto host = host_for(record);
  if (record.bound() || host == parts_.permits.planned(record.id)) return;
  parts_.permits.plan(record.id, host);
  parts_.refusals.forget(record.id);
  parts_.barrier.forget(record.id);
  if (parts_.calls.has_call(record.id)) {
    parts_.calls.fail(
        record.id, "reservation_dropped",
        (host ? "the gang's plan has changed: " : "the gang's reservation was dropped: ") +
            modules_.reasons.text(record, Detail::kStable));
  }
  parts_.nominator.aim(record.id, host ? modules_.fleet().find(*host)->name() : "");
}

void Handoff::flush() {
  parts_.nominator.send();
  parts_.allocations.flush();
  parts_.calls.flush(parts_.nominator.is_clearing());
}

void Handoff::on(const GroupRecounted& event) {
  parts_.barrier.on(event);
  if (event.was_started || !event.group->summary.started) return;
  // A started group has no assemble timeout, so its members need watching one by one.
  review_members(*event.group);
}

void Handoff::on(const PathChanged& event) {
  parts_.barrier.on(event);
  review_members(*event.group);
}

void Handoff::review_members(const GangGroup& group) {
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* record : gang->summary.unbound)
      modules_.context.agenda.review(record->id);
  }
}

void Handoff::on(const BindingBegan& event) {
  const PodRecord& record = *event.pod;
  // A direct binding can come before the member's review, which would fail its call for another
  // host.
  if (!parts_.permits.allows(record.id, modules_.fleet().find(record.node())->id))
    parts_.calls.fail(record.id, "bound_elsewhere", "the pod is bound to " + record.node());
  parts_.permits.forget(record.id);
  parts_.refusals.forget(record.id);
  parts_.nominator.note_binding(record.id);
  parts_.singles.let_go(record);
}

void Handoff::on(const BindingRefused& event) {
  parts_.overtaker.note_refusal(event.pod->id);
  parts_.calls.fail(event.pod->id, "api_refused",
                    "the API server refused the binding: " + event.error);
}

void Handoff::check_invariants() const {
  parts_.calls.check_invariants();
  parts_.barrier.check_invariants();
  size_t pending = 0;
  for (const auto& [id, record] : modules_.cache.tracked()) {
    if (!record->pending) continue;
    ++pending;
    invariant(record->bound() || parts_.permits.planned(id) == host_for(*record),
              "handoff: a member is sent to the host of its slot");
  }
  invariant(
      std::max({parts_.permits.size(), parts_.calls.size(), parts_.nominator.size(),
                parts_.vetter.size(), parts_.refusals.size(), parts_.sleepers.size(),
                parts_.singles.size(), parts_.waves.size(), parts_.overtaker.size()}) <= pending,
      "handoff: only pending pods have records");
}

}  // namespace slicepack::engine
