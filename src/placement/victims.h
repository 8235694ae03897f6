#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/time.h"
#include "placement/disruptions.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack {

// The worst that anyone would lose. Any pod counts for more than a reservation.
struct Loss {
  enum Kind { kNothing, kReservation, kPod, kGuaranteedSpare, kGuaranteedPod, kBookedPod };

  Kind kind = kNothing;
  int32_t priority = 0;
  bool is_whole = false;  // It is no spare gang of an elastic set, so its workload would stop.

  auto operator<=>(const Loss&) const = default;
};

// Decides between owners that cost the same. Unlike an id, it is the same in every process. It is
// no part of a cost, so all compare as equal.
struct Lot {
  uint64_t number = 0;

  std::strong_ordering operator<=>(Lot /*other*/) const { return std::strong_ordering::equal; }
  bool operator==(Lot /*other*/) const { return true; }
};

// What it costs to take the room of some owners. Fields count in this order.
struct Cost {
  Disruptions disruptions;
  int long_runners = 0;  // For a waiter that evicts nobody: those that it has waited for in vain.
  int64_t wait = 0;      // The same: how long the others are likely to take, in any one unit.
  Loss worst;
  int64_t chips = 0;
  int64_t pods = 0;
  Duration grace{0};  // The longest that one of the pods may take to end.
  Duration longest_run{0};
  Lot lot;

  Cost& operator+=(const Cost& other);
  auto operator<=>(const Cost&) const = default;
};

// Nothing for an owner that must stay.
using CostOf = std::function<std::optional<Cost>(OwnerId)>;

struct VictimSet {
  Placement placement;           // Valid once the victims and the terminating pods have gone.
  std::vector<OwnerId> victims;  // Each is needed, as far as a bounded search can tell.
};

// The cheapest owners found whose going gives the request all its room; nothing if no such set
// exists. Terminating pods, and the owners in `ignored`, count as gone already. If no victim can
// cost less than some `least`, saying so spares a look at every slice.
std::optional<VictimSet> find_victim_set(const Fleet& fleet, const Request& request,
                                         const Owners& ignored, const CostOf& cost_of,
                                         std::optional<Cost> least = std::nullopt,
                                         Scope scope = {});

}  // namespace slicepack
