#include "engine/router.h"

#include <utility>

#include "engine/core/invariant.h"
#include "engine/state/proofs.h"

namespace slicepack::engine {
namespace {

// Each group may cause a few passes. See Router::catch_up.
constexpr size_t kPassesPerGroup = 16;
constexpr size_t kSparePasses = 64;
constexpr Duration kPauseWhenCutShort = std::chrono::milliseconds(100);

// A module receives the events for which it has an `on` overload.
template <typename Module, typename Kind>
void tell(Module& module, const Kind& event) {
  if constexpr (requires { module.on(event); }) module.on(event);
}

}  // namespace

Router::Router(Config config, std::shared_ptr<Classifier> classifier)
    : context(std::move(config)), cache(context, fleet, std::move(classifier)) {}

void Router::deliver() {
  const auto tell_all = [this](const auto& event) {
    tell(cache.layouts, event);
    tell(gangs, event);
    tell(ledger, event);
    tell(commit.binder, event);
    tell(workloads, event);
    tell(saver, event);
    tell(schedule, event);
    tell(meter, event);
    tell(capacity, event);
    tell(direct, event);
    tell(status.announcer, event);
    tell(status.run_history, event);
    tell(status.rollouts, event);
    tell(status.hardware, event);
    tell(handoff, event);
  };
  while (context.has_events()) {
    schedule.mark_stale();
    for (const Event& event : std::exchange(context.events_, {})) std::visit(tell_all, event);
  }
}

void Router::set_mode(Mode mode) {
  if (std::exchange(context.mode_, mode) == mode) return;
  if (mode == Mode::kStandby) {
    // These announcements are about inputs of the same batch, from the leader term that has ended.
    std::erase_if(context.effects_, [](const Effect& effect) {
      return std::holds_alternative<Announce>(effect) ||
             std::holds_alternative<AnnounceWorkload>(effect);
    });
    commit.evictor.hand_over();
    saver.hand_over();
    schedule.hand_over();
    meter.hand_over();
    capacity.formation.hand_over();
  }
  queue_pending_singles();
  review_everything();
  commit.scheduled_condition.review_all();
  deliver();
  handoff.note_new_mode();
  // Plans end now, even if the mode changes back before the next settle.
  if (!context.active()) catch_up();
}

void Router::review_everything() {
  capacity.touch();
  schedule.mark_stale();
  for (const auto& [id, group] : gangs.groups()) context.agenda.review(id);
  for (const auto& [id, record] : cache.tracked()) {
    if (record->pending) context.agenda.review(id);
  }
}

void Router::configure(const Config& config) {
  catch_up();
  context.config_.reload(config);
  cache.note_new_teams();
  schedule.note_new_settings();
  for (const auto& [id, record] : cache.tracked()) {
    if (!record->ours) continue;
    gangs.touch(*record);
    if (record->has_chips) meter.touch(id);
    if (record->has_chips && record->need && !record->membership && !config.teams.empty())
      make_gang_of_one(*record);
  }
  review_everything();
  catch_up();
}

void Router::restore(const state::State& stored) {
  take_departures();
  queue_pending_singles();
  catch_up();
  schedule.hand_over();
  schedule.note_stored_state();
  cache.slices.restore(stored.partitions);
  capacity.formation.resume_rests();
  restore_proofs(cache, stored.proofs);
  workloads.restore(stored);
  commit.evictor.restore(stored.evictions);
  commit.dry_runs.restore(stored.denied_at);
  catch_up();
  meter.restore(stored.usage);
}

void Router::make_gang_of_one(const PodRecord& record) {
  const PodUpdate update = cache.make_gang_of_one(record);
  gangs.put_pod(update);
  meter.touch(record.id);
  ledger.charge(record);
  deliver();
  if (record.pending) handoff.put_pod(update);
}

// kube-scheduler chooses the node of a single pod that has room. A single pod with chips that has
// to wait becomes a gang of one, so that it queues and preempts in the same order as gangs.
bool Router::is_single_with_chips(const PodRecord& record) const {
  return record.pending && record.ours && record.has_chips && !record.membership && record.need &&
         !record.bound() && !record.pod.gated && !ledger.loads.steered_to(record.id);
}

void Router::queue_single(const PodRecord& record) {
  if (is_single_with_chips(record) && record.pod.nominated_node.empty())
    queue_if_it_could_fit(record);
}

void Router::queue_if_it_could_fit(const PodRecord& record) {
  if (could_ever_fit(fleet, *record.need)) return make_gang_of_one(record);
  unfit_singles_.insert(record.id);
}

// Single pods that waited while the engine was not active get their place in the first pass. Any
// nomination is then the last leader's, and promises nothing.
void Router::queue_pending_singles() {
  if (context.mode() == Mode::kStopping) return;
  for (const auto& [id, record] : cache.tracked()) {
    if (is_single_with_chips(*record)) queue_if_it_could_fit(*record);
  }
}

void Router::queue_singles_that_now_fit() {
  if (!context.active() || std::exchange(unfit_at_edition_, fleet.edition()) == fleet.edition())
    return;
  for (const PodId id : std::exchange(unfit_singles_, {})) {
    if (const PodRecord* record = cache.find(id)) queue_single(*record);
  }
}

void Router::put_node(Node node) {
  workloads.hosts.note_node(fleet.find(node.name), &node);
  capacity.marks.read(node);
  capacity.touch();
  if (const Host* host = cache.put_node(std::move(node))) ledger.note_change(*host);
  deliver();
}

void Router::remove_node(const std::string& name) {
  workloads.hosts.note_node(fleet.find(name), nullptr);
  if (const Host* host = fleet.find(name)) ledger.note_change(*host);
  cache.remove_node(name);
  capacity.marks.forget(name);
  deliver();
}

void Router::see_pod(Pod pod) {
  const bool ends = pod.terminating || pod.phase != PodPhase::kActive;
  const PodRecord* record = ends ? cache.find(pod.ref.uid) : nullptr;
  if (departures_.may_hold(record)) return departures_.hold(*record, std::move(pod));
  take_departures();
  put_pod(std::move(pod), Source::kWatch);
}

void Router::see_deletion(const std::string& uid) {
  const PodRecord* known = cache.find(uid);
  if (departures_.may_hold(known)) return departures_.hold(*known, uid);
  take_departures();
  if (const PodRecord* record = cache.find(uid)) remove_pod(*record, /*tombstone=*/true);
}

void Router::take_departures() {
  for (Departures::Change& change : departures_.take()) {
    if (Pod* pod = std::get_if<Pod>(&change)) {
      put_pod(std::move(*pod), Source::kWatch);
    } else if (const PodRecord* record = cache.find(std::get<std::string>(change))) {
      remove_pod(*record, /*tombstone=*/true);
    }
  }
}

void Router::put_pod(Pod pod, Source source) {
  const PodUpdate update = cache.put_pod(std::move(pod), source);
  const PodRecord& record = *update.record;
  if (update.was_leaving) schedule.note_leaving_pod();
  if ((update.changed && record.pod.phase == PodPhase::kFailed) || record.pod.marked_for_eviction)
    workloads.restarts.note_failure(record);
  if (update.ended_pending) end_pending(record);
  if (update.moved) ledger.note_stray(record);
  if (update.moved && record.pod.requests.tpus() > 0) capacity.touch();
  if (record.ours) gangs.put_pod(update);
  if (record.ours && record.has_chips) meter.touch(record.id);
  commit.evictor.put_pod(record);
  commit.scheduled_condition.review(record);
  ledger.charge(record);
  deliver();
  if (record.pending) {
    if (record.ours) handoff.put_pod(update);
    context.agenda.review(record.id);
    deliver();
  }
  if (!record.pod.unschedulable_message.empty() || !update.old_nominated_node.empty())
    queue_single(record);
}

void Router::translate_again() {
  for (Node& node : cache.devices.take_stale_nodes()) {
    if (const Host* host = cache.put_node(std::move(node))) ledger.note_change(*host);
    deliver();
  }
  for (auto& [pod, source] : cache.devices.take_stale_pods()) put_pod(std::move(pod), source);
  for (auto& [pod, source] : cache.layouts.take_stale_pods()) put_pod(std::move(pod), source);
}

void Router::remove_pod(const PodRecord& record, bool tombstone) {
  if (is_leaving(record.pod)) schedule.note_leaving_pod();
  if (record.pending) end_pending(record);
  gangs.remove_pod(record);
  if (record.ours && record.has_chips) meter.touch(record.id);
  ledger.loads.discharge(record);
  commit.dry_runs.forget(record.id);
  commit.evictor.forget(record.id);
  commit.scheduled_condition.forget(record.id);
  context.agenda.cancel(record.id);
  deliver();
  cache.erase_pod(record, tombstone);
}

// The pod is bound, finished or gone: nothing is left to schedule.
void Router::end_pending(const PodRecord& record) {
  unfit_singles_.erase(record.id);
  ledger.reservations.vacate_slot(record);
  handoff.close(record, commit.binder.close(record, record.pod.node));
  status.announcer.forget(record.id);
  workloads.note_confirmed(record);
  schedule.note_possible_victim();
  schedule.mark_stale();
  saver.touch();
  // The pod's review sets again any alarm that the pod still needs.
  context.agenda.cancel(record.id);
  if (commit.dry_runs.was_denied(record.id)) context.agenda.review(record.id);
}

void Router::binding_done(const std::string& uid, WriteResult result, const std::string& error) {
  const PodRecord* record = cache.find(uid);
  if (record == nullptr || !commit.binder.is_writing(record->id)) return;
  if (result == WriteResult::kGone) return remove_pod(*record, /*tombstone=*/true);
  commit.binder.write_done(*record, result, error);
  deliver();
}

const PodRecord* Router::receive(const Pod& pod, std::span<const std::string> offered) {
  take_departures();
  if (cache.is_change(pod)) put_pod(pod, Source::kCall);
  if (const PodRecord* known = cache.find(pod.ref.uid)) cache.note_call(*known);
  catch_up();
  const PodRecord* record = cache.find(pod.ref.uid);
  if (record == nullptr || !record->ours || !record->pending) return record;
  if (context.active() && is_single_with_chips(*record) &&
      !schedule.fit_of(*record).has_any_host()) {
    queue_if_it_could_fit(*record);
    catch_up();
  }
  handoff.observe_call(*record, offered);
  catch_up();
  return record;
}

void Router::ring(const Alarm& alarm) {
  if (const auto* pod = std::get_if<PodId>(&alarm)) {
    // Done ahead of any pass, which must not expect a pod that has just become stuck to end, nor
    // see only some of the denials that expire together.
    if (const PodRecord* record = cache.find(*pod)) {
      commit.evictor.review(*record);
      commit.dry_runs.review(*record);
    }
    context.agenda.review(*pod);
  }
  if (const auto* group = std::get_if<GroupId>(&alarm)) context.agenda.review(*group);
  if (const auto* hold = std::get_if<HoldId>(&alarm)) {
    workloads.restarts.check(*hold);
    schedule.mark_stale();
    saver.touch();
  }
  if (alarm == Alarm(SettleDue::kPass) || alarm == Alarm(SettleDue::kBookings))
    schedule.note_alarm();
  if (const auto* eviction = std::get_if<EvictionId>(&alarm)) commit.evictor.retry(*eviction);
  if (alarm == Alarm(SettleDue::kCapacity)) capacity.touch();
  if (const auto* due = std::get_if<AnnouncementDue>(&alarm)) context.agenda.review(due->group);
}

// Each kind of work waits until the kinds above it are done, so that it never acts on a stale
// summary, or on a slot that is about to be given back.
//
// Why the loop ends. Time stands still, so each timeout fires once, and starts a back-off. Reviews
// only give room back or bind pods; only passes give room out. A pass is repeated because a turn
// has changed something. A turn does not see what later waiters hold, so its outcome changes again
// only because of an earlier waiter or an eviction. A pod is evicted once, and a reservation is
// lost only to a higher tier.
//
// Should that reasoning ever fail, the limit on passes keeps calls answered: planning is then put
// off for a moment, and every review is still finished.
void Router::catch_up() {
  ++context.pass_;
  translate_again();
  for (const PodRecord* record : cache.passed_over()) remove_pod(*record, /*tombstone=*/false);
  while (const auto alarm = context.agenda.take_ringing()) ring(*alarm);
  workloads.hosts.catch_up();
  if (departures_.is_due()) take_departures();
  queue_singles_that_now_fit();
  size_t passes_left = kSparePasses + (kPassesPerGroup * gangs.groups().size());
  while (true) {
    deliver();
    if (gangs.needs_deal()) {
      gangs.deal([this](const Gang& gang) { return ledger.reservations.of(gang.id) != nullptr; });
    } else if (context.active() && commit.evictor.has_marks()) {
      commit.evictor.resume();
    } else if (const auto group_id = context.agenda.take_group()) {
      if (const GangGroup* group = gangs.find(*group_id)) review(*group);
    } else if (schedule.needs_pass() && passes_left > 0) {
      --passes_left;
      schedule.run_pass(handoff.gate(), [this] { deliver(); });
      capacity.touch();
      saver.touch();
    } else if (direct.has_changes()) {
      direct.take_changes();
    } else if (context.active() && handoff.may_wake_singles()) {
      handoff.wake_singles();
    } else if (const auto pod_id = context.agenda.take_pod()) {
      if (const PodRecord* record = cache.find(*pod_id)) review(*record);
    } else if (handoff.has_overdue_singles()) {
      handoff.bind_overdue_singles();
    } else if (!schedule.needs_pass() && schedule.choose_booked_slices()) {
      saver.touch();
    } else if (capacity.needs_review() && !schedule.needs_pass()) {
      capacity.review();
    } else {
      break;
    }
  }
  // A replica that does not lead makes no pass, and still shows who is guaranteed.
  schedule.recount();
  if (meter.catch_up()) saver.touch();
  if (!schedule.needs_pass()) return;
  cut_short_ = true;
  context.emit(Unsettled());
  context.agenda.set(SettleDue::kPass, context.now() + kPauseWhenCutShort);
}

void Router::review(const GangGroup& group) {
  gangs.recount(group);
  deliver();
  workloads.review(group);
  schedule.review(group);
  meter.touch(group.id);
  saver.touch();
  deliver();
  if (group.gangs.empty()) {
    handoff.forget(group.id);
    status.announcer.forget(group.id);
    status.hardware.forget(group.id);
    direct.forget(group.id);
    schedule.forget(group.id);
    workloads.forget(group.id);
    commit.dry_runs.forget(group.id);
    ledger.reservations.forget(group.id);
    gangs.erase(group);
    return;
  }
  direct.choose_path(group);
  if (group.summary.active.empty()) return;
  if (context.active()) {
    deliver();
    const bool accepted = direct.takes(group.id) ? direct.review(group) : handoff.review(group);
    deliver();
    // New bindings bring another review.
    if (group.summary.started && !accepted) schedule.review_started(group);
  }
  status.announcer.review(group);
  status.rollouts.review(group);
  status.hardware.review(group);
}

void Router::review(const PodRecord& record) {
  commit.dry_runs.review(record);
  commit.evictor.review(record);
  commit.scheduled_condition.review(record);
  if (!record.pending) return;
  if (cache.has_expired(record)) return remove_pod(record, /*tombstone=*/false);
  if (!record.pod.unschedulable_message.empty() && !unfit_singles_.contains(record.id)) {
    const bool was_single = !record.membership;
    queue_single(record);
    if (was_single && record.membership) return context.agenda.review(record.id);
  }
  commit.binder.review(record);
  deliver();
  handoff.review(record);
  if (record.ours) status.announcer.review(record);
}

std::vector<Effect> Router::settle() {
  catch_up();
  saver.review();
  if (context.has_events()) catch_up();
  commit.suspensions.review();
  handoff.flush();
  return std::exchange(context.effects_, {});
}

void Router::check_invariants() const {
  invariant(!cut_short_, "a settle ends within its limit on passes");
  cache.check_invariants();
  gangs.check_invariants();
  ledger.check_invariants();
  commit.check_invariants();
  workloads.check_invariants();
  schedule.check_invariants();
  direct.check_invariants();
  status.check_invariants();
  handoff.check_invariants();
}

}  // namespace slicepack::engine
