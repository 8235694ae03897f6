#pragma once

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/brief.h"

namespace slicepack {

struct DueGang {
  const GangBrief* gang;
  Time since;
};

// At most `most` of them, those that have been due for longest first. Namespaces take turns, so one
// that has thousands of gangs delays no other.
inline std::vector<const GangBrief*> take_turns(std::vector<DueGang> due, size_t most) {
  std::ranges::stable_sort(due, {}, &DueGang::since);
  std::map<std::string_view, size_t> turns;
  std::multimap<size_t, const GangBrief*> by_turn;
  for (const DueGang& each : due) by_turn.emplace(turns[each.gang->status.ns]++, each.gang);
  std::vector<const GangBrief*> chosen;
  for (const auto& [turn, gang] : by_turn) {
    if (chosen.size() == most) break;
    chosen.push_back(gang);
  }
  return chosen;
}

}  // namespace slicepack
