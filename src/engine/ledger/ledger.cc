#include "engine/ledger/ledger.h"

#include "model/sort_unique.h"

#include <set>

namespace slicepack::engine {

void Ledger::charge(const PodRecord& record) {
  const Gang* gang = gangs_.gang_of(record);
  loads.charge(record, gang != nullptr ? OwnerId(gang->group->id) : OwnerId(record.id));
}

void Ledger::note_stray(const PodRecord& record) {
  if (const Gang* gang = gangs_.gang_of(record)) reservations.note_stray_member(gang->id);
}

void Ledger::note_change(const Host& host) {
  std::set<OwnerId> owners;
  for (const Load& load : host.loads) {
    if (!load.owner.is<PodId>()) owners.insert(load.owner);
  }
  // A victim has no exclusive load, but keeps its slice until its pods have been deleted.
  const auto keeps_slice = [this](const Load& load) {
    const GangGroup* group = load.kind == LoadKind::kLeaving ? gangs_.find(load.owner) : nullptr;
    return load.kind == LoadKind::kExclusive || (group != nullptr && group->evicting());
  };
  for (const Host::Link link : host.links) {
    if (link.slice->taken_hosts == 0) continue;
    for (const Host* other : link.slice->hosts) {
      for (const Load& load : other->loads) {
        if (keeps_slice(load) && owners.insert(load.owner).second) {
          context_.publish(Displaced{load.owner, other->id});
        }
      }
    }
  }
  for (const OwnerId owner : owners) {
    context_.publish(Displaced{owner, host.id});
    const GangGroup* group = gangs_.find(owner);
    if (group == nullptr) continue;
    for (const Gang* gang : group->gangs) {
      gangs_.touch(*gang);
      exclusives.invalidate(gang->id);
    }
  }
  context_.publish(RoomFreed{host.id});
  // A waiter's reason counts even the hosts that the waiter no longer selects.
  context_.publish(FleetChanged());
}

void Ledger::add_bound(Room& room, const Gang& gang) const {
  for (const PodRecord* record : gang.summary.bound) {
    room.spots.emplace_back(loads.fleet().find(record->node())->id, record->pod.requests,
                            record->footprint);
  }
  for (const LoadRef load : exclusives.of(gang.id)) room.exclusive.push_back(load.host);
}

Room Ledger::room_of(const GangGroup& group) const {
  Room room;
  for (const Gang* gang : group.summary.active) {
    if (!gang->summary.evicting) add_bound(room, *gang);
  }
  for (const Reservation& reservation : reservations.of(group.id)) {
    const Room reserved = room_of(reservation);
    room.spots.append_range(reserved.spots);
    room.exclusive.append_range(reserved.exclusive);
  }
  sort_unique(room.exclusive);
  return room;
}

Room Ledger::room_of(const Gang& gang) const {
  const Reservation* reservation = reservations.of(gang.id);
  Room room = reservation != nullptr ? room_of(*reservation) : Room();
  add_bound(room, gang);
  sort_unique(room.exclusive);
  return room;
}

Room Ledger::room_of(const Reservation& reservation) {
  Room room;
  for (const Slot& slot : reservation.slots) {
    if (slot.load) room.spots.emplace_back(slot.host, slot.need->requests, slot.footprint);
  }
  for (const LoadRef load : reservation.exclusives) room.exclusive.push_back(load.host);
  sort_unique(room.exclusive);
  return room;
}

void Ledger::on(const MemberJoined& event) {
  if (event.pod->bound()) reservations.note_stray_member(event.gang);
  charge(*event.pod);
}

void Ledger::on(const GangLeft& event) {
  reservations.on(event);
  exclusives.drop(event.gang);
}

void Ledger::on(const GangRecounted& event) {
  reservations.note_recount(event.gang->id);
  exclusives.update(*event.gang);
}

void Ledger::on(const Displaced& event) {
  const auto group = event.owner.as<GroupId>();
  if (!group) return;
  reservations.note_lost_room(*group, event.host);
  context_.agenda.review(*group);
}

void Ledger::check_invariants() const {
  loads.check_invariants(exclusives.load_count() + reservations.load_count() + holds.load_count());
  for (const auto& [id, group] : gangs_.groups()) reservations.check_invariants(group);
}

}  // namespace slicepack::engine
