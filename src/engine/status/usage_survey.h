#pragma once

#include <vector>

#include "engine/status.h"
#include "engine/status/rooms.h"

namespace slicepack::engine {

// By team, namespace and accelerator. Other schedulers' pods are left out.
std::vector<ChipUsage> survey_usage(const StatusRooms& rooms);

// Fills in the gang's team, accelerator, chips and standing.
void describe_chips(const StatusRooms& rooms, const Gang& gang, GangStatus& status);

}  // namespace slicepack::engine
