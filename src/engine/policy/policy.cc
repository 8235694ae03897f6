#include "engine/policy/policy.h"

#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {

void Policy::forget(GroupId group) {
  parts_.restarts.forget(group);
  parts_.queue.forget(group);
  parts_.backoffs.reset(group);
  parts_.preemption.forget(group);
  parts_.pacer.forget(group);
  parts_.teams.forget(group);
  parts_.expediter.forget(group);
  gated_.erase(group);
}

void Policy::begin_round(const Gate& gate) {
  parts_.teams.recount();
  parts_.expediter.swap_places();
  round_.emplace(parts_, admission_, gate, gated_);
}

bool Policy::advance_round() {
  if (!round_->advance()) round_.reset();
  return round_.has_value();
}

void Policy::draft_again(GroupId group) {
  parts_.queue.invalidate_request(group);
  parts_.queue.replan(group);
  parts_.rooms.context.agenda.review(group);
}

void Policy::on(const CatalogChanged& /*event*/) {
  for (const auto& [key, waiter] : parts_.queue.line()) {
    if (key.started || (waiter->request && waiter->request->has_rules())) draft_again(key.group);
  }
}

void Policy::on(const LikenessChanged& /*event*/) {
  for (const auto& [key, waiter] : parts_.queue.line()) draft_again(key.group);
}

// It comes before the reservations on those hosts are dropped.
void Policy::on(const FormingFailed& event) {
  for (const HostId host : event.hosts) {
    for (const Load& load : parts_.rooms.fleet().find(host)->loads) {
      const auto group = load.owner.as<GroupId>();
      if (group && load.kind == LoadKind::kReserved && parts_.preemption.has_evicted(*group))
        parts_.backoffs.note_eviction_in_vain(*group);
    }
  }
}

void Policy::on(const FleetChanged& /*event*/) {
  parts_.queue.note({.fleet_changed = true});
  parts_.stand_ins.note_fleet_change();
  parts_.teams.note_fleet_change();
}

void Policy::on(const Released& event) {
  parts_.queue.invalidate_plan(event.group);
  parts_.teams.touch(event.group);
}

void Policy::on(const GangLeft& event) {
  if (event.dissolved) parts_.repair.forget(event.gang);
}

void Policy::on(const GroupRecounted& event) {
  const GangGroup& group = *event.group;
  parts_.teams.touch(group.id);
  parts_.queue.invalidate_request(group.id);
  parts_.queue.invalidate_plan(group.id);
  // What was planned around bound members is no start for a gang that is free to move.
  if (event.was_started && !group.summary.started) {
    parts_.rooms.ledger.reservations.release_all(group.id);
  }
  if (!event.members_changed) return;
  parts_.backoffs.reset(group.id);
  parts_.preemption.forget(group.id);
  parts_.holds.disturb(group.id);
}

void Policy::on(const Displaced& event) {
  parts_.restarts.on(event);
  parts_.holds.on(event);
  if (round_ && event.owner.is<GroupId>()) round_->note_lost_reservation();
}

// Only now can the pod be a victim, so whoever may displace it must look again.
void Policy::on(const BindingEnded& event) {
  const PodRecord& pod = *event.pod;
  if (outranks({parts_.rooms.cache.highest_priority()}, contender(pod)) ||
      !parts_.rooms.config().teams.empty() || pod.terms().interruptible == true ||
      parts_.incomplete.any_overdue()) {
    parts_.queue.note_freed(event.host);
  }
}

void Policy::on(const BindingRefused& event) {
  parts_.restarts.on(event);
  if (const Gang* gang = parts_.rooms.gangs.gang_of(*event.pod)) {
    const GroupId group = gang->group->id;
    parts_.backoffs.begin_after_refused_binding(group, {event.pod->pod.ref.name, event.error},
                                                parts_.preemption.has_evicted(group));
  }
}

void Policy::on(const DryRunEnded& event) {
  parts_.holds.disturb(event.asker);
  replan(event.asker);
}

void Policy::wake(GroupId group) {
  parts_.rooms.context.agenda.review(group);
  if (parts_.queue.of(group).key) parts_.queue.replan(group);
}

void Policy::note_refusal(const Gang& gang, why::Refused refusal) {
  const GangGroup& group = *gang.group;
  Reservations& reservations = parts_.rooms.ledger.reservations;
  parts_.backoffs.set_cause(group.id, std::move(refusal));
  parts_.queue.invalidate_request(group.id);
  if (group.summary.started) {
    reservations.release(gang);
  } else if (parts_.backoffs.count_refused_plan(group.id)) {
    reservations.release_all(group.id);
  } else {
    admission_.back_off(group);
  }
  parts_.rooms.context.agenda.review(group.id);
}

void Policy::note_acceptance(GroupId group) {
  parts_.backoffs.cut_short(group);
  draft_again(group);
}

void Policy::note_refusals_expired(GroupId group) {
  parts_.backoffs.stop_avoiding(group);
  draft_again(group);
}

void Policy::note_timeout(const GangGroup& group, std::optional<why::TimedOut> cause) {
  parts_.backoffs.note_timeout(group.id);
  if (cause) {
    parts_.backoffs.set_cause(group.id, std::move(*cause));
    admission_.back_off(group);
  }
  parts_.rooms.context.agenda.review(group.id);
}

void Policy::note_vetted(const GangGroup& group) {
  parts_.rooms.context.agenda.review(group.id);
  const bool has_victims = parts_.victims.could_evict_anyone(group) || parts_.moves.may_help(group);
  if (has_victims && is_vetted(parts_.rooms.cache, group)) replan(group.id);
}

void Policy::retry_gated() {
  for (const GroupId group : std::exchange(gated_, {})) replan(group);
}

SingleFit Policy::fit_of(const PodRecord& single, Owners gone) const {
  gone.merge(parts_.holds.passed_by(contender(single)));
  const Loads& loads = parts_.rooms.ledger.loads;
  if (loads.steered_to(single.id) || loads.nominees().contains(single.id)) gone.insert(single.id);
  return {parts_.rooms.fleet(), single, std::move(gone)};
}

void Policy::check_invariants() const {
  parts_.queue.check_invariants();
  parts_.holds.check_invariants();
  parts_.restarts.check_invariants();
  invariant(!round_ && !needs_round(), "policy: the queue has been served");
  for (const auto& [id, group] : parts_.rooms.gangs.groups()) {
    if (group.summary.started || group.summary.active.empty()) continue;
    const Waiter& waiter = parts_.queue.of(id);
    const bool reserved = !parts_.rooms.ledger.reservations.of(id).empty();
    invariant(!(reserved && waiter.key), "policy: an unstarted group with room does not queue");
    invariant(reserved || waiter.reason, "policy: a group without room has a reason");
  }
}

}  // namespace slicepack::engine
