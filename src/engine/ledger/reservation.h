#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/gangs/gang.h"
#include "model/capacity_objects.h"
#include "placement/fleet.h"

// Only Reservations writes these records.
namespace slicepack::engine {

struct Reservation;

// Room on one host for one member, which need not exist yet.
struct Slot {
  const Reservation* reservation = nullptr;
  HostId host = 0;
  std::optional<LoadRef> load;  // Absent once the member is bound.
  NeedPtr need;
  FootprintPtr footprint;
  std::optional<int> rank;
  bool outside = false;   // The host is outside the gang's slice.
  bool draining = false;  // The room is still used, or barred, by a terminating pod.
  const PodRecord* pod = nullptr;

  // Whether the slot's member may be sent to the host now.
  [[nodiscard]] bool is_open() const;
};

// The room planned for the unbound members of one gang, which need not exist yet either.
struct Reservation {
  std::optional<GangId> gang;  // Absent while the room is for a future gang of the set.
  GangSpec spec;
  size_t option = 0;
  std::vector<Slot> slots;  // Never resized: pods' entries point into it.
  std::vector<LoadRef> exclusives;
  std::vector<std::string> slices;  // Names.
  // A better plan may turn up: some member has no slot, or a draining one.
  bool provisional = false;
  bool starts_gang = false;  // None of the gang's members is bound.
  bool partial = false;      // Some member has no slot.
  // The Slice that must be formed first. Its nodes then change, which ends this reservation, so
  // pods are only ever bound by a plan that has seen the real labels.
  std::optional<DynamicSlice> formation;
  bool unready = false;    // The slice is not formed yet, or a host still has our taint.
  bool held_back = false;  // Another gang of its unstarted set has room that is unready.
  Time planned_at;
  std::string lenders;  // The workloads whose held room this is in.
  // The footprint of the last member to take a stand-in's slot with different rules.
  FootprintPtr last_checked;

  // Whether no pod is on its way to any of the slots.
  [[nodiscard]] bool vacant() const {
    return std::ranges::none_of(
        slots, [](const Slot& slot) { return slot.pod && !slot.pod->vetting().rejected; });
  }
};

inline bool Slot::is_open() const {
  return !draining && !reservation->unready && !reservation->held_back;
}

}  // namespace slicepack::engine
