#pragma once

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/status_summary.h"

namespace slicepack {

struct DueGang {
  const StatusSummary* gang;
  Time since;
};

// At most `most` of the gangs, the longest due first. Goes round the namespaces, so a namespace
// with thousands of gangs delays no other.
inline std::vector<const StatusSummary*> round_robin(std::vector<DueGang> due, size_t most) {
  std::ranges::stable_sort(due, {}, &DueGang::since);
  std::map<std::string_view, size_t> rounds;
  std::multimap<size_t, const StatusSummary*> by_round;
  for (const DueGang& each : due) by_round.emplace(rounds[each.gang->status.ns]++, each.gang);
  std::vector<const StatusSummary*> chosen;
  for (const auto& [round, gang] : by_round) {
    if (chosen.size() == most) break;
    chosen.push_back(gang);
  }
  return chosen;
}

}  // namespace slicepack
