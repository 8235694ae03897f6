#pragma once

#include <vector>

#include "engine/status.h"
#include "engine/status/modules.h"

// The slices, chips and kept room of engine/status.h.
namespace slicepack::engine {

// By name.
std::vector<SliceStatus> survey_slices(const StatusModules& modules);
void count_slices_and_chips(const StatusModules& modules, Totals& totals);
std::vector<KeptRoom> survey_kept_room(const StatusModules& modules);

}  // namespace slicepack::engine
