#include "engine/ledger/holds.h"

namespace slicepack::engine {

void Holds::add_loads(Hold& hold, OwnerId owner) {
  const auto keep = [&](HostId id, LoadKind kind, const Resources& amount,
                        const FootprintPtr& footprint) {
    const Host* host = loads_.fleet().find(id);
    if (host == nullptr || !host->present) return;
    hold.loads.push_back(loads_.add(id, owner, kind, amount, footprint));
    hold.hosts.insert(id);
  };
  for (const auto& [host, amount, footprint] : hold.room.spots)
    keep(host, LoadKind::kReserved, amount, footprint);
  for (const HostId host : hold.room.exclusive) keep(host, LoadKind::kExclusive, {}, nullptr);
}

void Holds::take(HoldId id, Hold hold) {
  hold.id = id;
  add_loads(hold, id);
  drop(hold.group);
  if (hold.hosts.empty()) return;
  if (hold.group != GroupId{}) by_holder_[hold.group] = id;
  holds_.emplace(id, std::move(hold));
  ++edition_;
}

void Holds::drop(HoldId id) {
  const auto dropped = holds_.extract(id);
  if (dropped.empty()) return;
  for (const LoadRef load : dropped.mapped().loads) loads_.remove(load, Freed::kAnnounced);
  by_holder_.erase(dropped.mapped().group);
  ++edition_;
}

void Holds::drop(GroupId holder) {
  if (by_holder_.contains(holder)) drop(HoldId{by_holder_.get(holder)});
}

void Holds::keep_vacated(GroupId group, const Room& room) {
  if (vacated_by(group).room == room) return;
  Hold kept{.room = room};
  add_loads(kept, group);
  for (const LoadRef load : vacated_by(group).loads) loads_.remove(load, Freed::kAnnounced);
  vacated_.erase(group);
  ++edition_;
  if (!kept.loads.empty()) vacated_[group] = std::move(kept);
}

const Hold* Holds::find(HoldId id) const {
  const auto found = holds_.find(id);
  return found == holds_.end() ? nullptr : &found->second;
}

const Hold* Holds::of(GroupId holder) const {
  return by_holder_.contains(holder) ? find(by_holder_.get(holder)) : nullptr;
}

size_t Holds::load_count() const {
  size_t count = 0;
  for (const auto& [id, hold] : holds_) count += hold.loads.size();
  for (const auto& [group, kept] : vacated_) count += kept.loads.size();
  return count;
}

}  // namespace slicepack::engine
