#include "placement/solver/matching.h"

#include <unordered_map>

namespace slicepack::solver {
namespace {

// Gives `taker` one more slot, by a breadth-first search for a chain of takers that can each move.
bool augment(int taker, const std::vector<std::vector<int>>& choices, std::vector<int>& holder,
             Budget& budget) {
  struct Step {
    int from;
    int slot;  // What `from` takes from this taker.
  };
  std::unordered_map<int, Step> reached{{taker, {kUnmatched, kUnmatched}}};
  std::vector<int> queue{taker};
  for (size_t next = 0; next < queue.size() && budget.spend(choices[queue[next]].size()); ++next) {
    const int current = queue[next];
    for (const int slot : choices[current]) {
      if (holder[slot] == kUnmatched) {
        for (Step step{current, slot}; step.from != kUnmatched; step = reached[step.from]) {
          holder[step.slot] = step.from;
        }
        return true;
      }
      if (reached.try_emplace(holder[slot], current, slot).second) queue.push_back(holder[slot]);
    }
  }
  return false;
}

}  // namespace

Found<std::vector<int>> match(const std::vector<std::vector<int>>& choices,
                              const std::vector<int>& counts, size_t slots, Budget& budget) {
  std::vector<int> holder(slots, kUnmatched);
  budget.spend(slots / 8);
  for (size_t t = 0; t < choices.size(); ++t) {
    int left = counts[t];
    for (const int slot : choices[t]) {
      if (left == 0) break;
      if (holder[slot] != kUnmatched) continue;
      holder[slot] = static_cast<int>(t);
      --left;
    }
    for (; left > 0; --left) {
      if (!augment(static_cast<int>(t), choices, holder, budget)) {
        return std::unexpected(budget.steps > 0 ? Miss::kNoFit : Miss::kUndecided);
      }
    }
  }
  return holder;
}

}  // namespace slicepack::solver
