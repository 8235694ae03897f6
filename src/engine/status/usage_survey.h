#pragma once

#include <vector>

#include "engine/reading.h"
#include "engine/status.h"
#include "engine/status/modules.h"

namespace slicepack::engine {

// By team, namespace and accelerator. Other schedulers' pods are left out.
Reading survey_usage(const StatusModules& modules, std::vector<ChipUsage>& result);

// Fills in the gang's team, accelerator, chips and standing.
void describe_chips(const StatusModules& modules, const Gang& gang, GangStatus& status);

}  // namespace slicepack::engine
