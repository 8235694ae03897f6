#include "placement/request.h"

#include <algorithm>

#include "model/topology.h"

namespace slicepack {

bool SliceRule::accepts(const Shape& shape) const {
  if (shape.chips_per_host != chips_per_host || (shape.sub_slice && !sub_slice)) return false;
  if (exact ? shape.hosts != hosts : shape.hosts < hosts) return false;
  return topologies.empty() || std::ranges::any_of(topologies, [&](const std::string& topology) {
           return shape.topology.empty()
                      ? topology_chips(topology) == shape.hosts * shape.chips_per_host
                      : topology == shape.topology;
         });
}

size_t Request::options() const {
  size_t most = 1;
  for (const GangRequest& gang : gangs) {
    for (const Want& want : gang.members) most = std::max(most, want.need->options.size());
  }
  return most;
}

size_t Request::members() const {
  size_t count = 0;
  for (const GangRequest& gang : gangs) count += gang.members.size();
  return count;
}

}  // namespace slicepack
