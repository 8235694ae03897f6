#include "placement/victims.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "model/sort_unique.h"
#include "placement/planner.h"
#include "placement/rules/blockers.h"
#include "placement/slice_choice.h"
#include "placement/ties.h"

namespace slicepack {
namespace {

using Hosts = std::vector<const Host*>;
using Victims = std::vector<OwnerId>;

// Each victim that might be spared costs a plan, so only this many get the chance.
constexpr size_t kMaxReprieves = 64;
// The limit, over all slices, on tries to beat the greedy choice among the pods that share a
// slice's hosts.
constexpr int kMaxSecondThoughts = 2'000;

class Search {
 public:
  Search(const Fleet& fleet, const Request& request, const Owners& ignored, const CostOf& cost_of,
         std::optional<Cost> least, Scope scope)
      : fleet_(fleet),
        request_(request),
        cost_of_(cost_of),
        least_(std::move(least)),
        ignored_(ignored),
        scope_(scope),
        gone_(ignored),
        view_(fleet, Horizon::kDrained, &gone_, scope) {}

  std::optional<VictimSet> run() {
    std::optional<Victims> best;
    if (plan(view_, request_, budget_)) best.emplace();
    for (size_t option = 0; !best && option < request_.options(); ++option) {
      best = clear_cheapest_domain(option);
    }
    if (!best) return std::nullopt;
    const Evicted evicted(*this, *best);
    budget_ = fleet_.budget();
    auto placement = last_fit_ && last_fit_->victims == *best
                         ? Found<Placement>(std::move(last_fit_->placement))
                         : plan(view_, request_, budget_);
    if (!placement) return std::nullopt;
    keep_those_on(*placement, *best);
    return VictimSet{std::move(*placement), std::move(*best)};
  }

 private:
  // Counts some owners as gone while this object lives.
  class Evicted {
   public:
    Evicted(Search& search, std::span<const OwnerId> victims)
        : search_(search), disruptions_before_(search.gone_disruptions_) {
      for (const OwnerId victim : victims) {
        if (!search.gone_.insert(victim).second) continue;
        added_.push_back(victim);
        search.gone_disruptions_ += search.cost(victim)->disruptions;
      }
    }
    Evicted(const Evicted&) = delete;
    Evicted& operator=(const Evicted&) = delete;
    ~Evicted() {
      for (const OwnerId victim : added_) search_.gone_.erase(victim);
      search_.gone_disruptions_ = std::move(disruptions_before_);
    }

   private:
    Search& search_;
    Disruptions disruptions_before_;
    Victims added_;
  };

  const std::optional<Cost>& cost(OwnerId owner) {
    const auto [known, added] = costs_.try_emplace(owner);
    if (added) known->second = cost_of_(owner);
    return known->second;
  }

  // The cost of the victims that are not gone yet. Victims that are gone have used up part of the
  // disruption budgets.
  Cost cost(std::span<const OwnerId> victims) {
    Cost total{.disruptions = gone_disruptions_};
    for (const OwnerId victim : victims) {
      if (!gone_.contains(victim)) total += *cost(victim);
    }
    return total;
  }

  void sort_cheapest_first(Victims& victims) {
    sort_unique(victims, std::ranges::less(),
                [this](OwnerId id) { return std::tuple(*cost(id), cost(id)->lot.number, id); });
  }

  // Built lazily: only once the owners on the hosts in question have proved not to be enough.
  const rules::Blockers& blockers() {
    if (!blockers_)
      blockers_.emplace(View(fleet_, Horizon::kDrained, &ignored_, scope_),
                        footprints_of(request_.gangs));
    return *blockers_;
  }

  // The evictable owners on the hosts, and those whose pods elsewhere keep the members off these
  // hosts. Pods that the members' affinity asks for are left out, as evicting them would defeat the
  // purpose.
  Victims evictable_on(std::span<const Host* const> hosts) {
    Victims victims;
    fleet_.effort().spend(std::ssize(hosts));
    if (has_rules_) victims = blockers().of(hosts);
    for (const Host* host : hosts) {
      for (const Load& load : host->loads) {
        if (view_.counts(load) && load.kind != LoadKind::kPermanent) victims.push_back(load.owner);
      }
    }
    std::erase_if(victims, [this](OwnerId owner) {
      return gone_.contains(owner) || !cost(owner) || (has_rules_ && blockers().is_wanted(owner));
    });
    sort_cheapest_first(victims);
    return victims;
  }

  // The owners that must go before anyone else can have the slice. Nothing if one of them must
  // stay.
  std::optional<Victims> holders_of(std::span<const Host* const> hosts) {
    Victims holders;
    for (const Host* host : hosts) {
      for (const Load& load : host->loads) {
        if (!load.takes_host() || !view_.counts(load)) continue;
        if (std::ranges::contains(holders, load.owner)) continue;
        if (load.kind == LoadKind::kPermanent || !cost(load.owner)) return std::nullopt;
        holders.push_back(load.owner);
      }
    }
    return holders;
  }

  // The cheapest partitions first, with those of one holder together.
  void choose_partitions(std::vector<const Partition*>& block) {
    std::vector<std::tuple<Cost, Victims, const Partition*>> offers;
    for (const Partition* partition : block) {
      const auto holders = holders_of(partition->hosts);
      const auto goes = [&](OwnerId lodger) { return std::ranges::contains(*holders, lodger); };
      if (!holders || !std::ranges::all_of(lodgers_of(view_, *partition), goes)) continue;
      offers.emplace_back(cost(*holders), *holders, partition);
    }
    std::ranges::stable_sort(offers, {}, [](const auto& offer) {
      return std::tie(std::get<Cost>(offer), std::get<Cost>(offer).lot.number,
                      std::get<Victims>(offer));
    });
    block.assign_range(offers | std::views::elements<2>);
  }

  // Drops the victims that the placement does not need gone.
  void keep_those_on(const Placement& placement, Victims& victims) {
    Owners there;
    const auto note = [&there](const Host* host) {
      for (const Load& load : host->loads) there.insert(load.owner);
    };
    const View before(fleet_, Horizon::kDrained, &ignored_, scope_);
    for (const GangPlacement& gang : placement.gangs) {
      std::ranges::for_each(gang.hosts, note);
      for (const Slice* slice : gang.slices) {
        std::ranges::for_each(slice->hosts, note);
        if (slice->kind != SliceKind::kPlanned) continue;
        // No partition is free while any pod keeps the slice around it formed.
        for (const Partition* partition : slice->partitions)
          there.insert_range(lodgers_of(before, *partition));
      }
    }
    const auto elsewhere = [&](OwnerId victim) { return !there.contains(victim); };
    if (has_rules_ && std::ranges::any_of(victims, elsewhere)) {
      for (const GangPlacement& gang : placement.gangs)
        there.insert_range(blockers().of(gang.hosts));
      // If such a victim stayed, affinity would draw the members to it.
      for (const OwnerId victim : victims) {
        if (blockers().is_wanted(victim)) there.insert(victim);
      }
    }
    std::erase_if(victims, elsewhere);
  }

  // Drops, most expensive first, each victim without which `fits` still holds.
  template <typename Fits>
  void spare(Victims& victims, Fits fits) {
    sort_cheapest_first(victims);
    const size_t last = victims.size() - std::min(victims.size(), kMaxReprieves);
    for (size_t at = victims.size(); at-- > last;) {
      Victims fewer = victims;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(at));
      const Evicted evicted(*this, fewer);
      if (fits()) victims = std::move(fewer);
    }
  }

  // Gangs that affinity ties together need their room in one domain, however cheap it is elsewhere.
  std::optional<Victims> clear_cheapest_domain(size_t option) {
    const std::vector<Domain> domains = meeting_places(fleet_, request_);
    if (domains.empty()) return clear_for(option);
    std::optional<Victims> best;
    for (const Domain domain : domains) {
      if (!budget_.spend(fleet_.size())) break;
      view_.confine(domain);
      auto victims = clear_for(option);
      if (victims && (!best || cost(*victims) < cost(*best))) best = std::move(victims);
    }
    view_.confine(std::nullopt);
    return best;
  }

  std::optional<Victims> clear_for(size_t option) {
    Victims victims;
    if (!clear_slices(option, victims) && !clear_contested_slices(victims)) return std::nullopt;
    const auto fits = [this] { return plan(view_, request_, budget_).has_value(); };
    bool exact = request_.gangs.size() == 1 && request_.options() == 1 && !forms_;
    {
      const Evicted evicted(*this, victims);
      if (auto placement = plan(view_, request_, budget_); placement && !view_.domain()) {
        last_fit_ = {std::move(*placement), victims};
      } else if (!placement) {
        const auto more = clear_hosts(option);
        if (!more) return std::nullopt;
        victims.append_range(*more);
        exact = false;
      }
    }
    if (!exact && victims.size() > 1) spare(victims, fits);
    return victims;
  }

  // For a lone gang: the victims on the first slice that no other can beat, if there is one.
  std::optional<Victims> clear_at_least_cost(const View& every_slice, size_t option) {
    const GangRequest& gang = request_.gangs.front();
    if (!least_ || forms_ || request_.gangs.size() > 1 || !gang.slice || !gang.home_name.empty()) {
      return std::nullopt;
    }
    std::optional<Victims> found;
    const auto is_cheap = [&](const Slice& slice) {
      auto victims = holders_of(slice.hosts);
      if (victims && cost(*victims) <= *least_)
        victims = clear_slice(gang, option, slice, *victims);
      if (!victims || cost(*victims) > *least_) return false;
      found = std::move(victims);
      return true;
    };
    if (best_open_slice(view_, gang, option, is_cheap) == nullptr) {
      best_open_slice(every_slice, gang, option, is_cheap);
    }
    return found;
  }

  // Takes for each gang the slice that adds least to the cost.
  bool clear_slices(size_t option, Victims& victims) {
    struct Offer {
      const Slice* slice;
      Victims holders;
    };
    std::vector<Offer> offers;
    const GangRequest* offered_to = nullptr;
    View picked(fleet_, Horizon::kEmpty, nullptr, scope_);
    picked.confine(view_.domain());
    if (const auto cheapest = clear_at_least_cost(picked, option)) {
      victims = *cheapest;
      return true;
    }
    for (const GangRequest& gang : request_.gangs) {
      if (!gang.slice || !gang.home_name.empty()) continue;
      const Evicted evicted(*this, victims);
      // Which partitions are cheapest together depends on the victims so far.
      if (offered_to == nullptr || *offered_to != gang || forms_) {
        offers.clear();
        offered_to = &gang;
        for (const Slice* slice :
             open_slices(picked, gang, option, [this](auto& block) { choose_partitions(block); })) {
          if (auto holders = holders_of(slice->hosts))
            offers.push_back({slice, std::move(*holders)});
        }
      }
      fleet_.effort().spend(std::ssize(offers));
      std::vector<std::pair<Cost, size_t>> order;
      order.reserve(offers.size());
      for (size_t i = 0; i < offers.size(); ++i) {
        if (offers[i].slice != nullptr) order.emplace_back(cost(offers[i].holders), i);
      }
      std::ranges::sort(order);
      std::optional<std::tuple<Cost, size_t, Victims>> best;
      for (const auto& [least, i] : order) {
        if (best && least >= std::get<Cost>(*best)) break;
        if (!picked.open(*offers[i].slice)) continue;
        auto needed = clear_slice(gang, option, *offers[i].slice, offers[i].holders);
        if (needed && (!best || cost(*needed) < std::get<Cost>(*best))) {
          best.emplace(cost(*needed), i, *needed);
        }
      }
      if (!best) return false;
      picked.make_exclusive(*std::exchange(offers[std::get<size_t>(*best)].slice, nullptr));
      victims.append_range(std::get<Victims>(*best));
    }
    sort_cheapest_first(victims);
    return true;
  }

  // Among unlike gangs, one gang's cheapest slice may be the only one that suits another. The
  // planner can match gangs to slices, so it chooses as if every evictable owner had gone.
  bool clear_contested_slices(Victims& victims) {
    const auto like_first = [this](const GangRequest& gang) { return gang == request_.gangs[0]; };
    if (std::ranges::all_of(request_.gangs, like_first)) return false;
    victims = evictable_on(fleet_.select(Selector()));
    const Evicted all(*this, victims);
    const auto placement = plan(view_, request_, budget_);
    if (placement) keep_those_on(*placement, victims);
    return placement.has_value();
  }

  // The slice's holders, and any other pods there that use room which the members need.
  std::optional<Victims> clear_slice(GangRequest gang, size_t option, const Slice& slice,
                                     Victims holders) {
    View view = view_;
    if (tied_ || ties_inside_to_outside(fleet_, gang)) view.set_leniency(Leniency::kBetweenGangs);
    std::erase_if(gang.members, [](const Want& want) { return want.outside; });
    const auto fits = [&] {
      return place_in_slice(view, gang, option, slice, budget_).has_value();
    };
    Cost least = cost(holders);
    least.disruptions = {};  // From here on they are counted in gone_disruptions_.
    const Evicted evicted(*this, holders);
    if (fits()) return holders;
    const Victims others = evictable_on(slice.hosts);
    if (const Evicted all(*this, others); !fits()) return std::nullopt;
    Victims best = others;
    spare(best, fits);
    if (others.size() <= kMaxReprieves) improve(best, others, others.size(), least, fits);
    holders.append_range(best);
    return holders;
  }

  // Sparing the most expensive first can take two pods where one would do. This tries each subset
  // of `going`, which fits, that could cost less than `best`. The victims from index `open` on are
  // settled, and `base` is the cost of the victims that go in any case.
  template <typename Fits>
  void improve(Victims& best, const Victims& going, size_t open, const Cost& base, Fits fits) {
    const auto total = [&](std::span<const OwnerId> victims) { return cost(victims) += base; };
    if (total(std::span(going).subspan(open)) >= total(best)) return;
    if (open == 0) best = going;
    if (open == 0 || ++second_thoughts_ > kMaxSecondThoughts) return;
    Victims fewer = going;
    fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(open - 1));
    const auto suffices = [&] {
      const Evicted evicted(*this, fewer);
      return fits();
    };
    if (suffices()) improve(best, fewer, open - 1, base, fits);
    improve(best, going, open - 1, base, fits);
  }

  // For members that need no slice of their own. A lone gang's STRICT_PACK domains are weighed one
  // by one.
  std::optional<Victims> clear_hosts(size_t option) {
    std::set<const Need*> seen;
    std::set<const Host*, ByName> hosts;
    for (const GangRequest& gang : request_.gangs) {
      for (const Want& want : gang.members) {
        if ((gang.slice && !want.outside) || !seen.insert(want.need.get()).second) continue;
        if (!budget_.spend(fleet_.size())) return std::nullopt;
        for (const Host* host : fleet_.select(want.need->selector(option))) {
          if (view_.admits(*host) && obstacle(*host, *want.need, option) == Obstacle::kNone)
            hosts.insert(host);
        }
      }
      if (gang.home != nullptr) hosts.insert(gang.home->hosts.begin(), gang.home->hosts.end());
    }
    const GangRequest& first = request_.gangs.front();
    const auto pack = std::ranges::find(first.levels, Strategy::kStrictPack, &Level::strategy);
    const bool by_domain = request_.gangs.size() == 1 && !first.slice && pack != first.levels.end();
    std::map<std::string_view, Hosts> domains;
    for (const Host* host : hosts) {
      domains[by_domain ? host->node.labels.get(pack->key) : ""].push_back(host);
    }

    std::optional<Victims> best;
    for (const auto& [name, domain] : domains) {
      // Cheap pods first finds low priorities; cheap hosts first finds few pods.
      for (const Victims& order :
           {within_budgets_first(evictable_on(domain)), host_by_host(domain)}) {
        auto victims = shortest_prefix(order, domain);
        if (!victims) break;
        if (!best || cost(*victims) < cost(*best)) best = std::move(victims);
      }
    }
    return best;
  }

  Victims host_by_host(const Hosts& hosts) {
    std::vector<std::pair<Cost, Victims>> groups;
    groups.reserve(hosts.size());
    for (const Host* const& host : hosts) {
      Victims victims = evictable_on({&host, 1});
      groups.emplace_back(cost(victims), std::move(victims));
    }
    std::ranges::stable_sort(groups, {}, &std::pair<Cost, Victims>::first);
    Victims order;
    for (const auto& [total, victims] : groups) order.append_range(victims);
    return within_budgets_first(order);
  }

  // Moves to the end each victim that, with those before it, would break a disruption budget.
  Victims within_budgets_first(const Victims& order) {
    Victims within;
    Victims beyond;
    Disruptions so_far = gone_disruptions_;
    Owners seen;
    for (const OwnerId victim : order) {
      if (!seen.insert(victim).second) continue;
      Disruptions with = so_far;
      with += cost(victim)->disruptions;
      (with > so_far ? beyond : within).push_back(victim);
      if (with == so_far) so_far = std::move(with);
    }
    within.append_range(beyond);
    return within;
  }

  std::optional<Victims> shortest_prefix(const Victims& order, const Hosts& hosts) {
    const auto attempt = [&](size_t count) {
      const Evicted evicted(*this, std::span(order).first(count));
      return plan(view_, request_, budget_, hosts);
    };
    auto placement = attempt(order.size());
    if (!placement) return std::nullopt;
    size_t enough = order.size();
    for (size_t too_few = 0; too_few + 1 < enough;) {
      const size_t middle = (too_few + enough) / 2;
      if (auto found = attempt(middle)) {
        placement = std::move(found);
        enough = middle;
      } else {
        too_few = middle;
      }
    }
    Victims victims(order.begin(), order.begin() + static_cast<ptrdiff_t>(enough));
    keep_those_on(*placement, victims);
    std::set<const Host*, ByName> used;
    for (const GangPlacement& gang : placement->gangs) used.insert_range(gang.hosts);
    const Hosts among(used.begin(), used.end());
    spare(victims, [&] { return plan(view_, request_, budget_, among).has_value(); });
    return victims;
  }

  const Fleet& fleet_;
  const Request& request_;
  const CostOf& cost_of_;
  const std::optional<Cost> least_;
  const Owners& ignored_;
  const Scope scope_;
  Owners gone_;
  Disruptions gone_disruptions_;
  View view_;
  const bool has_rules_ = request_.has_rules();
  const bool forms_ = fleet_.partitions().can_form();
  const bool tied_ = ties_gangs(fleet_, request_);
  std::optional<rules::Blockers> blockers_;
  Budget budget_ = fleet_.budget();
  int second_thoughts_ = 0;
  std::optional<VictimSet> last_fit_;  // Spares a second plan for the same victims.
  std::unordered_map<OwnerId, std::optional<Cost>> costs_;
};

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  disruptions += other.disruptions;
  long_runners += other.long_runners;
  wait += other.wait;
  worst = std::max(worst, other.worst);
  chips += other.chips;
  pods += other.pods;
  grace = std::max(grace, other.grace);
  longest_run = std::max(longest_run, other.longest_run);
  lot.number += other.lot.number;
  return *this;
}

std::optional<VictimSet> find_victim_set(const Fleet& fleet, const Request& request,
                                         const Owners& ignored, const CostOf& cost_of,
                                         std::optional<Cost> least, Scope scope) {
  return Search(fleet, request, ignored, cost_of, std::move(least), scope).run();
}

}  // namespace slicepack
