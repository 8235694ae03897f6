#include "engine/schedule/pass.h"

#include <algorithm>

#include "engine/schedule/apply.h"
#include "engine/schedule/decide.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/drafts.h"
#include "engine/workloads/expedite.h"

namespace slicepack::engine {
namespace {

// Fixed costs, in steps.
constexpr int64_t kStepsToServe = 20;
constexpr int64_t kStepsToRank = 3;
// In a busy cluster some owner is always being read.
constexpr Duration kLongestWaitForOwners = std::chrono::seconds(1);
// The pods of a workload that restarts all leave within this time.
constexpr Duration kLeavingTogether = std::chrono::seconds(2);

// These bound the work of keeping the order behind waiters that are put off.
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

uint64_t number_of(const void* address) { return std::bit_cast<uintptr_t>(address); }

uint64_t bits(std::initializer_list<bool> flags) {
  uint64_t number = 0;
  for (const bool flag : flags) number = (2 * number) + (flag ? 1 : 0);
  return number;
}

bool comes_from_plan(const Reason& reason) {
  return std::holds_alternative<why::SliceShortage>(reason) ||
         std::holds_alternative<why::NodeShortage>(reason) ||
         std::holds_alternative<why::SearchLimit>(reason) ||
         std::holds_alternative<why::HomeDamaged>(reason) ||
         std::holds_alternative<why::Draining>(reason);
}

// A victim that should have ended long ago, in the room that was cleared. Pods on a dead node may
// never end, but that room is lost anyway.
void note_straggler(const Facts& facts, Workload& preemptor) {
  state::History& history = preemptor.history;
  const bool may_have_one =
      history.awaits_victims || (history.stuck_evictions > 0 && history.stragglers.empty());
  const Hold* hold = may_have_one ? facts.ledger.holds.of(preemptor.group->id) : nullptr;
  if (hold == nullptr || hold->kind != HoldKind::kCleared) return;
  for (const auto& [id, record] : facts.cache.stuck()) {
    const Host* host = facts.fleet().find(record->node());
    if (host == nullptr || !host->present || !host->node.ready || !hold->hosts.contains(host->id) ||
        !record->pod.marked_for_eviction ||
        std::ranges::contains(history.stragglers, record->pod.ref.uid))
      continue;
    history.stragglers.push_back(record->pod.ref.uid);
    if (std::exchange(history.awaits_victims, false)) ++history.stuck_evictions;
    return;
  }
}

}  // namespace

uint64_t lowest_priorities(const Cache& cache) {
  return Digest()
      .add(static_cast<uint32_t>(cache.lowest_priority()))
      .add(static_cast<uint32_t>(cache.lowest_of_others()))
      .value();
}

Pass::Pass(ScheduleParts& parts, const Gate& gate)
    : parts_(parts), facts_(parts.facts), gate_(gate) {
  parts.quota.recount();
  if (parts.queue.empty()) {
    parts.awaits_owner_since.reset();
  } else {
    survey();
  }
}

void Pass::survey() {
  const Workloads& workloads = parts_.workloads;
  std::optional<Time>& since = parts_.awaits_owner_since;
  since = workloads.restarts.awaits_owner() ? since.value_or(facts_.now()) : std::optional<Time>();
  awaits_owner_ = since && !facts_.has_come(*since + kLongestWaitForOwners);
  const auto add_lenders = [this](const state::Seniority& guest) {
    if (guest.loan) lenders_.insert_range(guest.loan->lenders);
  };
  for (const GroupId id : parts_.guests) add_lenders(workloads.of(id).seniority());
  for (const auto& [id, restart] : workloads.restarts.all()) add_lenders(restart.seniority);
  Digest blockers;
  for (const auto& [id, record] : facts_.cache.stuck())
    blockers.add(std::to_underlying(id)).add(bits({is_expected_to_end(facts_, *record)}));
  for (const auto& [id, denial] : facts_.commit.dry_runs.denied())
    blockers.add(std::to_underlying(id));
  for (const GroupId id : workloads.incomplete.named()) blockers.add(std::to_underlying(id));
  blockers_ = blockers.value();
}

bool Pass::line_up_some(const std::vector<Waiter*>& waiters) {
  for (Waiter* waiter : waiters) add_entries(*waiter);
  std::ranges::stable_sort(line_, {}, &Entry::rank);
  return std::ranges::all_of(line_, [](const Entry& entry) {
    const Waiter& waiter = *entry.waiter;
    return waiter.group().summary.started || entry.bid != waiter.ask.bids.data() ||
           (waiter.sorted_as == entry.rank && !wants_swap(*waiter.workload));
  });
}

void Pass::line_up_all() {
  is_whole_ = true;
  line_.clear();
  claimants_.clear();
  const std::vector<Waiter*> waiters = parts_.queue.line();
  std::vector<Workload*> unstarted;
  for (const Waiter* waiter : waiters) {
    if (!waiter->group().summary.started) unstarted.push_back(waiter->workload);
  }
  if (std::ranges::any_of(unstarted, [](const Workload* each) { return wants_swap(*each); }))
    swap_places(unstarted);

  line_.reserve(waiters.size());
  for (Waiter* waiter : waiters) {
    const size_t first = line_.size();
    add_entries(*waiter);
    if (first < line_.size()) waiter->sorted_as = line_[first].rank;
  }
  if (std::ranges::is_sorted(line_, {}, &Entry::rank)) return;
  std::ranges::stable_sort(line_, {}, &Entry::rank);
  std::vector<GroupId> order;
  for (const Entry& entry : line_) {
    if (entry.bid == entry.waiter->ask.bids.data()) order.push_back(entry.waiter->group().id);
  }
  parts_.queue.set_order(std::move(order));
}

// All that a quiet waiter's turn reads, other than its own workload and the clock.
uint64_t Pass::conditions() const {
  const Fleet& fleet = facts_.fleet();
  Digest digest;
  digest.add(parts_.memo.digest_of_open_slices())
      .add(fleet.footprints().edition())
      .add(fleet.catalog().edition())
      .add(parts_.domains_freed)
      .add(parts_.quota.edition())
      .add(blockers_)
      .add(lowest_priorities(facts_.cache))
      .add(bits({awaits_owner_, parts_.workloads.incomplete.any_overdue()}));
  // Sums, as these come in no fixed order.
  uint64_t sum = 0;
  for (const state::Key lender : lenders_) sum += scrambled(lender);
  for (const Claimant& claimant : claimants_)
    sum += is_lending(claimant) ? scrambled(claimant.lender->digest()) : 0;
  for (const auto& [id, priority] : facts_.ledger.loads.nominees())
    sum += scrambled(std::to_underlying(id));
  for (const auto& [id, hold] : facts_.ledger.holds.all()) {
    const Tier tier = parts_.quota.contender_of(id).tier;
    digest.add(std::to_underlying(id)).add(static_cast<uint32_t>(tier.priority));
    digest.add(bits({tier.guaranteed}));
  }
  return digest.add(sum).value();
}

// Not while the holder is about to evict for that room.
bool Pass::is_lending(const Claimant& claimant) const {
  return claimant.lender && !awaits_owner_ &&
         !facts_.commit.dry_runs.is_awaited_by(claimant.hold->group);
}

void Pass::add_entries(Waiter& waiter) {
  Workload& workload = *waiter.workload;
  const GangGroup& group = waiter.group();
  const Quota& quota = parts_.quota;
  parts_.queue.update(waiter, gate_);
  note_straggler(facts_, workload);
  const Hold* hold = facts_.ledger.holds.of(group.id);
  const Team* team = quota.team_of(group.id);
  const std::vector<Bid>& bids = waiter.ask.bids;
  for (const Bid& bid : bids) {
    Entry entry{.rank = {.recovers = workload.run && !workload.run->room,
                         .tier = {bid.guaranteed, group.priority()},
                         .place = workload.seniority().place,
                         .key = workload.key},
                .waiter = &waiter,
                .bid = &bid};
    if (hold != nullptr &&
        (bids.size() == 1 || quota.contender_of(hold->id).tier.guaranteed == bid.guaranteed))
      entry.held = hold;
    if (group.summary.started || parts_.workloads.restarts.is_returning(workload)) {
      entry.rank.stage = Rank::Stage::kStarted;
    } else if (entry.held != nullptr) {
      entry.rank.stage = Rank::Stage::kHolding;
      entry.rank.place.since = hold->since;
    } else if (team != nullptr && !waiter.ask.wish.empty()) {
      entry.rank.borrowed = quota.borrowed(team, waiter.ask.wish.all().front().name());
    }
    line_.push_back(entry);
    if (entry.held == nullptr || hold->kind != HoldKind::kWait) continue;
    Claimant& claimant = claimants_.emplace_back(entry.rank, hold);
    if (hold->lendable) claimant.lender.emplace(facts_, *hold, Contender{entry.rank.tier, team});
  }
}

// A waiter's hold yields to those ahead of it. Any other is as good as room that is in use, though
// taking it evicts nobody, so it yields only to a higher tier that could start there.
// kube-scheduler weighs each member by itself against a nominated pod.
void Pass::find_passed(const Entry& entry, const Turn& turn) {
  const Workload& workload = *entry.waiter->workload;
  const GangGroup& group = *workload.group;
  const Holds& holds = facts_.ledger.holds;
  const int32_t lowest = group.summary.priorities.lowest;
  const Contender self = turn.self;
  const bool has_none =
      entry.rank.stage == Rank::Stage::kWaiting && holds.of(group.id) == nullptr && !turn.yields;
  const auto by =
      has_none ? std::optional(std::tuple(self, turn.could_start, lowest)) : std::nullopt;
  if (by && by == passed_.by) return;

  passed_ = {.by = by};
  const auto pass = [this](OwnerId owner) {
    passed_.owners.insert(owner);
    passed_.digest += scrambled(std::hash<OwnerId>()(owner));
  };
  for (const auto& [id, priority] : facts_.ledger.loads.nominees()) {
    if (lowest > priority) pass(id);
  }
  for (const Claimant& claimant : claimants_) {
    if (claimant.hold->group == group.id || entry.rank < claimant.rank) pass(claimant.hold->id);
  }
  for (const auto& [id, hold] : holds.all()) {
    if (hold.kind == HoldKind::kWait) continue;
    const bool is_own = hold.group == group.id || parts_.workloads.restarts.is_for(id, workload);
    if (is_own || (turn.could_start && may_take(self, parts_.quota.contender_of(id)) &&
                   !(turn.yields && hold.kind == HoldKind::kCleared)))
      pass(id);
  }
}

Turn Pass::turn_of(const Entry& entry) {
  const Workload& workload = *entry.waiter->workload;
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  const Ask& ask = entry.waiter->ask;
  const Contender self{entry.rank.tier, parts_.quota.team_of(group.id)};
  Turn turn{facts_, parts_.workloads, parts_.quota, workload, group, *entry.bid,
            self,   &passed_.owners,  entry.held};
  turn.awaits_owner = awaits_owner_;
  turn.is_last = entry.bid == &ask.bids.back();
  turn.is_vetted = ask.is_vetted && !group.in_doubt();
  turn.could_start =
      (summary.started ? group.has_unbound() : !(summary.together && summary.incomplete)) &&
      gate_.could_pass(ask.demand) && ask.is_backed &&
      !parts_.workloads.incomplete.is_distrusted(group);
  turn.yields = parts_.workloads.incomplete.was_evicted(group);
  find_passed(entry, turn);
  if (summary.started) {
    const std::optional<Losses>& losses = workload.run->losses;
    turn.stays_put = losses && !facts_.has_come(losses->first_at + kLeavingTogether);
    turn.to_relocate = due_for_relocation(facts_, workload);
  } else {
    turn.gated = gate_.objection(ask.demand);
  }
  // The room that it has cleared in its other tier will do.
  const Hold* hold = facts_.ledger.holds.of(group.id);
  if (hold != turn.held && hold->kind == HoldKind::kCleared) return turn;
  if (!summary.started) add_holding(turn);
  add_clearing(turn);
  return turn;
}

void Pass::add_holding(Turn& turn) const {
  const state::History& history = turn.workload.history;
  const Config& config = facts_.config();
  // One within its team's guarantee need not wait.
  turn.starves = turn.self.tier.guaranteed ||
                 facts_.has_come(history.seniority.place.since + config.starvation_timeout);
  const bool holds_as_guaranteed = turn.held == nullptr && !turn.bid.guaranteed &&
                                   facts_.ledger.holds.of(turn.group.id) != nullptr;
  turn.may_hold =
      turn.starves && turn.could_start && turn.bid.within_limit && !holds_as_guaranteed &&
      (turn.held != nullptr || !turn.awaits_owner) &&
      facts_.has_come(std::max(history.backoff.trusted_at, history.patience.rests_until));
  for (const Claimant& claimant : claimants_) {
    const Hold& other = *claimant.hold;
    if (turn.passed->contains(other.id)) continue;
    const auto is_wanted = [&](HostId host) {
      return concerns(*turn.bid.within_limit, *facts_.fleet().find(host));
    };
    turn.may_hold =
        turn.may_hold && !is_wanted(*other.hosts.begin()) && !is_wanted(*other.hosts.rbegin());
    if (is_lending(claimant) && claimant.lender->lends_to(turn.group, turn.self))
      turn.lent.push_back(other.id);
  }
  turn.is_out_of_patience =
      turn.held != nullptr && turn.held->kind == HoldKind::kWait &&
      facts_.has_come(history.patience.gained_at + patience_of(config, history.patience));
}

void Pass::add_clearing(Turn& turn) const {
  const state::History& history = turn.workload.history;
  const GangGroup& group = turn.group;
  const Cache& cache = facts_.cache;
  const bool has_cleared = turn.held != nullptr && turn.held->kind == HoldKind::kCleared;
  turn.may_move = turn.held != nullptr && turn.may_preempt() && !parts_.interruptible.empty() &&
                  !group.summary.started && turn.may_hold;
  const int32_t priority = turn.self.tier.priority;
  const bool has_lower_tiers =
      turn.self.tier.guaranteed || priority > cache.lowest_priority() ||
      (facts_.config().preempt_others && priority > cache.lowest_of_others());
  const bool has_guests =
      turn.starves && !lenders_.empty() && lenders_.contains(key_of(group.summary.lineage));
  const bool has_victims = has_cleared || parts_.workloads.incomplete.any_overdue() ||
                           turn.may_move || (turn.may_preempt() && (has_lower_tiers || has_guests));
  turn.may_clear =
      has_victims && turn.could_start && !awaits_pins(group) &&
      facts_.has_come(history.backoff.until) &&
      (!history.backoff.evicted_in_vain || facts_.has_come(history.backoff.trusted_at));
  turn.awaits_straggler = has_cleared && turn.could_start && !history.stragglers.empty() &&
                          !facts_.has_come(history.patience.gained_at + kStragglerPatience);
}

Memo::Question Pass::question_of(const Entry& entry, const Turn& turn) const {
  const Ask& ask = entry.waiter->ask;
  const Workload& workload = turn.workload;
  const Fleet& fleet = facts_.fleet();
  const Hold* hold = facts_.ledger.holds.of(turn.group.id);
  const bool started = turn.group.summary.started;
  const bool weighs_others =
      turn.may_clear || turn.may_hold || hold != nullptr || !turn.to_relocate.empty();
  Digest digest;
  digest.add(number_of(turn.bid.request.get()))
      .add(number_of(turn.bid.within_limit.get()))
      .add(number_of(turn.self.team))
      .add(static_cast<uint32_t>(turn.self.tier.priority))
      .add(passed_.digest)
      .add(blockers_)
      .add(ask.has_rules || started ? fleet.catalog().edition() : 0)
      .add(ask.has_rules ? parts_.domains_freed : 0)
      .add(turn.gated ? ask.demand : 0)
      .add(turn.to_relocate.size())
      .add(bits({turn.self.tier.guaranteed, turn.is_last, turn.could_start, turn.may_clear,
                 turn.yields, turn.stays_put, turn.may_preempt(), turn.may_clear && turn.is_vetted,
                 weighs_others && turn.starves, turn.may_hold, turn.may_move,
                 turn.is_out_of_patience, turn.awaits_straggler, turn.held != nullptr,
                 (turn.held != nullptr || turn.may_clear) && turn.awaits_owner}));
  for (const HoldId id : turn.lent) digest.add(std::to_underlying(id));
  if (turn.self.team != nullptr && !turn.self.team->limit.empty())
    digest.add(parts_.quota.edition(turn.self.team));
  if (weighs_others)
    digest.add(parts_.victims_edition).add(parts_.slices_edition).add(parts_.quota.edition());
  // Otherwise the answer is the same for every waiter that asks the same.
  if (parts_.workloads.has_room(workload) || hold != nullptr || workload.refused_plans > 0 ||
      !workload.history.stragglers.empty() ||
      (turn.may_clear &&
       (ask.has_unknown_rule ||
        (!lenders_.empty() && lenders_.contains(key_of(turn.group.summary.lineage)))))) {
    digest.add(std::to_underlying(turn.group.id))
        .add(entry.waiter->reviews)
        .add(hold != nullptr ? std::to_underlying(hold->id) : 0)
        .add(workload.history.stragglers.size());
    for (const OwnerId owner :
         hold != nullptr ? std::span(hold->waits_for) : std::span<const OwnerId>())
      digest.add(std::hash<OwnerId>()(owner));
  }

  Memo::Question question{.digest = digest.value(),
                          .request = turn.bid.request,
                          .reach = Memo::Reach::kOwnHosts,
                          .minds_every_pod = ask.has_rules && (started || hold != nullptr),
                          .minds_company = ask.minds_company};
  if (turn.may_move || !turn.to_relocate.empty()) {
    question.reach = Memo::Reach::kEverything;
  } else if (ask.wants_only_slices && !weighs_others && !started && !fleet.partitions().is_on()) {
    question.reach = Memo::Reach::kOpenSlices;
  }
  return question;
}

// Of a group's two turns, the one that has cleared room speaks for it, and otherwise the last.
void Pass::report(const Entry& entry, const Turn& turn, WaitReasonPtr reason) const {
  const Hold* hold = facts_.ledger.holds.of(turn.group.id);
  const bool has_cleared = hold != nullptr && hold->kind == HoldKind::kCleared;
  const bool speaks = has_cleared ? entry.held != nullptr : turn.is_last;
  // A dry run is answered in a moment, and a reason that changed meanwhile would wake every member.
  const bool is_passing =
      (hold != nullptr && turn.awaits_owner) || facts_.commit.dry_runs.is_awaited_by(turn.group.id);
  if (!entry.waiter->reason || (speaks && !is_passing))
    parts_.queue.report(*entry.waiter, std::move(reason));
}

// Whether the verdict takes room that a waiter ahead, whose plan is put off, may want.
bool Pass::would_overtake(const Entry& entry, const Turn& turn, const Verdict& verdict) const {
  if (unserved_.empty() || !would_change(turn, verdict) || !parts_.budget.keeps_order())
    return false;
  const std::vector<const Host*> hosts = sample_of_hosts(turn.fleet(), verdict);
  return std::ranges::any_of(unserved_, [&](const auto& unserved) {
    const Entry* ahead = unserved.first;
    const Request& request = *unserved.second;
    turn.fleet().effort().note(request.members());
    return ahead < &entry && ahead->waiter != entry.waiter &&
           std::ranges::any_of(hosts, [&](const Host* host) { return concerns(request, *host); });
  });
}

Change Pass::serve(const Entry& entry) {
  Waiter& waiter = *entry.waiter;
  if (!waiter.is_queued) return Change::kNone;
  StepBudget& budget = parts_.budget;
  Turn turn = turn_of(entry);
  const Memo::Question question = question_of(entry, turn);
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
      turn.fleet().effort().note(kStepsToRank * std::ssize(line_));
    is_held_back = would_overtake(entry, turn, *verdict);
    return verdict->grants.has_value() && !verdict->reason && !is_held_back;
  });
  has_held_back_ |= is_held_back;
  if (!was_served || is_held_back) {
    if (unserved_.size() < kMostAwaited &&
        !std::ranges::contains(unserved_ | std::views::values, turn.bid.request))
      unserved_[&entry] = turn.bid.request;
    // What its last plan found is still the best that is known.
    if (!waiter.reason || !comes_from_plan(waiter.reason->reason))
      parts_.queue.report(waiter, wait_reason(why::AwaitsTurn()));
    return Change::kNone;
  }

  unserved_.erase(&entry);
  const WaitReasonPtr reason = verdict->reason;
  const Change change = apply(parts_, turn, std::move(*verdict));
  // The end of a dry run concerns its asker alone.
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
  parts_.memo.catch_up();
  if (!parts_.settled_under || parts_.queue.empty() ||
      !line_up_some(parts_.queue.all_but_quiet()) || parts_.settled_under != conditions()) {
    parts_.settled_under.reset();
    line_up_all();
  }
  bool has_changed = false;
  const auto goes_on = [&](const Entry& entry) {
    const Change change = serve(entry);
    if (facts_.context.has_events()) deliver();
    has_changed |= change != Change::kNone;
    return change == Change::kNone || (change == Change::kRoomTaken && !parts_.quota.is_stale());
  };
  if (!std::ranges::all_of(line_, goes_on)) return true;
  if (unserved_.empty()) parts_.budget.note_all_served();
  if (!has_changed && is_whole_) {
    parts_.memo.sweep();
    if (!line_.empty()) parts_.settled_under = conditions();
  }

  std::unordered_multimap<GroupId, const Entry*> entries;
  while (const auto id = parts_.budget.next_in_turn()) {
    if (entries.empty()) {
      for (const Entry& entry : line_) entries.emplace(entry.waiter->group().id, &entry);
    }
    std::set<const Entry*> own;
    for (auto [at, end] = entries.equal_range(*id); at != end; ++at) own.insert(at->second);
    if (!parts_.queue.of(*id).is_queued) parts_.budget.withdraw(*id);
    if (!std::ranges::all_of(own, [&](const Entry* entry) { return goes_on(*entry); })) return true;
  }
  return has_changed || (has_held_back_ && !entries.empty());
}

const GangGroup* Pass::find_unsettled() {
  line_up_all();
  for (const Entry& entry : line_) {
    const GangGroup& group = entry.waiter->group();
    if (parts_.budget.is_put_off(group.id) && parts_.budget.keeps_order()) break;
    if (parts_.budget.is_put_off(group.id) || parts_.budget.is_resting(group.id)) continue;
    const Turn turn = turn_of(entry);
    if (would_change(turn, decide(turn))) return &group;
  }
  return nullptr;
}

}  // namespace slicepack::engine
