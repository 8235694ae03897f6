#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/status.h"
#include "engine/status/modules.h"

namespace slicepack::engine {

std::vector<BookingStatus> survey_bookings(const StatusModules& modules);
// The name of the booking that the group counts against; empty if it is not booked.
std::string booking_of(const StatusModules& modules, const GangGroup& group);
// Text to add to a waiter's reason. Empty unless the waiter's team has booked the shape that the
// waiter wants.
std::string remark_on_booking(const StatusModules& modules, const Waiter& waiter,
                              Entitlement entitlement);
// A waiter that fits in a future booking starts no later than that booking.
void add_booked_starts(const StatusModules& modules, std::unordered_map<GroupId, Time>& starts);
// A notice for each booking that has chosen one of the gang's slices, and may evict the gang.
std::vector<std::string> booking_notices(const StatusModules& modules, const Gang& gang);

}  // namespace slicepack::engine
