#pragma once

#include "engine/gangs/gangs.h"
#include "engine/ledger/exclusives.h"
#include "engine/ledger/holds.h"
#include "engine/ledger/loads.h"
#include "engine/ledger/reservations.h"

namespace slicepack::engine {

// Who has which room: pods, reservations, exclusive slices, and holds. It records what it is told,
// and decides nothing.
class Ledger {
 public:
  Ledger(Context& context, Fleet& fleet, Gangs& gangs)
      : loads(context, fleet),
        exclusives(loads),
        reservations(context, loads),
        holds(loads),
        context_(context),
        gangs_(gangs) {}

  Loads loads;
  Exclusives exclusives;
  Reservations reservations;
  Holds holds;

  // Brings the pod's load in line with its node, phase and gang.
  void charge(const PodRecord& record);
  // The pod is not where its slot is, or no longer bound. Its gang must be planned again.
  void note_stray(const PodRecord& record);
  // Notifies every owner that a change to the host affects: those with a load on the host, and
  // those that keep a slice of which the host is part.
  void note_change(const Host& host);

  // The room of the group's bound members, reservations and exclusive slices. A gang that is being
  // evicted has none.
  [[nodiscard]] Room room_of(const GangGroup& group) const;
  [[nodiscard]] Room room_of(const Gang& gang) const;
  [[nodiscard]] static Room room_of(const Reservation& reservation);

  void on(const SlicesChanged& event) {
    for (const HostId host : event.hosts) note_change(*loads.fleet().find(host));
  }
  void on(const MemberJoined& event);
  void on(const MemberLeft& event) { reservations.vacate_slot(*event.pod); }
  void on(const GangLeft& event);
  void on(const GangRecounted& event);
  void on(const Displaced& event);

  void check_invariants() const;

 private:
  void add_bound(Room& room, const Gang& gang) const;

  Context& context_;
  Gangs& gangs_;
};

}  // namespace slicepack::engine
