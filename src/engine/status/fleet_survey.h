#pragma once

#include <vector>

#include "engine/status.h"
#include "engine/status/rooms.h"

// The slices, chips and kept room of engine/status.h.
namespace slicepack::engine {

// By name.
std::vector<SliceStatus> survey_slices(const StatusRooms& rooms);
void count_slices_and_chips(const StatusRooms& rooms, Totals& totals);
std::vector<KeptRoom> survey_kept_room(const StatusRooms& rooms);

}  // namespace slicepack::engine
