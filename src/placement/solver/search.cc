#include "placement/solver/search.h"
#include "placement/solver/trail.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace slicepack::solver {
namespace {

// For each site, the previous one that the gang cannot tell from it. Opening a site while such a
// twin is unused would only repeat a search.
std::unordered_map<int, int> find_twins(const Board& board, const Scope& scope) {
  std::map<int, std::vector<int64_t>> traits;
  for (int kind = 0; kind < board.kind_count(); ++kind) {
    for (const int site : scope[kind]) traits[site].push_back(kind);
  }
  std::map<std::pair<std::vector<int64_t>, std::string>, int> last;
  std::unordered_map<int, int> twins;
  std::map<std::string_view, int64_t> domains;
  for (auto& [site, trait] : traits) {
    for (const Board::Tier& tier : board.tiers) {
      if (tier.strategy != Strategy::kStrictSpread) continue;
      const int domain = tier.domain[site];
      trait.push_back(-2 - (tier.by_node ? tier.occupants[domain] : domain));
    }
    if (const rules::Peers* peers = board.peers()) {
      const Host& host = *board.sites[site].host;
      if (peers->is_near_attach_limit(host)) continue;
      for (const std::string_view key : peers->keys_apart()) {
        const auto domain = host.node.labels.find(key);
        trait.push_back(domain ? domains.try_emplace(*domain, domains.size()).first->second : -1);
      }
    }
    const Resources& free = board.sites[site].free;
    const auto [at, first] = last.try_emplace({std::move(trait), describe(free)}, site);
    if (!first && board.sites[at->second].free == free) twins[site] = at->second;
    at->second = site;
  }
  return twins;
}

}  // namespace

Found<void> search(Board& board, const Scope& scope, int64_t& steps) {
  Trail trail(board, scope, steps);
  if (trail->miss) return std::unexpected(*trail->miss);
  if (steps <= 0) return trail.fail(Miss::kUndecided);
  std::vector<int> order;  // The kind of each member.
  for (int kind = 0; kind < board.kind_count(); ++kind) {
    order.insert(order.end(), board.kinds[kind].count(), kind);
  }
  const std::unordered_map<int, int> twins = find_twins(board, scope);
  std::unordered_map<int, int> used;
  const auto worth_trying = [&](int kind, int site) {
    if (board.room(kind, site) == 0) return false;
    const auto twin = twins.find(site);
    return twin == twins.end() || used[site] > 0 || used[twin->second] > 0;
  };
  int64_t looks = 0;  // Since steps were last spent.
  const auto later_kinds_fit = [&](int first) {
    for (int kind = first; kind < board.kind_count(); ++kind) {
      looks += std::ssize(scope[kind]);
      int64_t room = 0;
      for (const int site : scope[kind]) room += board.room(kind, site);
      if (room < board.kinds[kind].count()) return false;
    }
    return true;
  };
  const auto place = [&](int kind, int site) {
    board.place(kind, site);
    ++used[site];
  };

  const size_t start = board.moves.size();
  std::vector<Bookmark::Choice>& chosen = trail->path;
  size_t depth = 0;
  for (; depth < std::min(chosen.size(), order.size()); ++depth) {
    const auto [kind, index] = chosen[depth];
    if (kind != order[depth] || index >= scope[kind].size() ||
        !worth_trying(kind, scope[kind][index]))
      break;
    place(kind, scope[kind][index]);
  }
  trail.cut(depth);

  size_t& next = trail->next.index;
  while (chosen.size() < order.size()) {
    const int kind = order[chosen.size()];
    const std::vector<int>& sites = scope[kind];
    for (; next < sites.size() && !worth_trying(kind, sites[next]); ++next) ++looks;
    if (!trail.spend(std::exchange(looks, 1))) {
      board.undo_to(start);
      return trail.fail(Miss::kUndecided);
    }
    if (next < sites.size()) {
      place(kind, sites[next]);
      chosen.push_back({kind, next});
      // Members of one kind take sites in ascending order: any other order is a repeat.
      if (chosen.size() == order.size() || order[chosen.size()] == kind) continue;
      next = 0;
      if (later_kinds_fit(kind + 1)) continue;
    }
    if (chosen.empty()) {
      if (trail.start_over()) continue;
      return trail.fail(Miss::kNoFit);
    }
    --used[board.moves.back().site];
    board.undo_to(board.moves.size() - 1);
    next = chosen.back().index + 1;
    chosen.pop_back();
  }
  return {};
}

}  // namespace slicepack::solver
