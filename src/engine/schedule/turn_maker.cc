#include "engine/schedule/turn_maker.h"

#include <algorithm>

#include "engine/schedule/detour.h"
#include "engine/schedule/victims.h"
#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"
#include "engine/workloads/drafts.h"

namespace slicepack::engine {
namespace {

uint64_t number_of(const void* address) { return std::bit_cast<uintptr_t>(address); }

uint64_t bits(std::initializer_list<bool> flags) {
  uint64_t number = 0;
  for (const bool flag : flags) number = (2 * number) + (flag ? 1 : 0);
  return number;
}

// The next whole second after the group's newest pod was created. The API server's clock may be
// ahead.
Time second_after_arrival(const GangGroup& group) {
  using namespace std::chrono;
  Time newest;
  for (const Gang* gang : group.summary.active)
    newest = std::max(newest, gang->members.back()->pod.created);
  return floor<seconds>(std::min(newest, group.changed_at)) + 1s;
}

// Each hold idles chips, so waiters for the same hardware hold one at a time. But guaranteed gangs
// hold so often that a borrower would keep losing what it has collected, and a set holds for so
// long that all who need fewer slices would queue behind it.
bool may_hold_beside(const Turn& turn, const Line::Holder& ahead) {
  const Request& request = *turn.bid.within_limit;
  return (ahead.rank.tier.guaranteed && !turn.self.tier.guaranteed) ||
         (ahead.rank.tier == turn.self.tier && wants_only_slices(request) &&
          request.gangs.size() < ahead.hold->slices.size());
}

DetourStage detour_stage(const Facts& facts, const Workload& workload) {
  const std::optional<Time>& since = workload.history.detour_since;
  if (!since) return DetourStage::kNotBegun;
  if (!facts.has_come(*since + kDetourEvictsWithin)) return DetourStage::kEvicting;
  return facts.has_come(*since + kDetourEndsWithin) ? DetourStage::kOver : DetourStage::kDraining;
}

bool is_on_detour(const Turn& turn) {
  return turn.detour == DetourStage::kEvicting || turn.detour == DetourStage::kDraining;
}

}  // namespace

uint64_t lowest_priorities(const Cache& cache) {
  return Digest()
      .add(static_cast<uint32_t>(cache.lowest_priority()))
      .add(static_cast<uint32_t>(cache.lowest_of_others()))
      .value();
}

TurnMaker::TurnMaker(ScheduleParts& parts, const Gate& gate, const Line& line)
    : parts_(parts), facts_(parts.facts), gate_(gate), line_(line) {
  if (!parts.queue.empty()) survey();
}

void TurnMaker::survey() {
  const Workloads& workloads = parts_.workloads;
  const auto add_lenders = [this](const state::Seniority& guest) {
    if (guest.loan) lenders_.insert_range(guest.loan->lenders);
  };
  for (const GroupId id : parts_.guests) add_lenders(workloads.of(id).seniority());
  for (const auto& [id, restart] : workloads.restarts.all()) add_lenders(restart.seniority);
  for (const GroupId id : parts_.overrunning)
    overrunning_.insert(owner_key_of(*workloads.of(id).group));
  Digest blockers;
  for (const auto& [id, record] : facts_.cache.stuck())
    blockers.add(std::to_underlying(id)).add(bits({is_expected_to_end(facts_, *record)}));
  for (const auto& [id, denial] : facts_.commit.dry_runs.last_denials())
    blockers.add(std::to_underlying(id)).add(bits({facts_.commit.dry_runs.is_denied(id)}));
  blockers.add(facts_.commit.dry_runs.suspects().size());
  for (const GroupId id : workloads.incomplete.named()) blockers.add(std::to_underlying(id));
  blockers_ = blockers.value();
}

uint64_t TurnMaker::conditions() const {
  const Fleet& fleet = facts_.fleet();
  Digest digest;
  digest.add(parts_.memo.digest_of_open_slices())
      .add(fleet.footprints().edition())
      .add(fleet.catalog().edition())
      .add(parts_.domains_freed)
      .add(parts_.quota.edition())
      .add(line_.fair_share().digest())
      .add(parts_.bookings.edition())
      .add(blockers_)
      .add(lowest_priorities(facts_.cache))
      .add(bits({parts_.workloads.incomplete.any_overdue(), parts_.overrunning.empty()}));
  // Sums, as these come in no fixed order.
  uint64_t sum = 0;
  for (const state::Key lender : lenders_) sum += scrambled(lender);
  for (const Holder& holder : line_.holders())
    sum += is_lending(holder) ? scrambled(holder.lender->digest()) : 0;
  for (const auto& [id, priority] : facts_.ledger.loads.nominees())
    sum += scrambled(std::to_underlying(id));
  for (const auto& [id, hold] : facts_.ledger.holds.all()) {
    const Tier tier = parts_.quota.contender_of(id).tier;
    digest.add(std::to_underlying(id)).add(static_cast<uint32_t>(tier.priority));
    digest.add(bits({tier.guaranteed, tier.is_spare, tier.booked}));
  }
  return digest.add(sum).value();
}

// A hold is not lent while the holder is about to evict for that room.
bool TurnMaker::is_lending(const Holder& holder) const {
  return holder.lender && !facts_.commit.dry_runs.is_awaited_by(holder.hold->group);
}

// A waiter's hold yields to the groups ahead of that waiter. Any other hold is treated like room in
// use, though taking it evicts nobody, so it yields only to a higher tier that could start there.
// kube-scheduler weighs each member by itself against a nominated pod.
void TurnMaker::find_passed(const Entry& entry, const Turn& turn) {
  const Workload& workload = *entry.waiter->workload;
  const GangGroup& group = *workload.group;
  const Holds& holds = facts_.ledger.holds;
  const int32_t lowest = group.summary.priorities.lowest;
  const Contender self = turn.self;
  const bool has_none = entry.rank.stage == Rank::Stage::kWaiting && holds.of(group.id) == nullptr;
  // Cleared room is about to be reserved, and a reservation is lost only to a preemptor.
  const bool takes_cleared = turn.may_preempt() && !turn.yields;
  // A distrusted group would start in a holder's room only to be evicted as incomplete again. A
  // group on a detour has just left that room alone in its guaranteed turn.
  const bool gets_only_free_room =
      !group.summary.started &&
      (parts_.workloads.incomplete.is_distrusted(group) ||
       (is_on_detour(turn) && entry.bid != entry.waiter->ask.bids.data()));
  Passed* passed = &passed_alone_;
  if (has_none && !gets_only_free_room) {
    const auto [known, added] =
        passed_by_.try_emplace({self.tier, self.team, turn.could_start, takes_cleared, lowest});
    passed_ = passed = &known->second;
    if (!added) return;
  }
  passed_ = &(*passed = {});
  const auto pass = [passed](OwnerId owner) {
    passed->owners.insert(owner);
    passed->digest += scrambled(std::hash<OwnerId>()(owner));
  };
  for (const auto& [id, priority] : facts_.ledger.loads.nominees()) {
    if (lowest > priority) pass(id);
  }
  for (const Holder& holder : line_.holders()) {
    if (holder.hold->group == group.id || (entry.rank < holder.rank && !gets_only_free_room))
      pass(holder.hold->id);
  }
  for (const auto& [id, hold] : holds.all()) {
    if (hold.kind == HoldKind::kWait) continue;
    // A gang that is being evicted asks for no room yet, so its siblings would take its place.
    const bool is_own = hold.group == group.id ||
                        (parts_.workloads.restarts.is_for(id, workload) && !group.evicting());
    if (is_own || (turn.could_start && may_take(self, parts_.quota.contender_of(id)) &&
                   (takes_cleared || hold.kind != HoldKind::kCleared)))
      pass(id);
  }
}

Turn TurnMaker::turn_of(const Entry& entry) {
  const Workload& workload = *entry.waiter->workload;
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  const Ask& ask = entry.waiter->ask;
  const Contender self{entry.rank.tier, parts_.quota.team_of(group.id)};
  Turn turn{facts_, parts_.workloads, parts_.quota, parts_.hazards, workload,
            group,  *entry.bid,       self,         nullptr,        entry.held};
  if (self.tier.booked) turn.booking = parts_.bookings.find(self.team, group, *entry.bid->request);
  turn.is_last = entry.bid == &ask.bids.back();
  turn.is_vetted = ask.is_vetted && !group.in_doubt();
  if (summary.started) add_damage(turn);
  turn.is_assembling = !summary.started && summary.together && summary.incomplete;
  const bool has_members =
      (summary.started ? group.has_unbound() || !turn.to_relocate.empty() : !turn.is_assembling) &&
      gate_.could_pass(ask.demand) && ask.is_backed && !workload.elastic.awaits_set;
  turn.could_start = has_members && !parts_.workloads.incomplete.is_distrusted(group);
  turn.breaks_deadlock = has_members && turn.would_run && !group.lacks_pods() &&
                         parts_.workloads.damage.stopped().contains(group.id);
  turn.yields =
      parts_.workloads.incomplete.was_evicted(group) ||
      (workload.history.backoff.cause && !facts_.has_come(workload.history.backoff.trusted_at));
  if (!summary.started) turn.detour = detour_stage(facts_, workload);
  find_passed(entry, turn);
  turn.passed = &passed_->owners;
  if (summary.started) {
    const std::optional<Losses>& losses = workload.run->losses;
    turn.stays_put = losses && !facts_.has_come(losses->first_at + kLeavingTogether);
  } else {
    turn.gated = gate_.objection(ask.demand);
  }
  // The room that the group has cleared in its other tier will do.
  const Hold* hold = facts_.ledger.holds.of(group.id);
  if (hold != turn.held && hold->kind == HoldKind::kCleared) return turn;
  if (!summary.started) add_holding(turn);
  add_preemption(turn);
  return turn;
}

void TurnMaker::add_damage(Turn& turn) const {
  const Damage& damage = parts_.workloads.damage;
  turn.to_relocate = damage.due_for_relocation(turn.workload);
  turn.failing = damage.on_failing_hosts(turn.workload);
  turn.would_run = std::ranges::all_of(turn.group.summary.active, [&](const Gang* gang) {
    return std::ranges::contains(turn.to_relocate, gang) ||
           find_lost_member(turn.fleet(), *gang) == nullptr;
  });
}

void TurnMaker::add_holding(Turn& turn) const {
  const state::History& history = turn.workload.history;
  const Config& config = facts_.config();
  // A waiter within its team's guarantee may hold at once.
  turn.starves = turn.self.tier.guaranteed ||
                 facts_.has_come(history.seniority.place.since + config.starvation_timeout);
  const Hold* own = facts_.ledger.holds.of(turn.group.id);
  const bool holds_in_higher_tier =
      own != nullptr && turn.held == nullptr &&
      (!turn.self.tier.guaranteed || turn.quota.contender_of(own->id).tier.booked);
  // Victims come back in a burst, each with its age. The order decides which of them holds, and not
  // whose pods came first, which a crash would forget.
  const auto has_settled_in = [&] {
    return turn.self.tier.guaranteed || facts_.has_come(second_after_arrival(turn.group));
  };
  turn.may_hold =
      turn.starves && turn.could_start && turn.bid.within_limit && !holds_in_higher_tier &&
      (turn.held != nullptr || has_settled_in()) &&
      facts_.has_come(std::max(history.backoff.trusted_at, history.patience.rests_until));
  for (const Holder& holder : line_.holders()) {
    const Hold& other = *holder.hold;
    if (turn.passed->contains(other.id)) continue;
    const auto is_wanted = [&](HostId host) {
      return concerns(*turn.bid.within_limit, *facts_.fleet().find(host));
    };
    turn.may_hold =
        turn.may_hold && (may_hold_beside(turn, holder) ||
                          (!is_wanted(*other.hosts.begin()) && !is_wanted(*other.hosts.rbegin())));
    // A workload that restarts would give up room of its own for a loan.
    if (is_lending(holder) && holder.lender->lends_to(turn.group, turn.self) &&
        !parts_.workloads.restarts.is_returning(turn.workload))
      turn.lent.push_back(other.id);
  }
  turn.is_out_of_patience =
      turn.held != nullptr && turn.held->kind == HoldKind::kWait &&
      facts_.has_come(history.patience.gained_at + patience_of(config, history.patience));
}

void TurnMaker::add_preemption(Turn& turn) const {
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
      turn.starves && !lenders_.empty() && lenders_.contains(key_of(group.summary.workload_key));
  const bool has_victims =
      has_cleared || parts_.workloads.incomplete.any_overdue() || turn.breaks_deadlock ||
      !turn.to_relocate.empty() || turn.may_move ||
      (turn.may_preempt() && (has_lower_tiers || has_guests || !parts_.overrunning.empty()));
  // A set that has its minimum without the gangs that it lacks takes only free room for them.
  const bool is_made_up_for = group.summary.started && turn.workload.elastic.is_covered;
  turn.is_unbacked = has_victims && turn.could_start && group.summary.backing != Backing::kEnough;
  turn.may_clear =
      has_victims && !turn.is_unbacked && (turn.could_start || turn.breaks_deadlock) &&
      !awaits_pins(group) && !turn.workload.awaits_lost_pod && !is_made_up_for &&
      facts_.has_come(history.backoff.until) &&
      (!history.backoff.evicted_in_vain || facts_.has_come(history.backoff.trusted_at));
  turn.awaits_straggler = has_cleared && turn.could_start && !history.stragglers.empty() &&
                          !facts_.has_come(history.patience.gained_at + kStragglerPatience);
}

Memo::Question TurnMaker::question_of(const Entry& entry, const Turn& turn) const {
  const Ask& ask = entry.waiter->ask;
  const Workload& workload = turn.workload;
  const Fleet& fleet = facts_.fleet();
  const Hold* hold = facts_.ledger.holds.of(turn.group.id);
  const bool started = turn.group.summary.started;
  const bool relocates = !turn.to_relocate.empty() || !turn.failing.empty();
  const bool weighs_others =
      turn.may_clear || turn.may_hold || hold != nullptr || relocates || is_on_detour(turn);
  Digest digest;
  digest.add(number_of(turn.bid.request.get()))
      .add(number_of(turn.bid.within_limit.get()))
      .add(number_of(turn.self.team))
      .add(static_cast<uint32_t>(turn.self.tier.priority))
      .add(passed_->digest)
      .add(blockers_)
      .add(ask.has_rules || started ? fleet.catalog().edition() : 0)
      .add(ask.has_rules ? parts_.domains_freed : 0)
      .add(turn.gated ? ask.demand : 0)
      .add(turn.to_relocate.size())
      .add(turn.failing.size())
      .add(std::to_underlying(turn.detour))
      .add(turn.workload.elastic.awaits_set ? turn.workload.key : 0)
      .add(bits({turn.self.tier.guaranteed,
                 turn.is_last,
                 turn.could_start,
                 turn.may_clear,
                 turn.yields,
                 turn.stays_put,
                 turn.may_preempt(),
                 turn.may_clear && turn.is_vetted,
                 weighs_others && turn.starves,
                 turn.may_hold,
                 turn.may_move,
                 turn.is_out_of_patience,
                 turn.awaits_straggler,
                 turn.held != nullptr,
                 turn.is_unbacked,
                 turn.self.tier.is_spare,
                 turn.would_run,
                 turn.breaks_deadlock,
                 turn.self.tier.booked,
                 turn.is_assembling,
                 turn.bid.limit.has_value()}));
  if (turn.self.tier.booked) digest.add(parts_.bookings.edition());
  for (const HoldId id : turn.lent) digest.add(std::to_underlying(id));
  if (turn.self.team != nullptr && !turn.self.team->limit.empty())
    digest.add(parts_.quota.edition(turn.self.team));
  if (turn.may_clear || relocates) digest.add(parts_.hazards.edition_for(turn.group.summary.terms));
  if (weighs_others)
    digest.add(parts_.victims_edition).add(parts_.slices_edition).add(parts_.quota.edition());
  // A group may not evict its own workload's gangs for maxRuntime, so its answer can differ from
  // other groups'.
  if (turn.may_clear && !overrunning_.empty() && overrunning_.contains(owner_key_of(turn.group)))
    digest.add(owner_key_of(turn.group));
  // Otherwise the answer is the same for every waiter that asks the same.
  if (parts_.workloads.has_room(workload) || hold != nullptr || workload.refused_plans > 0 ||
      !workload.history.stragglers.empty() || is_on_detour(turn) ||
      (turn.may_clear &&
       (ask.has_unknown_rule || (turn.group.summary.has_peers && !parts_.overrunning.empty()) ||
        (!lenders_.empty() && lenders_.contains(key_of(turn.group.summary.workload_key)))))) {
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
  if (turn.may_move || relocates) {
    question.reach = Memo::Reach::kEverything;
  } else if (ask.wants_only_slices && !weighs_others && !started && !fleet.partitions().is_on()) {
    question.reach = Memo::Reach::kOpenSlices;
  }
  return question;
}

}  // namespace slicepack::engine
