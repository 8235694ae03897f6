#include "chaos/kept.h"

#include <algorithm>

namespace slicepack::chaos {

bool Kept::is_for(const Picture& picture, const Placed& member) const {
  const Placed* own = picture.find(pod);
  return own != nullptr && own->in_unit_of(member);
}

// Every such name starts with the workload's own: "w3".
const Workload& workload_named(const World& world, const std::string& name) {
  return world.scenario.workloads.at(std::stoul(name.substr(name.find("/w") + 2)));
}

std::vector<Kept> read_kept(const World& world, const std::vector<KeptRoom>& rooms) {
  std::vector<Kept> kept;
  for (const KeptRoom& room : rooms) {
    Kept& one = kept.emplace_back(room.kind, room.owner, &workload_named(world, room.owner),
                                  room.uid.empty() ? kNone : id_of(room.uid));
    for (const KeptRoom::Spot& spot : room.spots) one.sites.push_back(world.site_named(spot.node));
    std::ranges::sort(one.sites);
    one.tier = room.tier;
  }
  return kept;
}

Picture setting_aside(Picture picture, const std::vector<Kept>& kept,
                      const std::function<bool(const Kept&)>& counts) {
  for (const Kept& one : kept) {
    if (!counts(one)) continue;
    for (const int site : one.sites) picture.set_aside.emplace_back(one.workload, site);
  }
  return picture;
}

}  // namespace slicepack::chaos
