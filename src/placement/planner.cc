#include "placement/planner.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "placement/forming.h"
#include "placement/slice_choice.h"
#include "placement/solver/matching.h"
#include "placement/solver/solver.h"
#include "placement/ties.h"

namespace slicepack {
namespace {

constexpr auto kNoFit = std::unexpected(Miss::kNoFit);
constexpr auto kUndecided = std::unexpected(Miss::kUndecided);

using Among = std::optional<std::span<const Host* const>>;

// The members that sit outside the gang's slice, as a gang of their own.
GangRequest outsiders_of(const GangRequest& gang) {
  GangRequest part{.levels = gang.levels, .bound = gang.bound, .partial = gang.partial};
  std::ranges::copy_if(gang.members, std::back_inserter(part.members), &Want::outside);
  return part;
}

// The gang as it must be judged in a planned slice. Nothing if the slice exists already.
std::optional<GangRequest> as_judged_in(const View& view, const GangRequest& gang,
                                        const Slice& slice) {
  if (slice.kind != SliceKind::kPlanned) return std::nullopt;
  return before_forming(view.fleet(), gang, slice.topology);
}

// One attempt at the whole request under one fallback option.
class Attempt {
 public:
  Attempt(const View& view, const Request& request, size_t option, Among among, Budget& budget)
      : base_(view),
        view_(view),
        request_(request),
        option_(option),
        among_(among),
        budget_(budget),
        near_(request.near) {
    placement_.gangs.resize(request.gangs.size());
    placement_.option = option;
  }

  Found<Placement> run() {
    std::vector<size_t> others;
    for (size_t g = 0; g < request_.gangs.size(); ++g) {
      const GangRequest& gang = request_.gangs[g];
      if ((gang.barred_options >> option_ & 1U) != 0) return kNoFit;
      if (!gang.slice) {
        others.push_back(g);
      } else if (gang.home_name.empty()) {
        add_seeker(g);
      } else if (const auto found = return_home(g); !found) {
        return std::unexpected(found.error());
      }
    }
    auto found = give_slices();
    if (found && !others.empty()) found = place_freely(std::move(others));
    if (!found) return std::unexpected(found.error());
    return std::move(placement_);
  }

 private:
  // Gangs that look for a slice, and differ at most in their rules. Under exclusive placement each
  // gang of a set has its own rules, and the gangs should still end up close together.
  struct Seekers {
    GangRequest model;  // Without rules.
    std::vector<size_t> gangs;
    Slices slices;
  };

  [[nodiscard]] const GangRequest& first_of(const Seekers& seekers) const {
    return request_.gangs[seekers.gangs.front()];
  }

  void add_seeker(size_t g) {
    GangRequest model = request_.gangs[g].without_rules();
    auto alike = std::ranges::find(seekers_, model, &Seekers::model);
    if (alike == seekers_.end()) alike = seekers_.insert(seekers_.end(), {std::move(model)});
    alike->gangs.push_back(g);
  }

  void part_seekers_by_rules() {
    std::vector<Seekers> parted;
    for (const Seekers& seekers : seekers_) {
      const auto first = std::ssize(parted);
      for (const size_t g : seekers.gangs) {
        const auto alike =
            std::find_if(parted.begin() + first, parted.end(),
                         [&](const Seekers& each) { return first_of(each) == request_.gangs[g]; });
        if (alike != parted.end()) {
          alike->gangs.push_back(g);
        } else {
          parted.push_back({seekers.model, {g}, seekers.slices});
        }
      }
    }
    seekers_ = std::move(parted);
  }

  void commit(size_t g, GangPlacement placement) {
    if (request_.gangs.size() > 1) occupy(view_, request_.gangs[g], placement);
    if (!placement.slices.empty()) near_.push_back(placement.slices[0]->hosts[0]);
    placement_.gangs[g] = std::move(placement);
  }

  Found<void> place(size_t g, const Slice& slice) {
    auto placed = place_in_slice(view_, request_.gangs[g], option_, slice, budget_);
    if (!placed) return std::unexpected(placed.error());
    commit(g, std::move(*placed));
    return {};
  }

  // A started gang keeps its slice even if that is broken. If all its hosts there have vanished,
  // though, another gang may have taken the nodes that replaced them.
  Found<void> return_home(size_t g) {
    const GangRequest& gang = request_.gangs[g];
    if (gang.home == nullptr) return kNoFit;
    const auto in_home = [&](const Host* host) {
      return std::ranges::contains(host->links, gang.home, &Host::Link::slice);
    };
    const auto has_rival = [&](const Host* host) {
      return view_.is_exclusive(*host) || std::ranges::any_of(host->loads, [&](const Load& load) {
               return load.kind == LoadKind::kExclusive && load.owner != request_.owner &&
                      view_.counts(load);
             });
    };
    if (std::ranges::none_of(gang.bound, in_home) &&
        std::ranges::any_of(gang.home->hosts, has_rival)) {
      return kNoFit;
    }
    return place(g, *gang.home);
  }

  Found<void> give_slices() {
    if (seekers_.size() == 1 && seekers_[0].gangs.size() == 1 && near_.empty()) {
      const Slice* best = best_open_slice(view_, first_of(seekers_[0]), option_);
      if (best == nullptr) return kNoFit;
      if (place(seekers_[0].gangs[0], *best)) return {};
    }
    for (Seekers& seekers : seekers_) {
      seekers.slices = open_slices(view_, first_of(seekers), option_);
      if (!budget_.spend(seekers.slices.size())) return kUndecided;
      if (seekers.slices.size() < seekers.gangs.size()) return kNoFit;
      // Saves a try at every slice when the members outside the slice do not fit.
      GangRequest outsiders = outsiders_of(seekers.model);
      if (const auto found = solver::solve(view_, outsiders, option_, std::nullopt, budget_);
          !found) {
        return std::unexpected(found.error());
      }
    }
    std::ranges::stable_sort(seekers_, {}, [](const Seekers& s) { return s.slices.size(); });
    const View before = view_;
    for (const Seekers& seekers : seekers_) {
      const auto found =
          request_.gangs.size() == 1 && near_.empty() ? take_first(seekers) : take_closest(seekers);
      if (found) continue;
      part_seekers_by_rules();
      if (seekers_.size() == 1) return found;
      view_ = before;
      return match_slices();
    }
    return {};
  }

  Found<void> take_first(const Seekers& seekers) {
    Miss miss = Miss::kNoFit;
    for (const Slice* slice : seekers.slices) {
      const auto found = place(seekers.gangs[0], *slice);
      if (found) return {};
      if (budget_.steps <= 0) return kUndecided;
      miss = std::max(miss, found.error());
    }
    return std::unexpected(miss);
  }

  Found<void> take_closest(const Seekers& seekers) {
    // Which slices can be formed depends on the partitions that other gangs have taken.
    const bool forms = seekers_.size() > 1 && view_.fleet().partitions().can_form();
    Slices left = forms ? open_slices(view_, first_of(seekers), option_) : seekers.slices;
    std::erase_if(left, [&](const Slice* slice) { return !view_.open(*slice); });
    Miss miss = Miss::kNoFit;
    for (size_t next = 0; next < seekers.gangs.size();) {
      const size_t wanted = seekers.gangs.size() - next;
      if (left.size() < wanted) return std::unexpected(miss);
      if (!budget_.spend(left.size())) return kUndecided;
      const Slices picked = closest_together(left, wanted, near_);
      // One unfit slice can make another block the better choice, so check them all before taking
      // any.
      std::vector<GangPlacement> checked;
      for (size_t i = 0; i < picked.size(); ++i) {
        const GangRequest& gang = request_.gangs[seekers.gangs[next + i]];
        if (auto placed = place_in_slice(view_, gang, option_, *picked[i], budget_)) {
          checked.push_back(std::move(*placed));
        } else {
          miss = std::max(miss, placed.error());
          std::erase(left, picked[i]);
        }
      }
      if (checked.size() < picked.size()) continue;
      // Gangs that have no rules and no member outside their slices cannot be in each other's way.
      const bool are_apart =
          !request_.has_rules() && std::ranges::none_of(seekers.model.members, &Want::outside);
      for (const auto [slice, placed] : std::views::zip(picked, checked)) {
        std::erase(left, slice);
        if (!view_.open(*slice)) continue;
        if (are_apart) commit(seekers.gangs[next], std::move(placed));
        if (are_apart || place(seekers.gangs[next], *slice)) ++next;
      }
    }
    return {};
  }

  // For unlike gangs that compete for the same slices.
  Found<void> match_slices() {
    std::map<const Slice*, int, ByName> numbers;
    Slices numbered;
    std::vector<std::vector<int>> choices;
    std::vector<int> counts;
    for (const Seekers& seekers : seekers_) {
      counts.push_back(static_cast<int>(seekers.gangs.size()));
      choices.emplace_back();
      for (const Slice* slice : seekers.slices) {
        const auto placed = place_in_slice(view_, first_of(seekers), option_, *slice, budget_);
        if (!placed && placed.error() == Miss::kUndecided) return kUndecided;
        if (!placed) continue;
        const auto [number, added] = numbers.try_emplace(slice, static_cast<int>(numbered.size()));
        if (added) numbered.push_back(slice);
        choices.back().push_back(number->second);
      }
    }
    const auto holder = solver::match(choices, counts, numbered.size(), budget_);
    if (!holder) return std::unexpected(holder.error());
    for (size_t n = 0; n < numbered.size(); ++n) {
      const int taker = (*holder)[n];
      if (taker == solver::kUnmatched) continue;
      // The matching knows nothing of sub-slices that overlap, or of rules between the gangs.
      if (!view_.open(*numbered[n]) ||
          !place(seekers_[taker].gangs[--counts[taker]], *numbered[n])) {
        return kUndecided;
      }
    }
    return {};
  }

  void commit_hosts(size_t g, std::vector<const Host*> hosts) {
    GangPlacement placement{.hosts = std::move(hosts)};
    for (size_t m = 0; m < placement.hosts.size(); ++m) {
      const Host* host = placement.hosts[m];
      if (host != nullptr && request_.gangs[g].members[m].need->requests.tpus() > 0 &&
          !host->stands_alone() && !std::ranges::contains(placement.slices, host->slice())) {
        placement.slices.push_back(host->slice());
      }
    }
    commit(g, std::move(placement));
  }

  // Places the gangs that have no slice rule, one after another. A gang that finds its room taken
  // by the others goes first in the next try.
  Found<void> place_freely(std::vector<size_t> gangs) {
    // Each gang costs a look at the whole fleet.
    constexpr size_t kManyGangs = 32;
    const View before = view_;
    const bool alike = order_is_moot(gangs);
    if (gangs.size() > kManyGangs) {
      if (exceeds_free_room(gangs)) return kNoFit;
      const auto only_prefers = [](const Level& level) {
        return level.strategy == Strategy::kPack;
      };
      const std::vector<Level>& levels = request_.gangs[gangs[0]].levels;
      if (alike && std::ranges::all_of(levels, only_prefers)) return place_as_one(gangs, levels);
    }
    for (size_t tries = 0; tries < gangs.size() && budget_.steps > 0; ++tries) {
      Miss miss = Miss::kNoFit;
      const auto stuck = std::ranges::find_if(gangs, [&](size_t g) {
        auto hosts = solver::solve(view_, request_.gangs[g], option_, among_, budget_);
        if (!hosts) miss = hosts.error();
        if (hosts) commit_hosts(g, std::move(*hosts));
        return !hosts;
      });
      if (stuck == gangs.end()) return {};
      if (request_.gangs.size() == 1 || alike) return std::unexpected(miss);
      const auto alone = solver::solve(base_, request_.gangs[*stuck], option_, among_, budget_);
      if (!alone) return std::unexpected(alone.error());
      view_ = before;
      if (request_.gangs[*stuck] == request_.gangs[gangs.front()]) break;
      std::rotate(gangs.begin(), stuck, stuck + 1);
    }
    return place_as_one(gangs);
  }

  [[nodiscard]] bool exceeds_free_room(const std::vector<size_t>& gangs) const {
    Resources wanted;
    for (const size_t g : gangs) {
      for (const Want& want : request_.gangs[g].members) wanted += want.need->requests;
    }
    Resources room;
    for (const Host* host : view_.fleet().select(Selector())) {
      view_.free(*host).for_each([&room](std::string_view name, int64_t amount) {
        if (amount > 0) room += {{name, amount}};
      });
    }
    budget_.spend(view_.fleet().size());
    return !room.covers(wanted);
  }

  // Alike gangs of alike members each use up the same share of one domain.
  [[nodiscard]] bool order_is_moot(const std::vector<size_t>& gangs) const {
    const GangRequest& first = request_.gangs[gangs[0]];
    return !first.spans_slices && !request_.has_rules() &&
           !std::ranges::contains(first.levels, Strategy::kStrictSpread, &Level::strategy) &&
           std::ranges::all_of(first.members,
                               [&](const Want& w) { return w == first.members[0]; }) &&
           std::ranges::all_of(request_.gangs, [&](const GangRequest& g) { return g == first; });
  }

  // The gangs are in each other's way. Without strict levels they can be placed as one gang; with
  // them, that can still prove that there is no room.
  Found<void> place_as_one(const std::vector<size_t>& gangs, std::vector<Level> levels = {}) {
    GangRequest all{.levels = std::move(levels)};
    bool strict = false;
    for (const size_t g : gangs) {
      const GangRequest& gang = request_.gangs[g];
      all.members.append_range(gang.members);
      all.spans_slices |= gang.spans_slices;
      strict |= gang.spans_slices || std::ranges::any_of(gang.levels, [](const Level& level) {
                  return level.strategy == Strategy::kStrictPack ||
                         level.strategy == Strategy::kStrictSpread;
                });
    }
    const auto hosts = solver::solve(view_, all, option_, among_, budget_);
    if (!hosts) {
      // Other slices for the TPU gangs might have left the room.
      const bool displaced =
          !seekers_.empty() && solver::solve(base_, all, option_, among_, budget_);
      return displaced ? kUndecided : std::unexpected(hosts.error());
    }
    if (strict) return kUndecided;
    auto next = hosts->begin();
    for (const size_t g : gangs) {
      const auto end = next + std::ssize(request_.gangs[g].members);
      commit_hosts(g, {next, end});
      next = end;
    }
    return {};
  }

  const View& base_;
  View view_;
  const Request& request_;
  size_t option_;
  Among among_;
  Budget& budget_;
  std::vector<const Host*> near_;
  std::vector<Seekers> seekers_;
  Placement placement_;
};

// For gangs whose affinity or spread depends on where the other gangs are. Placing them in order
// can fail for want of a gang that comes later, or because the first has chosen a domain that is
// too small. They are then planned as if those rules were met, and the result is checked.
Found<Placement> plan_tied(const View& view, const Request& request, size_t option, Among among,
                           Budget& budget) {
  Miss miss = Miss::kNoFit;
  const auto attempt = [&](const View& under) -> std::optional<Placement> {
    auto found = Attempt(under, request, option, among, budget).run();
    if (found && holds_up(view, request, *found)) return std::move(*found);
    miss = std::max(miss, found ? Miss::kUndecided : found.error());
    return std::nullopt;
  };
  if (auto found = attempt(view)) return std::move(*found);
  miss = Miss::kNoFit;
  View lenient = view;
  lenient.set_leniency(Leniency::kBetweenGangs);
  const std::vector<Domain> domains =
      view.domain() ? std::vector<Domain>() : meeting_places(view.fleet(), request);
  for (const Domain domain : domains) {
    lenient.confine(domain);
    if (auto found = attempt(lenient)) return std::move(*found);
    if (budget.steps <= 0) return kUndecided;
  }
  if (!domains.empty()) return std::unexpected(miss);
  if (auto found = attempt(lenient)) return std::move(*found);
  return std::unexpected(miss);
}

}  // namespace

void occupy(View& view, const GangRequest& asked, const GangPlacement& placement) {
  const auto unformed =
      placement.slices.empty() ? std::nullopt : as_judged_in(view, asked, *placement.slices[0]);
  const GangRequest& gang = unformed ? *unformed : asked;
  for (size_t m = 0; m < gang.members.size(); ++m) {
    if (placement.hosts[m] != nullptr) {
      const Want& want = gang.members[m];
      view.add(*placement.hosts[m], want.need->requests, want.footprint.get());
    }
  }
  for (const Slice* slice : placement.slices) view.make_exclusive(*slice);
}

Found<GangPlacement> place_in_slice(const View& view, const GangRequest& asked, size_t option,
                                    const Slice& slice, Budget& budget) {
  const auto unformed = as_judged_in(view, asked, slice);
  const GangRequest& gang = unformed ? *unformed : asked;
  GangRequest outsiders = outsiders_of(gang);
  std::optional<GangRequest> only_insiders;
  if (!outsiders.members.empty() && !ties_inside_to_outside(view.fleet(), gang)) {
    only_insiders = gang;
    std::erase_if(only_insiders->members, [](const Want& want) { return want.outside; });
  }
  const GangRequest& insiders = only_insiders ? *only_insiders : gang;
  auto inside = solver::solve(view, insiders, option, slice.hosts, budget);
  if (!inside) return std::unexpected(inside.error());
  GangPlacement placement{.hosts = std::move(*inside), .slices = {&slice}};
  if (!only_insiders) return placement;

  View rest = view;
  occupy(rest, insiders, placement);
  std::ranges::copy_if(placement.hosts, std::back_inserter(outsiders.bound),
                       [](const Host* host) { return host != nullptr; });
  const auto outside = solver::solve(rest, outsiders, option, std::nullopt, budget);
  if (!outside) return std::unexpected(outside.error());
  auto next = outside->begin();
  for (size_t m = 0; m < gang.members.size(); ++m) {
    if (gang.members[m].outside) {
      placement.hosts.insert(placement.hosts.begin() + static_cast<ptrdiff_t>(m), *next++);
    }
  }
  return placement;
}

Found<Placement> plan(const View& view, const Request& request, Budget& budget, Among among) {
  Miss miss = Miss::kNoFit;
  const size_t options = request.options();
  const bool tied = ties_gangs(view.fleet(), request);
  for (size_t option = 0; option < options; ++option) {
    auto found = tied ? plan_tied(view, request, option, among, budget)
                      : Attempt(view, request, option, among, budget).run();
    if (found) return found;
    miss = std::max(miss, found.error());
  }
  return std::unexpected(miss);
}

}  // namespace slicepack
