#include "engine/workloads/expedite.h"

#include <algorithm>
#include <map>

namespace slicepack::engine {

bool wants_swap(const Workload& waiter) {
  return waiter.group->summary.terms.expedite != waiter.history.swapped_with.has_value();
}

void swap_places(std::span<Workload* const> waiters) {
  const auto swap = [](Workload& one, Workload& other) {
    std::swap(one.seniority().place, other.seniority().place);
  };
  std::map<std::pair<std::string_view, int32_t>, std::vector<Workload*>> lines;
  for (Workload* waiter : waiters) {
    lines[{waiter->group->ns, waiter->priority()}].push_back(waiter);
    if (!wants_swap(*waiter) || !waiter->history.swapped_with) continue;
    const state::Key partner = *std::exchange(waiter->history.swapped_with, std::nullopt);
    const auto other = std::ranges::find(waiters, partner, &Workload::key);
    if (other != waiters.end()) swap(*waiter, **other);
  }
  for (auto& [name, line] : lines) {
    std::ranges::sort(line, {}, [](const Workload* waiter) { return waiter->seniority().place; });
    size_t first = 0;
    for (size_t at = 0; at < line.size(); ++at) {
      if (!wants_swap(*line[at])) continue;
      while (first < at && line[first]->history.swapped_with) ++first;
      line[at]->history.swapped_with = line[first]->key;
      swap(*line[at], *line[first]);
      std::swap(line[at], line[first]);
    }
  }
}

}  // namespace slicepack::engine
