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
// To add to a waiter's reason. Empty unless its team has booked its shape.
std::string remark_on_booking(const StatusModules& modules, const Waiter& waiter,
                              Entitlement entitlement);
// A waiter that fits in a booking that is yet to come starts by then.
void add_booked_starts(const StatusModules& modules, std::unordered_map<GroupId, Time>& starts);
// One for each booking that has chosen a slice of this gang's, and may evict it.
std::vector<std::string> booking_notices(const StatusModules& modules, const Gang& gang);

}  // namespace slicepack::engine
