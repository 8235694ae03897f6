#pragma once

#include <expected>
#include <string>
#include <vector>

#include "simulate/object.h"
#include "simulate/scenario.h"

namespace slicepack::simulate {

// Expands the workloads in input order, and gives new pods their creation times.
std::expected<Scenario, std::string> assemble(std::vector<Object> objects,
                                              const PriorityClasses& priorities,
                                              Allowance allowance);

}  // namespace slicepack::simulate
