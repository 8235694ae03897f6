#include "placement/request.h"

#include <algorithm>

#include "model/topology.h"

namespace slicepack {

bool SliceRule::accepts(const Shape& shape) const {
  if (shape.chips_per_host != chips_per_host || (shape.sub_slice && !sub_slice)) return false;
  if (exact ? shape.hosts != hosts : shape.hosts < hosts) return false;
  if (std::ranges::contains(barred_shapes, shape)) return false;
  return topologies.empty() || std::ranges::any_of(topologies, [&](const std::string& topology) {
           return shape.topology.empty()
                      ? topology_chips(topology) == shape.hosts * shape.chips_per_host
                      : topology == shape.topology;
         });
}

bool GangRequest::has_lost_track(const Level& level) const {
  const auto unknown = [](const Host* host) { return !host->present && host->node.labels.empty(); };
  if (level.key == kNodeNameKey || bound.empty()) return false;
  return (level.strategy == Strategy::kStrictPack && std::ranges::all_of(bound, unknown)) ||
         (level.strategy == Strategy::kStrictSpread && std::ranges::any_of(bound, unknown));
}

GangRequest GangRequest::without_rules() const {
  GangRequest plain = *this;
  for (Want& want : plain.members) want.footprint = nullptr;
  return plain;
}

bool Request::has_rules() const {
  return std::ranges::any_of(gangs, [](const GangRequest& gang) {
    return std::ranges::any_of(
        gang.members, [](const Want& want) { return want.footprint && !want.footprint->inert(); });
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
