#include "engine/schedule/preemption.h"

#include <algorithm>
#include <tuple>

#include "engine/schedule/proven_hosts.h"
#include "engine/schedule/start.h"
#include "engine/schedule/victims.h"

namespace slicepack::engine {
namespace {

// Whatever keeps pods from ending may do so everywhere. Without a limit, the preemptor would then
// go through the whole fleet, by its own evictions or by taking the room that others have cleared.
// At the limit, the preemptor waits for each stuck pod to go.
constexpr int kMaxFailedEvictions = 2;

// The request without its members that have no chips. Nothing if all the members have chips.
std::optional<Request> members_with_chips(const Cache& cache, const Request& request) {
  const auto lacks_chips = [&cache](const Want& want) {
    return std::ranges::none_of(cache.chip_resources(), [&](const std::string& resource) {
      return want.need->requests.get(resource) > 0;
    });
  };
  const auto has_such = [&](const GangRequest& gang) {
    return std::ranges::any_of(gang.members, lacks_chips);
  };
  if (std::ranges::none_of(request.gangs, has_such)) return std::nullopt;
  Request rest{.gangs = request.gangs, .owner = request.owner, .near = request.near};
  for (GangRequest& gang : rest.gangs) std::erase_if(gang.members, lacks_chips);
  std::erase_if(rest.gangs, [](const GangRequest& gang) { return gang.members.empty(); });
  return rest;
}

}  // namespace

std::optional<VictimSet> Preemption::within_limit(const Request& request) const {
  auto victim_set = choose(request);
  return victim_set && is_allowed(request, *victim_set) ? victim_set : std::nullopt;
}

std::optional<VictimSet> Preemption::for_quota() const {
  const OwnerList mates = evictable_teammates();
  const auto fits = [&](const ChipCounts& chips) {
    return !turn_.quota.over_limit(turn_.group.id, chips, mates);
  };
  ChipCounts wish;
  if (!mates.empty()) wish.add_wishes(facts_.cache, *turn_.bid.request);
  const RequestPtr request =
      mates.empty() ? nullptr
                    : narrow(facts_.cache, *turn_.self.team, turn_.bid.request, wish, fits);
  if (!request) return std::nullopt;

  // Evicting a teammate frees room and quota at once.
  auto victim_set = choose(*request, {}, &mates);
  if (!victim_set) victim_set = choose(*request);
  if (!victim_set || !add_for_quota(*request, mates, *victim_set)) return std::nullopt;
  const auto is_mate = [&](OwnerId owner) { return std::ranges::contains(mates, owner); };
  if (std::ranges::all_of(victim_set->victims, is_mate)) return victim_set;

  // Teammates that are evicted for quota free room too, which may spare other victims.
  OwnerList going = victim_set->victims;
  std::erase_if(going, std::not_fn(is_mate));
  auto sparing = choose(*request, going);
  if (!sparing) return victim_set;
  const std::set<HostId> hosts = Room::of(*request, sparing->placement).hosts();
  for (const OwnerId mate : going) {
    const auto is_there = [&](HostId host) {
      return std::ranges::contains(turn_.fleet().find(host)->loads, mate, &Load::owner);
    };
    if (std::ranges::any_of(hosts, is_there)) sparing->victims.push_back(mate);
  }
  const bool is_better = fits_beside(*request, *sparing) &&
                         add_for_quota(*request, mates, *sparing) &&
                         cost_of(sparing->victims) < cost_of(victim_set->victims);
  return is_better ? sparing : victim_set;
}

std::optional<Verdict> Preemption::verdict_on(const Request& request, std::span<const Draft> drafts,
                                              const Placement& placement,
                                              std::vector<Victim> victims) const {
  Verdict verdict{.hold = hold_on(HoldKind::kCleared, request, placement),
                  .victims = std::move(victims)};
  put_off_victims(verdict);
  const bool has_cleared = turn_.held != nullptr && turn_.held->kind == HoldKind::kCleared;
  if (verdict.victims.empty() && !verdict.later_victims.empty() && !has_cleared)
    return std::nullopt;
  add_dependants(verdict.victims);
  const auto has_pods = [this](const Victim& victim) {
    return !pods_of(facts_, victim.owner).empty();
  };
  const bool evicts = std::ranges::any_of(verdict.victims, has_pods);
  const bool stays = turn_.held != nullptr && turn_.held->hosts == verdict.hold->room.hosts();
  const state::History& history = turn_.workload.history;
  if ((evicts || !stays) && history.failed_evictions >= kMaxFailedEvictions &&
      !history.stragglers.empty())
    return std::nullopt;
  if (!evicts) return verdict;
  if (!turn_.is_vetted) return std::nullopt;
  for (size_t g = 0; g < drafts.size(); ++g) {
    for (size_t m = 0; m < drafts[g].members.size(); ++m) {
      const PodRecord* member = drafts[g].members[m].pod;
      if (member == nullptr) continue;
      const GangPlacement& gang = placement.gangs[g];
      verdict.bindings.push_back(
          {.pod = member->pod.ref,
           .node = gang.hosts[m]->name(),
           .gang = drafts[g].gang->key,
           .slice = gang.slices.empty() ? "" : gang.slices.front()->name,
           .path = facts_.cache.may_bind_directly(*member) ? Path::kDirect : Path::kExtender});
    }
  }
  return verdict;
}

std::vector<Victim> Preemption::victims_of(const VictimSet& victim_set) const {
  std::vector<Victim> victims;
  victims.reserve(victim_set.victims.size());
  for (const OwnerId owner : victim_set.victims)
    victims.push_back(
        {owner, *grounds_against(turn_, owner), turn_.quota.contender_of(owner).tier});
  return victims;
}

Cost Preemption::cost_of(std::span<const OwnerId> victims) const {
  Cost total;
  for (const OwnerId victim : victims) total += cost_of_evicting(turn_, victim).value_or(Cost());
  return total;
}

// Ahead of a booking's start, each victim runs for as long as its grace period allows.
void Preemption::put_off_victims(Verdict& verdict) const {
  if (turn_.booking == nullptr) return;
  std::erase_if(verdict.victims, [&](const Victim& victim) {
    const Cost cost = *cost_of_ending(facts_, victim.owner);
    const bool is_early = cost.pods > 0 && cost.grace < turn_.booking->least_grace;
    if (is_early) verdict.later_victims.push_back(victim.owner);
    return is_early;
  });
}

void Preemption::add_dependants(std::vector<Victim>& victims) const {
  for (size_t at = 0, chosen = victims.size(); at < chosen; ++at) {
    for (const GroupId id : dependants_of(turn_, victims[at].owner)) {
      if (!std::ranges::contains(victims, OwnerId(id), &Victim::owner))
        victims.push_back({id, victims[at].cause, turn_.quota.contender_of(id).tier});
    }
  }
}

bool Preemption::is_allowed(const Request& request, const VictimSet& victim_set) const {
  if (turn_.self.team == nullptr || turn_.group.summary.started) return true;
  const ChipCounts charge = charge_for(facts_.cache, request, victim_set.placement);
  return is_within_tier(turn_, charge) &&
         !turn_.quota.over_limit(turn_.group.id, charge, victim_set.victims);
}

// A victim may be in the way from another host, by a rule.
bool Preemption::fits_beside(const Request& request, const VictimSet& victim_set) const {
  const std::set<HostId> hosts = Room::of(request, victim_set.placement).hosts();
  Owners gone = *turn_.passed;
  gone.insert_range(victim_set.victims);
  const auto nobody = [](OwnerId /*owner*/) { return std::optional<Cost>(); };
  return find_victim_set(turn_.fleet(), request, gone, nobody, std::nullopt,
                         {scope_.hidden, &hosts})
      .has_value();
}

// Cheapest first.
Preemption::OwnerList Preemption::evictable_teammates() const {
  std::vector<std::pair<Cost, OwnerId>> offers;
  for (const OwnerId mate : turn_.quota.users_of(turn_.self.team)) {
    turn_.fleet().effort().spend(1);
    if (auto cost = cost_of_evicting(turn_, mate)) offers.emplace_back(std::move(*cost), mate);
  }
  std::ranges::sort(offers, {}, [](const auto& offer) {
    return std::tie(offer.first, offer.first.lot.number, offer.second);
  });
  return {std::from_range, offers | std::views::values};
}

// Adds as few teammates to the victims as the team's limit calls for. Returns whether that is
// enough.
bool Preemption::add_for_quota(const Request& request, const OwnerList& mates,
                               VictimSet& victim_set) const {
  const ChipCounts charge = charge_for(facts_.cache, request, victim_set.placement);
  OwnerList& victims = victim_set.victims;
  const auto fits = [&] {
    turn_.fleet().effort().spend(std::ssize(victims));
    return !turn_.quota.over_limit(turn_.group.id, charge, victims);
  };
  const size_t for_room = victims.size();
  for (const OwnerId mate : mates) {
    if (fits()) break;
    if (!std::ranges::contains(victims, mate)) victims.push_back(mate);
  }
  if (!fits() || !is_within_tier(turn_, charge)) return false;
  for (size_t at = victims.size(); at-- > for_room;) {
    const OwnerId spared = victims[at];
    victims.erase(victims.begin() + static_cast<ptrdiff_t>(at));
    if (!fits()) victims.push_back(spared);
  }
  return true;
}

// The owners in `gone` count as evicted already. With `among`, nobody else may be a victim.
std::optional<VictimSet> Preemption::search(const Request& request, const OwnerList& gone,
                                            const OwnerList* among) const {
  Owners ignored = *turn_.passed;
  ignored.insert_range(gone);
  // A guarantee evicts owners without chips only where they block the members that have chips.
  std::optional<OwnerList> bystanders;
  const auto cost = [&](OwnerId owner) -> std::optional<Cost> {
    if ((among != nullptr && !std::ranges::contains(*among, owner)) ||
        (bystanders && is_bystander(turn_, owner) && !std::ranges::contains(*bystanders, owner)))
      return std::nullopt;
    return cost_of_evicting(turn_, owner);
  };
  const auto clear = [&](const Request& asked) {
    return find_victim_set(turn_.fleet(), asked, ignored, cost, std::nullopt, scope_);
  };
  if (const auto core =
          turn_.self.tier.guaranteed ? members_with_chips(facts_.cache, request) : std::nullopt) {
    auto for_chips = core->gangs.empty() ? std::nullopt : clear(*core);
    bystanders = for_chips ? std::move(for_chips->victims) : OwnerList();
  }
  return clear(request);
}

// A pod may be in the way by the very rule that we do not know, so kube-scheduler's victims go
// too.
std::optional<VictimSet> Preemption::choose(const Request& request, const OwnerList& gone,
                                            const OwnerList* among) const {
  auto victim_set = search(request, gone, among);
  const auto has_pods = [this](OwnerId owner) { return !pods_of(facts_, owner).empty(); };
  if (!victim_set || std::ranges::none_of(victim_set->victims, has_pods)) return victim_set;
  if (!has_unknown_host_rule(facts_.cache, turn_.group)) return victim_set;
  const auto owner_of = [this](const PodRecord* pod) {
    const Gang* gang = facts_.gangs.gang_of(*pod);
    return gang != nullptr ? OwnerId(gang->group->id) : OwnerId(pod->id);
  };
  std::unordered_map<OwnerId, bool> can_go;
  const auto may_evict = [&](const PodRecord* pod) {
    const auto [known, added] = can_go.try_emplace(owner_of(pod));
    if (added) known->second = cost_of_evicting(turn_, known->first).has_value();
    return known->second;
  };
  const ProvenHosts proven(facts_.cache, turn_.group, may_evict, [this](OwnerId owner) {
    return turn_.quota.contender_of(owner).tier.priority;
  });
  victim_set = search(proven.confine(request), gone, among);
  if (!victim_set) return std::nullopt;
  for (const PodRecord* pod : proven.victims_for(request, victim_set->placement)) {
    if (!std::ranges::contains(victim_set->victims, owner_of(pod)))
      victim_set->victims.push_back(owner_of(pod));
  }
  return victim_set;
}

}  // namespace slicepack::engine
