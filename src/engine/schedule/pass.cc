#include "engine/schedule/pass.h"

#include <algorithm>

#include "engine/schedule/apply.h"
#include "engine/schedule/decide.h"
#include "engine/schedule/evict.h"
#include "engine/schedule/relocate.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

// Fixed costs, in steps.
constexpr int64_t kStepsToServe = 20;
constexpr int64_t kStepsToRank = 3;

// These limit the work of keeping the order behind waiters that are put off.
constexpr size_t kMostAwaited = 16;
constexpr size_t kHostsSampled = 8;

std::vector<const Host*> sample_of_hosts(const Fleet& fleet, const Verdict& verdict) {
  std::vector<const Host*> hosts;
  for (const Grant& grant : verdict.grants ? std::span(*verdict.grants) : std::span<const Grant>())
    hosts.append_range(grant.placement.hosts);
  for (const HostId id : verdict.hold ? verdict.hold->room.hosts() : std::set<HostId>())
    hosts.push_back(fleet.find(id));
  std::erase(hosts, nullptr);
  return {std::from_range, hosts | std::views::stride(1 + (hosts.size() / (kHostsSampled + 1)))};
}

bool comes_from_plan(const Reason& reason) {
  return std::holds_alternative<why::SliceShortage>(reason) ||
         std::holds_alternative<why::NodeShortage>(reason) ||
         std::holds_alternative<why::SearchLimit>(reason) ||
         std::holds_alternative<why::HomeDamaged>(reason) ||
         std::holds_alternative<why::Draining>(reason);
}

}  // namespace

Pass::Pass(ScheduleParts& parts, const Gate& gate)
    : parts_(parts), facts_(parts.facts), line_(parts, gate), turns_(parts, gate, line_) {}

// Of a group's turns, the one that has cleared room gives the reason, and otherwise the last.
void Pass::report(const Entry& entry, const Turn& turn, WaitReasonPtr reason) const {
  const Hold* hold = facts_.ledger.holds.of(turn.group.id);
  const bool has_cleared = hold != nullptr && hold->kind == HoldKind::kCleared;
  const bool speaks = has_cleared ? entry.held != nullptr : turn.is_last;
  // A dry run is answered in a moment, and a reason that changed meanwhile would wake every member.
  const bool is_passing = facts_.commit.dry_runs.is_awaited_by(turn.group.id);
  if (!entry.waiter->reason || (speaks && !is_passing))
    parts_.queue.report(*entry.waiter, std::move(reason));
}

// Whether the verdict takes room, or chips of a team's quota, that an unserved waiter ahead may
// want.
bool Pass::would_overtake(const Entry& entry, const Turn& turn, const Verdict& verdict) const {
  if (unserved_.empty() || !would_change(turn, verdict) || !parts_.budget.keeps_order())
    return false;
  const std::vector<const Host*> hosts = sample_of_hosts(turn.fleet(), verdict);
  const Team* team = turn.self.team;
  const bool uses_quota = team != nullptr && !hosts.empty() && !turn.group.summary.started &&
                          (!team->limit.empty() || turn.self.tier.guaranteed);
  return std::ranges::any_of(unserved_, [&](const auto& unserved) {
    const Entry* ahead = unserved.first;
    const Request& request = *unserved.second;
    turn.fleet().effort().note(request.members());
    if (ahead >= &entry || ahead->waiter == entry.waiter) return false;
    return (uses_quota && parts_.quota.team_of(ahead->waiter->group().id) == team) ||
           std::ranges::any_of(hosts, [&](const Host* host) { return concerns(request, *host); });
  });
}

void Pass::note_unserved(const Entry& entry, const Turn& turn) {
  if (unserved_.size() >= kMostAwaited) return;
  RequestPtr wanted = entry.bid->request;
  // A gang that has to move asks for nothing yet, and wants room for all its pods.
  if (!turn.to_relocate.empty() || !turn.failing.empty()) {
    std::vector<Draft> drafts = drafts_of(facts_, turn.group);
    for (const auto* gangs : {&turn.to_relocate, &turn.failing}) {
      for (const Gang* gang : *gangs) drafts.push_back(draft_successor(facts_.cache, *gang));
    }
    wanted = std::make_shared<const Request>(request_of(facts_, turn.workload, drafts));
  }
  if (!std::ranges::contains(unserved_ | std::views::values, wanted)) unserved_[&entry] = wanted;
}

Change Pass::serve(const Entry& entry) {
  Waiter& waiter = *entry.waiter;
  if (!waiter.is_queued) return Change::kNone;
  StepBudget& budget = parts_.budget;
  Turn turn = turns_.turn_of(entry);
  const Memo::Question question = turns_.question_of(entry, turn);
  const bool may_be_quiet = question.reach == Memo::Reach::kOpenSlices && !turn.gated &&
                            waiter.ask.bids.size() == 1 && turn.workload.restarts.empty();
  const Memo::Answer* answer = parts_.memo.find(question);
  parts_.queue.set_quiet(waiter, may_be_quiet && answer != nullptr);
  if (answer != nullptr) {
    if (turn.is_last) budget.withdraw(turn.group.id);
    report(entry, turn, answer->reason);
    return Change::kNone;
  }

  // A set must take a slice that comes free before a smaller gang does.
  turn.only_fits = !turn.group.summary.started && turn.bid.request->gangs.size() == 1 &&
                   (turn.may_clear || turn.may_hold) && budget.rests(turn.group.id);
  std::optional<Verdict> verdict;
  bool is_held_back = false;
  const bool was_served = budget.run(turn.group, [&] {
    turn.fleet().effort().spend(kStepsToServe);
    verdict = decide(turn);
    // With teams, each start changes the order.
    if (verdict->grants && turn.self.team != nullptr)
      turn.fleet().effort().note(kStepsToRank * std::ssize(line_.entries()));
    is_held_back = would_overtake(entry, turn, *verdict);
    return verdict->grants.has_value() && !verdict->reason && !is_held_back;
  });
  has_held_back_ |= is_held_back;
  if (!was_served || is_held_back) {
    note_unserved(entry, turn);
    // What the waiter's last plan found is still the best that is known.
    if (!waiter.reason || !comes_from_plan(waiter.reason->reason))
      parts_.queue.report(waiter, wait_reason(why::AwaitsQuantum()));
    return Change::kNone;
  }

  unserved_.erase(&entry);
  const WaitReasonPtr reason = verdict->reason;
  const bool asks_first = needs_dry_run_first(turn, *verdict);
  const Change change = apply(parts_, turn, std::move(*verdict));
  if (asks_first && facts_.commit.dry_runs.is_awaited_by(turn.group.id)) note_unserved(entry, turn);
  // The end of a dry run concerns only the group that asked, so that turn is not remembered.
  if (change == Change::kNone && !turn.only_fits &&
      !facts_.commit.dry_runs.is_awaited_by(turn.group.id)) {
    if (turn.may_clear || turn.may_hold) budget.rest(turn.group.id);
    // Any change to a node may spoil room that the group has.
    const bool has_room = turn.held != nullptr || turn.group.summary.started;
    parts_.memo.remember(question, {reason}, budget.is_expensive(turn.group.id) && !has_room);
    parts_.queue.set_quiet(waiter, may_be_quiet);
  }
  if (waiter.is_queued && !(turn.only_fits && waiter.reason)) report(entry, turn, reason);
  return change;
}

bool Pass::run(const std::function<void()>& deliver) {
  if (move_restart_off_downed_hosts(parts_)) return true;
  parts_.memo.catch_up();
  if (!parts_.settled_under || parts_.queue.empty() ||
      !line_.line_up_some(parts_.queue.all_but_quiet()) ||
      parts_.settled_under != turns_.conditions()) {
    parts_.settled_under.reset();
    line_.line_up_all();
  }
  bool has_changed = false;
  const auto goes_on = [&](const Entry& entry) {
    const Change change = serve(entry);
    if (facts_.context.has_events()) deliver();
    has_changed |= change != Change::kNone;
    return change == Change::kNone || (change == Change::kRoomTaken && !parts_.quota.is_stale());
  };
  if (!std::ranges::all_of(line_.entries(), goes_on)) return true;
  if (unserved_.empty()) parts_.budget.note_all_served();
  if (!has_changed && line_.is_whole()) {
    parts_.memo.sweep();
    if (!line_.entries().empty()) parts_.settled_under = turns_.conditions();
  }

  std::unordered_multimap<GroupId, const Entry*> entries;
  while (const auto id = parts_.budget.next_in_quantum()) {
    if (entries.empty()) {
      for (const Entry& entry : line_.entries()) entries.emplace(entry.waiter->group().id, &entry);
    }
    std::set<const Entry*> own;
    for (auto [at, end] = entries.equal_range(*id); at != end; ++at) own.insert(at->second);
    if (!parts_.queue.of(*id).is_queued) parts_.budget.withdraw(*id);
    if (!std::ranges::all_of(own, [&](const Entry* entry) { return goes_on(*entry); })) return true;
  }
  // After the last quantum, one more pass finds that all are served. The next waiter that is put
  // off then holds up the groups behind it for a full second of its own.
  return has_changed || (!entries.empty() && (has_held_back_ || !parts_.budget.has_lines()));
}

const GangGroup* Pass::find_unsettled() {
  line_.line_up_all();
  for (const Entry& entry : line_.entries()) {
    const GangGroup& group = entry.waiter->group();
    const bool is_unserved =
        parts_.budget.is_put_off(group.id) || facts_.commit.dry_runs.is_awaited_by(group.id);
    if (is_unserved && parts_.budget.keeps_order()) break;
    if (parts_.budget.is_put_off(group.id) || parts_.budget.is_resting(group.id)) continue;
    const Turn turn = turns_.turn_of(entry);
    if (would_change(turn, decide(turn))) return &group;
  }
  return nullptr;
}

}  // namespace slicepack::engine
