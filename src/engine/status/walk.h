#pragma once

#include <generator>
#include <map>

namespace slicepack::engine {

// The values of a map by id that may change during the walk. Entries that come later are left out,
// so the walk ends however fast they come.
template <typename Id, typename Value>
std::generator<const Value&> walk(const std::map<Id, Value>& map) {
  if (map.empty()) co_return;
  const Id last = map.rbegin()->first;
  for (auto at = map.begin(); at != map.end() && at->first <= last;) {
    const Id id = at->first;
    co_yield at->second;
    at = map.upper_bound(id);
  }
}

}  // namespace slicepack::engine
