#pragma once

#include <string>
#include <vector>

#include "model/config.h"
#include "simulate/scenario.h"

namespace slicepack::simulate {

// Notes on pods that the simulation places, but that would never reach slicepack in a cluster.
std::vector<std::string> cautions(const Scenario& scenario, const Config& config);

}  // namespace slicepack::simulate
