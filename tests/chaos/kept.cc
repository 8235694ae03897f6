#include "chaos/kept.h"
#include "chaos/shares.h"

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
  if (workload->is_set || workload->gangs == 1 || workload->queues ||
      workload->kind == chaos::Kind::kDeployment)
    return true;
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
  if (picture.has_started(first) != picture.has_started(second)) return picture.has_started(first);
  const Workload& one = first.workload();
  const Workload& other = second.workload();
  const bool may_be_behind =
      !is_surely_guaranteed(picture, one) && !is_surely_borrowed(picture, other);
  if (may_be_behind) return false;
  if (is_surely_guaranteed(picture, one) && is_surely_borrowed(picture, other)) return true;
  if (one.priority != other.priority) return one.priority > other.priority;
  // What each team has borrowed of an accelerator comes next.
  if (has_teams(picture) && (one.team != other.team || one.hardware != other.hardware))
    return false;
  return picture.creation_of(first).latest < picture.creation_of(second).earliest;
}

bool binds(const Picture& picture, const Kept& kept, const Placed& waiter) {
  if (kept.kind == Kept::Kind::kRestartHold) {
    return !kept.awaits(picture, waiter) &&
           !surely_displaces(picture, waiter.workload(), *kept.workload);
  }
  const Placed* owner = picture.find(kept.pod);
  if (owner == nullptr || kept.kind == Kept::Kind::kRelocationHold) return true;
  if (owner->in_unit_of(waiter)) return false;
  if (!kept.is_hold() || picture.has_started(*owner)) return true;
  if (surely_displaces(picture, waiter.workload(), *kept.workload)) return false;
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
