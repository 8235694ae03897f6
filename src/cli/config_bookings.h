#pragma once

#include <span>
#include <vector>

#include "document/field.h"
#include "model/booking.h"
#include "model/team.h"

namespace slicepack {

// The configuration's `bookings`. Throws document::Error.
std::vector<Booking> read_bookings(const document::Field& bookings, std::span<const Team> teams);

}  // namespace slicepack
