#pragma once

#include <string>

#include "chaos/scenario.h"

namespace slicepack::chaos {

// The first lines of a trace.
std::string describe(const Scenario& scenario);

}  // namespace slicepack::chaos
