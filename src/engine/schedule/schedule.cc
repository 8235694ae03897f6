#include "engine/schedule/schedule.h"

#include "engine/core/invariant.h"
#include "engine/schedule/apply.h"
#include "engine/schedule/move.h"
#include "engine/schedule/pass.h"
#include "engine/schedule/victims.h"
#include "engine/workloads/backoff.h"

namespace slicepack::engine {
namespace {

// This often, every waiter is planned afresh, whatever the memo says.
constexpr Duration kRefreshInterval = std::chrono::minutes(5);

void set_member(std::set<GroupId>& groups, GroupId group, bool is_member) {
  if (is_member) {
    groups.insert(group);
  } else {
    groups.erase(group);
  }
}

}  // namespace

void Schedule::review(const GangGroup& group) {
  const Facts& facts = parts_.facts;
  Workload& workload = parts_.workloads.of(group);
  mark_stale();
  parts_.quota.touch(group.id);
  admission_.review(workload);

  const bool has_room = parts_.workloads.has_room(workload);
  if (!has_room) workload.seniority().loan.reset();
  set_member(parts_.guests, group.id, workload.seniority().loan.has_value());
  set_member(parts_.interruptible, group.id, is_willing_to_move(parts_.workloads, workload));
  set_member(parts_.overrunning, group.id, is_past_max_runtime(facts, parts_.quota, workload));
  if (!has_room) return;
  // Called only for their alarms, which have the group reviewed when time changes an answer.
  has_had_its_time(facts, workload);
  has_outstayed_loan(facts, workload);
  note_possible_victim();
}

void Schedule::review_started(const GangGroup& group) {
  admission_.review_started(parts_.workloads.of(group));
}

void Schedule::forget(GroupId group) {
  parts_.queue.forget(group);
  parts_.budget.forget(group);
  parts_.quota.forget(group);
}

void Schedule::note_alarm() {
  parts_.settled_under.reset();
  mark_stale();
}

bool Schedule::needs_pass() const {
  const Facts& facts = parts_.facts;
  return facts.context.active() &&
         (is_stale_ || facts.fleet().has_changed_hosts() || parts_.quota.is_stale() ||
          parts_.budget.is_quantum_due() || lowest_priorities_ != lowest_priorities(facts.cache));
}

void Schedule::run_pass(const Gate& gate, const std::function<void()>& deliver) {
  const Facts& facts = parts_.facts;
  if (!std::exchange(is_quota_checked_, true)) quota_check_.run(facts);
  if (parts_.queue.empty() || facts.now() >= refreshed_at_ + kRefreshInterval) {
    refreshed_at_ = facts.now();
    parts_.queue.expire_asks();
    parts_.memo.expire();
    parts_.settled_under.reset();
  }
  lowest_priorities_ = lowest_priorities(facts.cache);
  recount();
  // A pass reports its own changes, so the events that it publishes do not call for another.
  const bool has_changed = Pass(parts_, gate).run(deliver);
  is_stale_ = has_changed;
  if (!has_changed && !parts_.budget.has_lines() &&
      std::exchange(parts_.has_forgotten_holds, false))
    note_alarm();
  if (parts_.queue.empty()) return facts.context.agenda.cancel(SettleDue::kPass);
  facts.context.agenda.set(SettleDue::kPass, refreshed_at_ + kRefreshInterval);
}

void Schedule::recount() {
  parts_.bookings.review_times();
  parts_.quota.recount();
}

bool Schedule::choose_booked_slices() {
  const bool has_changed = parts_.facts.context.active() && parts_.bookings.choose_slices();
  is_stale_ |= has_changed;
  return has_changed;
}

void Schedule::note_new_settings() {
  parts_.quota.reset();
  parts_.bookings.reset();
  parts_.queue.expire_asks();
  parts_.memo.clear();
  parts_.settled_under.reset();
  is_quota_checked_ = false;
  mark_stale();
}

void Schedule::hand_over() {
  for (const auto& [id, group] : parts_.facts.gangs.groups()) parts_.facts.ledger.holds.drop(id);
  parts_.quota.reset();
  parts_.bookings.reset();
}

// A group that has lost its last bound member is free to move, so it drops the room that was
// planned around its bound members.
void Schedule::on(const GroupRecounted& event) {
  if (event.was_started != event.group->summary.started) admission_.note_start(*event.group);
  if (!event.was_started || event.group->summary.started) return;
  Ledger& ledger = parts_.facts.ledger;
  ledger.reservations.release_all(event.group->id);
  ledger.holds.keep_vacated(event.group->id, {});
}

void Schedule::on(const BindingDenied& event) {
  const Gang* gang = parts_.facts.gangs.gang_of(*event.pod);
  if (gang == nullptr || !parts_.queue.of(gang->group->id).is_queued) return;
  Workload& workload = parts_.workloads.of(*gang->group);
  state::Backoff& record = workload.history.backoff;
  if (record.until > parts_.facts.now()) return;
  record.cause = backoff::failure_of(why::BindingRefused{event.pod->pod.ref.name, event.error});
  backoff::begin(parts_.facts.context, workload);
}

void Schedule::note_refusal(const Gang& gang, const why::Refused& refusal) {
  const GangGroup& group = *gang.group;
  Workload& workload = parts_.workloads.of(group);
  Reservations& reservations = parts_.facts.ledger.reservations;
  workload.history.backoff.cause = backoff::failure_of(refusal);
  workload.history.backoff.failed_at = parts_.facts.now();
  if (group.summary.started) {
    reservations.release(gang);
    if (workload.history.has_evicted)
      backoff::note_eviction_in_vain(parts_.facts.context, workload);
  } else if (backoff::count_refused_plan(workload)) {
    reservations.release_all(group.id);
  } else {
    back_off(parts_, workload);
  }
  parts_.facts.context.agenda.review(group.id);
}

void Schedule::avoid_slice(const GangGroup& group, const Slice& slice) {
  parts_.workloads.of(group).avoided_slices.insert(slice.key);
}

void Schedule::note_acceptance(const GangGroup& group) {
  backoff::cut_short(parts_.facts.context, parts_.workloads.of(group));
  parts_.facts.context.agenda.review(group.id);
}

void Schedule::note_refusals_expired(const GangGroup& group) {
  parts_.workloads.of(group).avoided_slices.clear();
  parts_.facts.context.agenda.review(group.id);
}

void Schedule::note_timeout(const GangGroup& group, const std::optional<why::TimedOut>& cause) {
  Workload& workload = parts_.workloads.of(group);
  workload.history.timed_out = true;
  if (cause) {
    workload.history.backoff.cause = backoff::failure_of(*cause);
    back_off(parts_, workload);
  }
  parts_.facts.context.agenda.review(group.id);
}

SingleFit Schedule::fit_of(const PodRecord& single, Owners gone) const {
  const Ledger& ledger = parts_.facts.ledger;
  for (const auto& [id, priority] : ledger.loads.nominees()) {
    if (id == single.id || single.pod.priority > priority) gone.insert(id);
  }
  if (ledger.loads.steered_to(single.id)) gone.insert(single.id);
  Owners lower_holds;
  if (!ledger.holds.all().empty()) {
    const Contender self = parts_.quota.contender_of(single.id);
    for (const auto& [id, hold] : ledger.holds.all()) {
      if (may_take(self, parts_.quota.contender_of(id))) lower_holds.insert(id);
    }
  }
  // Like a gang, a pod with chips leaves held room alone while it has as good room elsewhere. If
  // kube-scheduler refuses that room, the pod joins the queue, where it may pass the holds.
  const Fleet& fleet = parts_.facts.fleet();
  if (!lower_holds.empty() &&
      (!single.has_chips || !SingleFit(fleet, single, *single.need, gone).has_first_choice()))
    gone.merge(lower_holds);
  return {fleet, single, *single.need, std::move(gone), &parts_.hazards};
}

void Schedule::check_invariants() const {
  const Facts& facts = parts_.facts;
  invariant(!needs_pass(), "schedule: the plan is up to date");
  for (const auto& [id, group] : facts.gangs.groups()) {
    const Waiter& waiter = parts_.queue.of(id);
    invariant(facts.context.active() || !waiter.is_queued,
              "schedule: nobody queues while the engine is inactive");
    invariant(waiter.is_queued || facts.ledger.holds.of(id) == nullptr || !facts.context.active(),
              "schedule: only a waiter has a hold");
    if (group.summary.started || group.summary.active.empty()) continue;
    const bool reserved = !facts.ledger.reservations.of(id).empty();
    invariant(!(reserved && waiter.is_queued),
              "schedule: an unstarted group with room does not queue");
    invariant(reserved || waiter.reason, "schedule: a group without room has a reason");
  }
}

void Schedule::check_plan(const Gate& gate) {
  if (!parts_.facts.context.active()) return;
  parts_.quota.check_counts();
  // On a copy of the queue, so that the check refreshes no cached request.
  recount();
  Queue kept = parts_.queue;
  parts_.queue.expire_asks();
  const GangGroup* unsettled = Pass(parts_, gate).find_unsettled();
  parts_.queue = std::move(kept);
  if (unsettled != nullptr)
    throw std::logic_error("schedule: the memo hides a change for " + unsettled->full_name());
}

}  // namespace slicepack::engine
