#include "engine/schedule/apply.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/schedule/evict.h"
#include "engine/workloads/backoff.h"

namespace slicepack::engine {
namespace {

bool is_same_room(const Turn& turn, const std::optional<Hold>& wanted) {
  const Hold* held = turn.held;
  if (held == nullptr || !wanted) return held == nullptr && !wanted;
  std::set<HostId> present = wanted->room.hosts();
  std::erase_if(present, [&turn](HostId id) {
    const Host* host = turn.fleet().find(id);
    return host == nullptr || !host->present;
  });
  return held->kind == wanted->kind && held->room == wanted->room &&
         held->slices == wanted->slices && held->hosts == present;
}

bool has_same_terms(const Hold* held, const std::optional<Hold>& wanted) {
  return held == nullptr ||
         (held->lendable == wanted->lendable && held->waits_for == wanted->waits_for);
}

// Whether the hold's members would no longer fit beside the group's reservations.
bool is_taken(const Fleet& fleet, const Hold& hold, GroupId taker) {
  const View view(fleet, Horizon::kDrained);
  return std::ranges::any_of(hold.loads, [&](LoadRef ref) {
    const Host& host = *fleet.find(ref.host);
    const Load& own = fleet.load_at(ref);
    return std::ranges::any_of(host.loads, [&](const Load& load) {
      if (load.owner != taker ||
          (load.kind != LoadKind::kReserved && load.kind != LoadKind::kExclusive))
        return false;
      if (own.kind == LoadKind::kExclusive || load.kind == LoadKind::kExclusive)
        return own.takes_host() && load.takes_host();
      return !(view.free(host) += own.amount).covers(own.amount);
    });
  });
}

bool gives_up_vacated(const Turn& turn) {
  return turn.is_last && !turn.facts.ledger.holds.vacated_by(turn.group.id).loads.empty();
}

bool begins_detour(const Turn& turn, const Verdict& verdict) {
  return verdict.detours && turn.detour == DetourStage::kNotBegun;
}

// Holders of one tier are ordered by when their holds began, so each hold gets a distinct time.
Time start_of_new_hold(const Holds& holds, Time now) {
  for (const auto& [id, hold] : holds.all()) {
    if (hold.group != GroupId()) now = std::max(now, hold.since + Duration(1));
  }
  return now;
}

class Applier {
 public:
  Applier(ScheduleParts& parts, const Turn& turn)
      : parts_(parts),
        turn_(turn),
        ledger_(parts.facts.ledger),
        context_(parts.facts.context),
        workload_(parts.workloads.of(turn.group)),
        id_(turn.group.id) {}

  Change run(Verdict verdict) {
    if (verdict.backs_off) {
      back_off(parts_, workload_);
      return Change::kOther;
    }
    if (verdict.grants && !turn_.group.summary.started) return start(verdict);
    if (begins_detour(turn_, verdict)) {
      workload_.history.detour_since = context_.now();
      return Change::kOther;
    }
    if (needs_dry_run_first(turn_, verdict) && !try_evicting(turn_, verdict)) return Change::kNone;
    if (verdict.patience) workload_.history.patience = std::move(*verdict.patience);
    bool changed = verdict.grants || gives_up_vacated(turn_);
    if (changed) {
      ledger_.holds.keep_vacated(id_, {});
      parts_.quota.touch(id_);
    }
    if (verdict.grants) {
      ledger_.reservations.release_provisional(id_);
      reserve(*verdict.grants, "");
      end_restarts_in_the_way();
    }
    // Cleared room counts for the team, which can cost teammates their guarantee and so make them
    // the cheaper victims. So victims are chosen in the next turn, after the recount.
    const bool is_newly_counted = turn_.self.tier.guaranteed && !turn_.bid.limit &&
                                  !parts_.workloads.has_room(workload_) &&
                                  needs_dry_run_first(turn_, verdict);
    changed |= set_hold(std::move(verdict.hold));
    changed |= ledger_.reservations.open_drained_slots(id_);
    if (workload_.run) {
      changed |= !workload_.run->room;
      parts_.workloads.note_room(workload_);
      if (changed) context_.agenda.review(id_);
    }
    if (!is_newly_counted) changed |= evict(parts_, turn_, std::move(verdict));
    return changed ? Change::kOther : Change::kNone;
  }

 private:
  Change start(const Verdict& verdict) {
    std::optional<state::Loan>& loan = workload_.seniority().loan;
    if (!verdict.returns) loan.reset();
    const Terms& terms = turn_.group.summary.terms;
    if (!verdict.lenders.empty()) loan = {{}, terms.interruptible == true, terms.max_runtime};
    for (const HoldId lent : verdict.lenders)
      loan->lenders.push_back(
          key_of(turn_.facts.gangs.find(ledger_.holds.find(lent)->group)->summary.workload_key));
    if (loan) parts_.guests.insert(id_);

    const uint64_t holds = ledger_.holds.edition();
    ledger_.holds.drop(id_);
    ledger_.holds.keep_vacated(id_, {});
    reserve(*verdict.grants, loan ? fmt::format("{:x}", fmt::join(loan->lenders, ",")) : "");
    if (context_.config.reports_grounds) report_grant(verdict);
    end_restarts_in_the_way();
    ledger_.reservations.keep_together(id_);
    context_.publish(
        Reserved{&turn_.group, turn_.bid.request->members(), workload_.refused_plans > 0});
    context_.agenda.review(id_);
    parts_.queue.dequeue(workload_, nullptr);
    // An elastic set's extra gangs now join the queue.
    const bool brings_others = turn_.group.is_set && !turn_.group.summary.elastic_set.empty();
    return holds == ledger_.holds.edition() && !brings_others ? Change::kRoomTaken : Change::kOther;
  }

  void report_grant(const Verdict& verdict) {
    Granted report{turn_.group.summary.active.front()->summary.first->pod.ref.uid, turn_.self.tier,
                   !verdict.lenders.empty()};
    for (const Grant& grant : *verdict.grants) {
      for (const Host* host : grant.placement.hosts) report.nodes.push_back(host->name());
    }
    for (const auto& [id, hold] : ledger_.holds.all()) {
      if (hold.kind != HoldKind::kWait && turn_.passed->contains(id) &&
          !parts_.workloads.restarts.is_for(id, workload_) && is_taken(turn_.fleet(), hold, id_))
        report.taken_from.emplace_back(hold.name, turn_.quota.contender_of(id).tier);
    }
    context_.emit(std::move(report));
  }

  void reserve(const std::vector<Grant>& grants, const std::string& lenders) {
    for (const Grant& grant : grants)
      ledger_.reservations.reserve(id_, grant.draft, grant.placement, grant.option, lenders);
  }

  // A workload's own restart hold stays until the workload starts, as the start may yet fail.
  // Another workload's is lost whole once any of its room is taken, as a running gang's room would
  // be.
  void end_restarts_in_the_way() {
    Restarts& restarts = parts_.workloads.restarts;
    for (const OwnerId owner : std::set(turn_.passed->begin(), turn_.passed->end())) {
      const auto id = owner.as<HoldId>();
      const Hold* hold = id && restarts.all().contains(*id) ? ledger_.holds.find(*id) : nullptr;
      if (hold == nullptr || !is_taken(turn_.fleet(), *hold, id_)) continue;
      if (!restarts.is_for(*id, workload_)) {
        restarts.lose_room(*id);
      } else if (workload_.run) {
        restarts.take_over(*id, workload_);
      }
    }
  }

  // Replaces or drops the group's hold. Returns whether anything has changed.
  bool set_hold(std::optional<Hold> hold) {
    const Hold* held = turn_.held;
    state::History& history = workload_.history;
    // Once the group leaves room that it cleared, nothing checks that the victims there end. So
    // that eviction counts as failed.
    const bool leaves_cleared_room = held != nullptr && held->kind == HoldKind::kCleared &&
                                     (!hold || held->room.hosts() != hold->room.hosts());
    if (leaves_cleared_room && !workload_.run && std::exchange(history.awaits_victims, false))
      ++history.failed_evictions;
    if (is_same_room(turn_, hold)) {
      if (has_same_terms(held, hold)) return false;
      ledger_.holds.set_terms(held->id, hold->lendable, std::move(hold->waits_for));
    } else if (!hold) {
      ledger_.holds.drop(id_);
    } else {
      history.awaits_victims |= history.failed_evictions > 0 && hold->kind == HoldKind::kCleared &&
                                (held == nullptr || held->hosts != hold->room.hosts());
      ledger_.holds.take(
          context_.new_id<HoldId>(),
          {.kind = hold->kind,
           .group = id_,
           .name = turn_.group.full_name(),
           .room = std::move(hold->room),
           .slices = std::move(hold->slices),
           .since =
               held != nullptr ? held->since : start_of_new_hold(ledger_.holds, context_.now()),
           .lendable = hold->lendable,
           .waits_for = std::move(hold->waits_for)});
    }
    return true;
  }

  ScheduleParts& parts_;
  const Turn& turn_;
  Ledger& ledger_;
  Context& context_;
  Workload& workload_;
  const GroupId id_;
};

}  // namespace

Change apply(ScheduleParts& parts, const Turn& turn, Verdict verdict) {
  return Applier(parts, turn).run(std::move(verdict));
}

bool would_change(const Turn& turn, const Verdict& verdict) {
  if (begins_detour(turn, verdict)) return true;
  const bool evicts = (!verdict.victims.empty() || verdict.relocated != nullptr) &&
                      !turn.facts.commit.dry_runs.is_awaited_by(turn.group.id);
  if (needs_dry_run_first(turn, verdict) && !has_passed_dry_run(turn, verdict)) return evicts;
  return verdict.backs_off || verdict.grants || evicts || gives_up_vacated(turn) ||
         !is_same_room(turn, verdict.hold) || !has_same_terms(turn.held, verdict.hold);
}

void stand_aside(ScheduleParts& parts, Workload& workload, std::optional<Reason> reason) {
  Ledger& ledger = parts.facts.ledger;
  const GroupId id = workload.group->id;
  ledger.reservations.release_all(id);
  ledger.holds.keep_vacated(id, {});
  if (const Hold* hold = ledger.holds.of(id); hold != nullptr && hold->kind == HoldKind::kWait)
    workload.hold_dropped_at = parts.facts.now();
  ledger.holds.drop(id);
  parts.queue.dequeue(workload, reason ? wait_reason(std::move(*reason)) : nullptr);
}

void back_off(ScheduleParts& parts, Workload& workload) {
  backoff::begin(parts.facts.context, workload);
  stand_aside(parts, workload, backoff::cause_of(workload));
  parts.facts.context.agenda.review(workload.group->id);
}

}  // namespace slicepack::engine
