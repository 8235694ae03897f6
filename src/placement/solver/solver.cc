#include "placement/solver/solver.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "model/sort_unique.h"
#include "placement/solver/board.h"
#include "placement/solver/greedy.h"
#include "placement/solver/matching.h"
#include "placement/solver/search.h"
#include "placement/solver/sequence.h"

// Three stages, outermost first:
//   run      widens from the nodes that waste no scarce resource to all of them;
//   descend  picks a domain for each STRICT_PACK, and tries PACK and SPREAD as if strict;
//   fill     places the members there: greedily, else by matching, else by backtracking. If
//            affinity or spread among them objects to the result, it places them in sequence.
namespace slicepack::solver {
namespace {

constexpr auto kNoFit = std::unexpected(Miss::kNoFit);
constexpr auto kUndecided = std::unexpected(Miss::kUndecided);

// Whether a failure here would be the final answer, or only the loss of a preference.
enum class Purpose { kFinal, kPreference };

class Solver {
 public:
  Solver(Board& board, bool partial) : board_(board), partial_(partial) {
    for (const Board::Kind& kind : board.kinds) {
      for (int i = 0; i < kind.count(); ++i) total_ += kind.request();
    }
  }

  Found<void> run() {
    std::set<double, std::greater<>> merits;
    std::vector<double> best(board_.kinds.size());
    for (int kind = 0; kind < board_.kind_count(); ++kind) {
      for (const int site : board_.scope[kind]) {
        merits.insert(board_.merit(kind, site));
        best[kind] = std::max(best[kind], board_.merit(kind, site));
      }
    }
    if (!merits.empty()) merits.erase(std::prev(merits.end()));
    if (partial_) merits.clear();
    for (const double floor : merits) {
      Scope scope = board_.scope;
      for (int kind = 0; kind < board_.kind_count(); ++kind) {
        std::erase_if(scope[kind], [&](int site) {
          return board_.merit(kind, site) < std::min(floor, best[kind]);
        });
      }
      if (descend(scope, 0, Purpose::kPreference)) return {};
    }
    return descend(board_.scope, 0, Purpose::kFinal);
  }

 private:
  Found<void> descend(const Scope& scope, size_t index, Purpose purpose) {
    if (index == board_.tiers.size()) return fill(scope, purpose);
    Board::Tier& tier = board_.tiers[index];
    if (tier.strategy == Strategy::kStrictPack) return in_one_domain(scope, index, purpose);
    if (tier.strategy == Strategy::kStrictSpread) return descend(scope, index + 1, purpose);
    // A preference is no reason to use a scarce node while another has room.
    if (partial_ || merits_differ(scope)) return fill(scope, purpose);
    if (tier.strategy == Strategy::kPack) {
      if (in_one_domain(scope, index, Purpose::kPreference)) return {};
    } else {
      tier.strategy = Strategy::kStrictSpread;
      const auto found = descend(scope, index + 1, Purpose::kPreference);
      tier.strategy = Strategy::kSpread;
      if (found) return {};
    }
    // A finer tier must not be met in full at the cost of this one.
    return fill(scope, purpose);
  }

  [[nodiscard]] bool merits_differ(const Scope& scope) const {
    for (int kind = 0; kind < board_.kind_count(); ++kind) {
      const auto differs = [&](int site) {
        return board_.merit(kind, site) != board_.merit(kind, scope[kind][0]);
      };
      if (std::ranges::any_of(scope[kind], differs)) return true;
    }
    return false;
  }

  // Tries the tier's domains, tightest first.
  Found<void> in_one_domain(const Scope& scope, size_t index, Purpose purpose) {
    const Board::Tier& tier = board_.tiers[index];
    std::map<int, Scope> domains;
    for (size_t kind = 0; kind < scope.size(); ++kind) {
      if (!board_.budget->spend(scope[kind].size())) return kUndecided;
      for (const int site : scope[kind]) {
        const int domain = tier.domain[site];
        if (domain == kNoDomain) continue;
        if (!tier.bound_in.empty() && !std::ranges::contains(tier.bound_in, domain)) continue;
        // A domain that the first kind cannot use is no use at all.
        if (kind > 0 && !partial_ && !domains.contains(domain)) continue;
        Scope& part = domains[domain];
        if (part.empty() && !board_.budget->spend(scope.size())) return kUndecided;
        part.resize(scope.size());
        part[kind].push_back(site);
      }
    }
    std::vector<std::pair<double, int>> order;
    for (const auto& [domain, part] : domains) {
      const double spare = slack(part);
      if (spare >= 1 || partial_) order.emplace_back(spare, domain);
    }
    std::ranges::sort(order);
    Miss miss = Miss::kNoFit;
    for (const auto& [spare, domain] : order) {
      const auto found = descend(domains[domain], index + 1, purpose);
      if (found) return {};
      miss = std::max(miss, found.error());
    }
    return std::unexpected(miss);
  }

  // How many times over the scope has the gang's scarcest resource. Below 1 it cannot fit.
  [[nodiscard]] double slack(const Scope& scope) const {
    std::vector<int> sites;
    for (const std::vector<int>& of_kind : scope) sites.append_range(of_kind);
    sort_unique(sites);
    double least = std::numeric_limits<double>::infinity();
    double slots = least;
    total_.for_each([&](std::string_view name, int64_t wanted) {
      double free = 0;
      for (const int site : sites) {
        free += static_cast<double>(std::max<int64_t>(board_.sites[site].free.get(name), 0));
      }
      double& bound = name == kPods ? slots : least;
      bound = std::min(bound, free / static_cast<double>(wanted));
    });
    // Pod slots say little about a domain's size, so they count only when nothing else does.
    return slots < 1 || least == std::numeric_limits<double>::infinity() ? slots : least;
  }

  Found<void> fill(const Scope& scope, Purpose purpose) {
    if (!board_.ordered()) return fill_in_any_order(scope, purpose);
    if (partial_) {
      fill_in_sequence(board_, scope);
      return {};
    }
    if (!may_spread_over(scope)) return kNoFit;
    if (const auto found = fill_in_any_order(scope, purpose); !found) return found;
    board_.sort_by_wave();
    if (board_.holds_up()) return {};
    board_.undo_to(0);
    return search_in_sequence(board_, scope, steps_for(purpose));
  }

  [[nodiscard]] bool may_spread_over(const Scope& scope) const {
    std::vector<rules::Spread::Room> rooms;
    for (int kind = 0; kind < board_.kind_count(); ++kind) {
      for (const int site : scope[kind])
        rooms.push_back({board_.sites[site].host, board_.room(kind, site)});
    }
    board_.budget->spend(rooms.size());
    return board_.peers()->may_spread_over(rooms);
  }

  [[nodiscard]] int64_t& steps_for(Purpose purpose) const {
    return purpose == Purpose::kFinal ? board_.budget->search : board_.budget->polish;
  }

  Found<void> fill_in_any_order(const Scope& scope, Purpose purpose) {
    if (board_.budget->steps <= 0) return kUndecided;
    if (fill_greedily(board_, scope) || partial_) return {};
    board_.undo_to(0);
    if (slack(scope) < 1) return kNoFit;

    bool spread = false;
    for (const Board::Tier& tier : board_.tiers) {
      if (tier.strategy != Strategy::kStrictSpread) continue;
      spread = true;
      const auto matched = one_each(scope, &tier);
      if (!matched) return std::unexpected(matched.error());
      if (*matched) return {};
    }
    if (!spread) {
      // For one kind the greedy pass is exact, unless its members repel each other on two keys.
      const rules::Peers* peers = board_.peers();
      if (board_.kind_count() == 1 && (peers == nullptr || peers->keys_apart().size() <= 1))
        return kNoFit;
      const auto matched = one_each(scope, nullptr);
      if (matched && *matched) return {};
      if (!matched && !any_site_takes_two(scope)) return std::unexpected(matched.error());
    }
    return search(board_, scope, steps_for(purpose));
  }

  // Gives each member a domain of the tier, or a site if there is no tier. Fails if there is no
  // such matching; false if the matching found breaks another tier.
  Found<bool> one_each(const Scope& scope, const Board::Tier* tier) {
    const auto slot_of = [tier](int site) { return tier != nullptr ? tier->domain[site] : site; };
    std::vector<std::vector<int>> choices(scope.size());
    std::vector<int> counts;
    for (int kind = 0; kind < board_.kind_count(); ++kind) {
      counts.push_back(board_.kinds[kind].count());
      for (const int site : scope[kind]) {
        if (board_.room(kind, site) > 0) choices[kind].push_back(slot_of(site));
      }
    }
    auto holder =
        match(choices, counts, tier != nullptr ? tier->occupants.size() : board_.sites.size(),
              *board_.budget);
    if (!holder) return std::unexpected(holder.error());
    for (int kind = 0; kind < board_.kind_count(); ++kind) {
      for (const int site : scope[kind]) {
        if (board_.room(kind, site) == 0 || (*holder)[slot_of(site)] != kind) continue;
        (*holder)[slot_of(site)] = kUnmatched;
        board_.place(kind, site);
        --counts[kind];
      }
      if (counts[kind] > 0) {
        board_.undo_to(0);
        return false;
      }
    }
    return true;
  }

  // Errs toward true.
  [[nodiscard]] bool any_site_takes_two(const Scope& scope) const {
    Resources smallest = board_.kinds[0].request();
    for (const Board::Kind& kind : board_.kinds) {
      Resources(smallest).for_each([&](std::string_view name, int64_t amount) {
        smallest.set(name, std::min(amount, kind.request().get(name)));
      });
    }
    return std::ranges::any_of(scope, [&](const std::vector<int>& sites) {
      return std::ranges::any_of(
          sites, [&](int site) { return board_.sites[site].free.times_fitting(smallest) > 1; });
    });
  }

  Board& board_;
  bool partial_;
  Resources total_;
};

}  // namespace

Found<std::vector<const Host*>> solve(const View& view, const GangRequest& gang, size_t option,
                                      std::optional<std::span<const Host* const>> among,
                                      Budget& budget) {
  if (gang.members.empty()) return {};
  Board board(view, gang, option, among, budget);
  if (budget.steps <= 0) return kUndecided;
  const auto found = Solver(board, gang.partial).run();
  if (!found && !gang.partial) return std::unexpected(found.error());
  return board.hosts();
}

}  // namespace slicepack::solver
