#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "model/time.h"
#include "placement/disruptions.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack {

// The worst loss that any victim would suffer. Any pod counts for more than a reservation.
struct Loss {
  enum Kind { kNothing, kReservation, kPod, kGuaranteedSpare, kGuaranteedPod, kBookedPod };

  Kind kind = kNothing;
  int32_t priority = 0;
  // The victim is not an elastic set's spare gang, so its workload would stop.
  bool is_whole = false;

  auto operator<=>(const Loss&) const = default;
};

// A tie-breaker between owners that cost the same. Unlike an id, it is the same in every process.
// It is no part of a cost, so all lots compare as equal.
struct Lot {
  uint64_t number = 0;

  std::strong_ordering operator<=>(Lot /*other*/) const { return std::strong_ordering::equal; }
  bool operator==(Lot /*other*/) const { return true; }
};

// What it costs to take the room of some owners. Fields are compared in this order.
struct Cost {
  Disruptions disruptions;
  // Only for a hold, which evicts nobody: the owners that are not expected to end soon, such as
  // those that the waiter has waited for in vain.
  int long_runners = 0;
  // Also only for a hold: how long the owners are likely to keep running, in any one unit.
  int64_t wait = 0;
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
  std::vector<OwnerId> victims;  // Each is needed, as far as a limited search can tell.
};

// The cheapest set of owners found whose eviction gives the request all its room; nothing if no
// such set exists. Terminating pods, and the owners in `ignored`, count as gone already. `least` is
// a cost that no victim can be below, if one is known; it saves a look at every slice.
std::optional<VictimSet> find_victim_set(const Fleet& fleet, const Request& request,
                                         const Owners& ignored, const CostOf& cost_of,
                                         std::optional<Cost> least = std::nullopt,
                                         Scope scope = {});

}  // namespace slicepack
