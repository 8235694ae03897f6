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
  std::set<Duration> graces;  // Of those that would have to go.
  std::string risk;           // Why the booking may not be met; empty if it can be.

  bool operator==(const SliceChoice&) const = default;
};

// A booking that has made its choice.
struct Rival {
  const Booking* booking;
  const SliceChoice* choice;
};

int64_t chips_of(const Booking& booking);

// All of its shape, broken ones included.
std::vector<const Slice*> slices_for(const Fleet& fleet, const Booking& booking);

// The slices that its team's gangs have, and then the whole ones that are cheapest to drain. It
// keeps those that it `had` unless others are strictly better.
SliceChoice choose_booked_slices(const Workloads& workloads, const Quota& quota,
                                 const Booking& booking, std::span<const std::string> had,
                                 std::span<const Rival> rivals);

}  // namespace slicepack::engine
