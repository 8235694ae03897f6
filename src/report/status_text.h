#pragma once

#include <string>
#include <vector>

#include "report/snapshot.h"

// The commands' output for people. All of it is safe to print.
namespace slicepack {

std::string slices_text(const std::vector<SliceStatus>& slices);

// The gangs, then the pending single pods.
std::string gangs_text(const Snapshot& snapshot, Time now);

// Chips by team, namespace and accelerator.
std::string usage_text(std::vector<ChipUsage> usage);

// To follow another table. Empty if there are no teams.
std::string teams_text(const std::vector<TeamTotal>& teams);

// How many slices of each shape are free.
std::string shapes_text(const std::vector<ShapeTotal>& shapes);

// To follow another table. Empty if there are no bookings.
std::string bookings_text(const std::vector<BookingStatus>& bookings);

// For the result of explain().
std::string explanation_text(const Snapshot& found, Time now);

}  // namespace slicepack
