#include "chaos/kept.h"

#include <algorithm>

namespace slicepack::chaos {

bool Kept::is_for(const Picture& picture, const Placed& member) const {
  const Placed* own = picture.find(pod);
  return own != nullptr && own->in_unit_of(member);
}

bool Kept::awaits(const Picture& picture, const Placed& member) const {
  if ((kind != Kind::kRestartHold && kind != Kind::kRelocationHold) ||
      workload != &member.workload() || picture.has_started(member)) {
    return false;
  }
  if (workload->is_set || workload->kind == chaos::Kind::kDeployment) return true;
  // A further gang is "w3#1" or "w3-1".
  const size_t mark = owner.find_last_of("#-");
  const int gang = mark == std::string::npos ? 0 : std::stoi(owner.substr(mark + 1));
  return gang == member.pod->slot / workload->size;
}

std::vector<Kept> read_kept(const World& world, const std::vector<KeptRoom>& rooms) {
  std::vector<Kept> kept;
  for (const KeptRoom& room : rooms) {
    // Every name that the engine derives from a workload starts with the workload's own: "w3".
    const size_t workload = std::stoul(room.owner.substr(room.owner.find("/w") + 2));
    Kept& one = kept.emplace_back(room.kind, room.owner, &world.scenario.workloads.at(workload),
                                  room.uid.empty() ? kNone : id_of(room.uid));
    for (const KeptRoom::Spot& spot : room.spots) one.sites.push_back(world.site_named(spot.node));
    std::ranges::sort(one.sites);
  }
  return kept;
}

std::pair<Picture, std::vector<Kept>> as_reservations(const Picture& picture,
                                                      std::vector<Kept> kept,
                                                      const std::set<int>& pods) {
  Picture unbound = picture;
  for (const int id : pods) {
    const Placed& member = picture.pods.at(id);
    const Workload& w = member.workload();
    if (!w.is_gang()) continue;
    auto room = std::ranges::find_if(
        kept, [&](const Kept& each) { return !each.is_hold() && each.is_for(picture, member); });
    if (room == kept.end()) {
      room = kept.insert(room, {.owner = "default/" + w.name, .workload = &w, .pod = id});
    }
    room->sites.insert(std::ranges::lower_bound(room->sites, member.site), member.site);
    unbound.pods.at(id).site = kNone;
  }
  return {std::move(unbound), std::move(kept)};
}

bool is_ahead(const Picture& picture, const Placed& first, const Placed& second) {
  const auto rank = [&](const Placed& member) {
    return std::pair(picture.has_started(member), member.workload().priority);
  };
  if (rank(first) != rank(second)) return rank(first) > rank(second);
  return picture.creation_of(first).latest < picture.creation_of(second).earliest;
}

bool binds(const Picture& picture, const Kept& kept, const Placed& waiter) {
  if (kept.kind == Kept::Kind::kRestartHold) {
    return !kept.awaits(picture, waiter) && waiter.workload().priority <= kept.workload->priority;
  }
  const Placed* owner = picture.find(kept.pod);
  if (owner == nullptr || kept.kind == Kept::Kind::kRelocationHold) return true;
  if (owner->in_unit_of(waiter)) return false;
  if (!kept.is_hold() || picture.has_started(*owner)) return true;
  if (waiter.workload().priority > kept.workload->priority) return false;
  // A single pod is in no queue, and room that was freed by eviction yields only to priority.
  return !waiter.workload().is_gang() || kept.kind == Kept::Kind::kPreemptionHold ||
         !is_ahead(picture, waiter, *owner);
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
