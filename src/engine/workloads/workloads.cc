#include "engine/workloads/workloads.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "engine/core/invariant.h"
#include "engine/gangs/requests.h"
#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/records.h"

namespace slicepack::engine {
namespace {

// Anyone can write the annotation, which only makes their own gang a guest.
std::vector<state::Key> read_lenders(std::string_view annotation) {
  constexpr size_t kLongest = 256;
  std::vector<state::Key> lenders;
  for (const auto text : annotation.substr(0, kLongest) | std::views::split(',')) {
    state::Key key = 0;
    if (std::from_chars(text.begin(), text.end(), key, 16).ec == std::errc())
      lenders.push_back(key);
  }
  return lenders;
}

bool has_pod_newer_than(const GangGroup& group, Time time) {
  return std::ranges::any_of(group.summary.active, [time](const Gang* gang) {
    return gang->members.back()->pod.created > time;
  });
}

bool has_confirmed_member(const GangGroup& group) {
  return std::ranges::any_of(group.summary.active, [](const Gang* gang) {
    return std::ranges::any_of(gang->summary.bound,
                               [](const PodRecord* pod) { return !pod->pending; });
  });
}

}  // namespace

Workload& Workloads::of(const GangGroup& group) {
  Workload& workload = table_[group.id];
  if (workload.group == nullptr) workload = {.group = &group, .key = key_of(group.key)};
  return workload;
}

void Workloads::review(const GangGroup& group) {
  Workload& workload = of(group);
  review_place(workload);
  restarts.review(workload);
  // A group that has stopped may have the pods of its next attempt already.
  if (!workload.created && !group.evicting()) {
    review_place(workload);
    restarts.review(workload);
  }
  if (group.summary.active.empty()) {
    workload = {.group = &group, .key = workload.key};
    stand_ins.forget(group.id);
  }
  review_loan(workload);
  elastic_sets.review(workload);
  spare_workers.review(workload);
  incomplete.review(workload);
  damage.review(workload);
  hosts.review(workload);
  if (workload.run) {
    workload.run->is_spare = workload.elastic.is_spare;
    review_successor(workload);
  }
  std::erase_if(workload.history.stragglers,
                [this](const std::string& uid) { return facts.cache.find(uid) == nullptr; });
  const auto is_refused = [](const PodRecord& pod) { return !pod.vetting().refused_hosts.empty(); };
  if (!workload.avoided_slices.empty() && group.find_unbound(is_refused) == nullptr)
    workload.avoided_slices.clear();
  if (!group.summary.started || !group.is_whole()) return;
  note_room(workload);
  state::History& history = workload.history;
  if (!history.broken_since.empty()) return;
  history = {.seniority = std::move(history.seniority),
             .backoff = std::move(history.backoff),
             .has_evicted = history.has_evicted,
             .incomplete_since = history.incomplete_since};
}

void Workloads::review_place(Workload& workload) const {
  const GangGroup& group = *workload.group;
  if (group.summary.active.empty()) return;
  state::Place& place = workload.seniority().place;
  const state::Place own{group.summary.created, first_arrival_ + std::to_underlying(group.id)};
  // A group that is first seen while it is being evicted passes its place on, too.
  if (place == state::Place{}) place = own;
  if (!workload.created && !group.evicting()) {
    workload.created = group.summary.created;
    if (workload.restarts.empty() || own < place) place = own;
    workload.history.swapped_with.reset();
  } else if (workload.created > group.summary.created) {
    // A list shows pods in any order.
    if (place.since == workload.created) place.since = group.summary.created;
    workload.created = group.summary.created;
  }
}

// A loan's stored terms take precedence. The pods' annotation is used only if those are lost.
void Workloads::review_loan(Workload& workload) const {
  const GroupSummary& summary = workload.group->summary;
  std::optional<state::Loan>& loan = workload.seniority().loan;
  if (loan || !summary.started || summary.lenders.empty()) return;
  loan = {read_lenders(summary.lenders), summary.terms.interruptible == true,
          summary.terms.max_runtime};
}

// Records the request for the group's next pods now, as its pods may all be gone by the time that
// it needs other room.
void Workloads::review_successor(Workload& workload) const {
  const GroupSummary& summary = workload.group->summary;
  const auto is_due = [this](const PodRecord* member) {
    const Host& host = *facts.fleet().find(member->node());
    return host.down_at || host.in_maintenance;
  };
  const auto has_host_due = [&](const Gang* gang) {
    return std::ranges::any_of(gang->summary.bound, is_due);
  };
  const auto is_known = [](const Gang* gang) {
    return gang->summary.spec.size > 0 && gang->summary.missing == 0 && can_be_replaced(*gang);
  };
  if (workload.run->successor || summary.gangs_missing > 0 ||
      std::ranges::none_of(summary.active, has_host_due) ||
      !std::ranges::all_of(summary.active, is_known))
    return;
  Request request;
  for (const Gang* gang : summary.active)
    request.gangs.push_back(draft_successor(facts.cache, *gang).request);
  workload.run->successor = std::make_shared<const Request>(std::move(request));
}

void Workloads::note_room(Workload& workload) const {
  const GangGroup& group = *workload.group;
  const auto is_pinned = [](const Gang* gang) { return gang->summary.pinned; };
  Run& run = *workload.run;
  const bool keeps_home =
      run.room && !group.is_whole() && std::ranges::any_of(group.summary.active, is_pinned);
  run.room = facts.ledger.room_of(group);
  const bool has_grown = run.room->spots.size() > run.home.spots.size() ||
                         run.room->exclusive.size() > run.home.exclusive.size();
  if (!keeps_home || has_grown) run.home = *run.room;
}

Hold Workloads::hold_on_own_room(const Workload& workload) const {
  const GangGroup& group = *workload.group;
  std::vector<std::string> slices;
  for (const Reservation& reservation : facts.ledger.reservations.of(group.id))
    slices.append_range(reservation.slices);
  return {.kind = HoldKind::kCleared,
          .group = group.id,
          .name = group.full_name(),
          .room = facts.ledger.room_of(group),
          .slices = std::move(slices),
          .since = workload.seniority().place.since,
          .was_reserved = true};
}

bool Workloads::has_room(const Workload& workload) const {
  const GangGroup& group = *workload.group;
  const Ledger& ledger = facts.ledger;
  const Hold* hold = ledger.holds.of(group.id);
  return group.summary.started || !ledger.reservations.of(group.id).empty() ||
         !ledger.holds.vacated_by(group.id).loads.empty() ||
         (hold != nullptr && hold->kind == HoldKind::kCleared) || restarts.is_returning(workload);
}

void Workloads::forget(GroupId group) {
  restarts.forget(table_[group]);
  incomplete.forget(group);
  elastic_sets.forget(group);
  spare_workers.forget(group);
  damage.forget(group);
  table_.erase(group);
}

void Workloads::on(const GroupRecounted& event) {
  if (event.members_changed) backoff::reset(of(*event.group));
}

// This event arrives before the reservations on its hosts are dropped.
void Workloads::on(const FormingFailed& event) {
  for (const HostId host : event.hosts) {
    for (const Load& load : facts.fleet().find(host)->loads) {
      const GangGroup* group = facts.gangs.find(load.owner);
      if (group != nullptr && load.kind == LoadKind::kReserved && of(*group).history.has_evicted)
        backoff::note_eviction_in_vain(facts.context, of(*group));
    }
  }
}

void Workloads::on(const BindingRefused& event) {
  const Gang* gang = facts.gangs.gang_of(*event.pod);
  if (gang == nullptr) return;
  backoff::begin_after_refused_binding(
      facts.context, of(*gang->group),
      backoff::failure_of(why::BindingRefused{event.pod->pod.ref.name, event.error}));
}

void Workloads::on(const BindingEnded& event) {
  const Gang* gang = facts.gangs.gang_of(*event.pod);
  if (gang != nullptr && backoff::was_refused_a_binding(of(gang->group->id)))
    facts.context.agenda.review(gang->group->id);
}

// A gang can move only once the watch has confirmed all its bindings.
void Workloads::note_confirmed(const PodRecord& record) {
  const Gang* gang = facts.gangs.gang_of(record);
  const Workload* workload = gang != nullptr ? table_.find(gang->group->id) : nullptr;
  if (workload != nullptr && !workload->history.broken_since.empty())
    facts.context.agenda.review(gang->group->id);
}

state::State Workloads::stored() const {
  state::State state{.restarts = restarts.stored(),
                     .moved_at = moved_at,
                     .timed_out_at = incomplete.evicted_at,
                     .refused_at = incomplete.refused_at,
                     .machines = hosts.stored(),
                     .bookings = bookings,
                     .usage = accounts.stored()};
  state.groups.reserve(table_.size());
  for (const auto& [id, group] : facts.gangs.groups()) {
    const Workload& workload = of(id);
    if (!workload.created) continue;
    state::Group& stored = state.groups.emplace_back(workload.key, workload.history);
    if (workload.owner && workload.restarts.empty() && !has_confirmed_member(group) &&
        workload.owner->ref()) {
      stored.workload = group.summary.workload_key;
      stored.owner = workload.owner;
    }
    if (!has_confirmed_member(group)) stored.pod = marker_pod_of(group);
    // Until a binding is seen, a crash may undo the start. The room is then still the group's.
    if (!has_confirmed_member(group) &&
        (group.summary.started || !facts.ledger.reservations.of(id).empty())) {
      stored.hold = hold_on_own_room(workload).stored(facts.fleet());
      continue;
    }
    if (const std::optional<Run>& run = workload.run; run && run->room) {
      stored.run = {run->name,
                    run->workload,
                    run->has_peers,
                    run->priority,
                    run->owner,
                    run->home.stored(facts.fleet()),
                    run->losses && run->losses->failed};
      stored.run->is_spare = run->is_spare;
      stored.run->topology = run->topology;
      if (*run->room != run->home) stored.run->interim_room = run->room->stored(facts.fleet());
      if (workload.history.incomplete_since)
        stored.run->bound = static_cast<int>(group.bound_members());
    }
    if (const Hold* hold = facts.ledger.holds.of(id)) stored.hold = hold->stored(facts.fleet());
  }
  return state;
}

void Workloads::restore(const state::State& stored) {
  moved_at = stored.moved_at;
  incomplete.evicted_at = stored.timed_out_at;
  incomplete.refused_at = stored.refused_at;
  incomplete.restored_at = facts.now();
  hosts.restore(stored.machines);
  bookings = stored.bookings;
  for (const state::Group& record : stored.groups) {
    first_arrival_ = std::max(first_arrival_, record.history.seniority.place.arrival);
  }
  std::unordered_set<state::Key> running;
  for (const auto& [id, group] : facts.gangs.groups()) {
    if (group.summary.started) running.insert(of(id).key);
  }
  std::vector<const state::Group*> stopped;
  for (const state::Group& record : stored.groups) {
    if (record.run && record.history.seniority.started_at && !running.contains(record.key))
      stopped.push_back(&record);
  }
  restarts.restore(stored, stopped);
  const auto records = match_records(facts.gangs, stored);
  std::unordered_set<const state::Group*> present;
  for (const auto& [id, record] : records) {
    if (of(id).created) present.insert(record);
  }
  for (const state::Group& record : stored.groups) {
    if (record.owner && !present.contains(&record))
      restarts.keep_age(record.key, record.workload, *record.owner, record.history.seniority);
  }

  for (const auto& [id, group] : facts.gangs.groups()) {
    Workload& workload = of(group);
    facts.context.agenda.review(id);
    const state::Group* record = records.contains(id) ? records.at(id) : nullptr;
    // A group without a stored run may have started since, as a restart's replacement.
    if (record == nullptr || !record->run) workload.run.reset();
    if (record != nullptr && workload.created && (!record->run || group.summary.started)) {
      restore(workload, *record);
    } else {
      workload.created.reset();
    }
  }
}

void Workloads::restore(Workload& workload, const state::Group& stored) {
  const GangGroup& group = *workload.group;
  workload.history = stored.history;
  if (has_pod_newer_than(group, stored.history.backoff.failed_at)) workload.history.backoff = {};
  if (stored.run) {
    workload.run->home = Room::of(facts.fleet(), stored.run->room);
    workload.run->room =
        Room::of(facts.fleet(), stored.run->interim_room.value_or(stored.run->room));
    if (!workload.seniority().started_at)
      workload.seniority().started_at = group.summary.started_at;
    restarts.recall_losses(workload, stored);
  }
  if (!stored.hold || stored.hold->kind > HoldKind::kCleared) return;
  Hold hold = Hold::from(facts.fleet(), *stored.hold);
  hold.group = group.id;
  hold.name = group.full_name();
  facts.ledger.holds.take(facts.context.new_id<HoldId>(), std::move(hold));
}

void Workloads::check_invariants() const {
  invariant(table_.size() == facts.gangs.groups().size(), "workloads: each group has a record");
  restarts.check_invariants();
}

}  // namespace slicepack::engine
