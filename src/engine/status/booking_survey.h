#pragma once

#include <string>
#include <vector>

#include "engine/status.h"
#include "engine/status/rooms.h"

namespace slicepack::engine {

std::vector<BookingStatus> survey_bookings(const StatusRooms& rooms);
// The name of the booking that the group counts against; empty if it is not booked.
std::string booking_of(const StatusRooms& rooms, const GangGroup& group);
// To add to a waiter's reason. Empty unless its team has booked its shape.
std::string remark_on_booking(const StatusRooms& rooms, const Waiter& waiter,
                              Entitlement entitlement);

}  // namespace slicepack::engine
