#include "placement/solver/greedy.h"

#include <algorithm>
#include <map>
#include <queue>

namespace slicepack::solver {
namespace {

struct Group {
  int domain = kNoDomain;
  std::vector<int> sites;
  int64_t room = 0;
};

// Deals the members of one kind down through the tiers, coarse to fine. Each function returns how
// many of `count` it placed.
class Dealer {
 public:
  Dealer(Board& board, int kind) : board_(board), kind_(kind) {}

  int deal(const std::vector<int>& sites, size_t tier, int count) {
    const auto soft = [](Strategy s) { return s == Strategy::kPack || s == Strategy::kSpread; };
    while (tier < board_.tiers.size() && !soft(board_.tiers[tier].strategy)) ++tier;
    if (tier == board_.tiers.size()) return in_order(sites, count);

    std::map<int, Group> by_domain;
    board_.budget->spend(sites.size());
    for (const int site : sites) {
      const int room = board_.room(kind_, site);
      if (room == 0) continue;
      const int domain = board_.tiers[tier].domain[site];
      Group& group = by_domain[domain];
      group.domain = domain;
      group.sites.push_back(site);
      group.room += room;
    }
    const auto unlabelled = by_domain.extract(kNoDomain);
    std::vector<Group> groups;
    groups.reserve(by_domain.size());
    for (auto& [domain, group] : by_domain) groups.push_back(std::move(group));
    int placed = board_.tiers[tier].strategy == Strategy::kPack ? pack(groups, tier, count)
                                                                : spread(groups, tier, count);
    if (unlabelled && placed < count) {
      placed += deal(unlabelled.mapped().sites, tier + 1, count - placed);
    }
    return placed;
  }

 private:
  int in_order(const std::vector<int>& sites, int count) {
    int placed = 0;
    for (const int site : sites) {
      for (; placed < count && board_.room(kind_, site) > 0; ++placed) board_.place(kind_, site);
    }
    return placed;
  }

  // Domains that the gang is in already, then the largest, and for the last members the tightest
  // that holds them.
  int pack(std::vector<Group>& groups, size_t tier, int count) {
    const std::vector<int>& occupants = board_.tiers[tier].occupants;
    std::ranges::sort(groups, {}, [&](const Group& group) {
      return std::tuple(occupants[group.domain] == 0, -group.room, group.domain);
    });
    int placed = 0;
    for (auto next = groups.begin(); next != groups.end() && placed < count; ++next) {
      if (occupants[next->domain] == 0) {
        auto tightest = next;
        for (auto at = next; at != groups.end() && at->room >= count - placed; ++at) {
          if (at->room < tightest->room) tightest = at;
        }
        std::rotate(next, tightest, tightest + 1);
      }
      placed += deal(next->sites, tier + 1, count - placed);
    }
    return placed;
  }

  // Each member goes to the domain that has the fewest so far.
  int spread(std::vector<Group>& groups, size_t tier, int count) {
    int placed = 0;
    while (placed < count) {
      using Entry = std::pair<int, size_t>;
      std::priority_queue<Entry, std::vector<Entry>, std::greater<>> emptiest;
      for (size_t g = 0; g < groups.size(); ++g) {
        if (groups[g].room > 0) emptiest.emplace(board_.tiers[tier].occupants[groups[g].domain], g);
      }
      if (emptiest.empty()) break;
      std::vector<int> quota(groups.size());
      for (int dealt = placed; dealt < count && !emptiest.empty(); ++dealt) {
        const auto [occupants, g] = emptiest.top();
        emptiest.pop();
        if (++quota[g] < groups[g].room) emptiest.emplace(occupants + 1, g);
      }
      for (size_t g = 0; g < groups.size(); ++g) {
        if (quota[g] == 0) continue;
        const int took = deal(groups[g].sites, tier + 1, quota[g]);
        // A strict spread can leave less room than was counted.
        groups[g].room = took < quota[g] ? 0 : groups[g].room - took;
        placed += took;
      }
    }
    return placed;
  }

  Board& board_;
  int kind_;
};

}  // namespace

bool fill_greedily(Board& board, const Scope& scope) {
  bool everyone = true;
  for (int kind = 0; kind < board.kind_count(); ++kind) {
    std::map<double, std::vector<int>, std::greater<>> by_merit;
    for (const int site : scope[kind]) by_merit[board.merit(kind, site)].push_back(site);
    int left = board.kinds[kind].count();
    for (const auto& [merit, sites] : by_merit) {
      if (left > 0) left -= Dealer(board, kind).deal(sites, 0, left);
    }
    everyone &= left == 0;
  }
  return everyone;
}

}  // namespace slicepack::solver
