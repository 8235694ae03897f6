#pragma once

#include <generator>
#include <map>

namespace slicepack::engine {

// Yields the values of a map that may change during the walk. Entries with newer ids are left out,
// so the walk ends however fast entries are added.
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
