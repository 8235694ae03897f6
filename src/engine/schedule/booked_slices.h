#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/schedule/quota.h"

// Which slices a booking would take.
namespace slicepack::engine {

struct SliceChoice {
  std::vector<std::string> slices;  // Keys.
  std::set<HostId> hosts;
  std::set<Duration> graces;  // Grace periods of the pods that would be evicted.
  std::string risk;           // Why the booking may not be met; empty if it can be.
  bool clashes = false;       // The fleet has enough slices, but other bookings have left too few.

  bool operator==(const SliceChoice&) const = default;
};

struct SliceWish {
  const Booking* booking;
  std::span<const std::string> had;  // Its current slices, kept unless others are strictly better.
};

int64_t chips_of(const Booking& booking);

// All slices of the booking's shape, broken ones included.
std::vector<const Slice*> slices_for(const Fleet& fleet, const Booking& booking);

// For each booking: the slices that its team's gangs have, and then the whole ones that are
// cheapest to drain. The bookings choose in their order, except that a booking goes first if it
// would otherwise fall short and nobody loses by that.
std::vector<SliceChoice> choose_booked_slices(const Workloads& workloads, const Quota& quota,
                                              std::span<const SliceWish> wishes);

}  // namespace slicepack::engine
