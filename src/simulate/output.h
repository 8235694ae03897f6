#pragma once

#include <string>

#include "simulate/driver.h"

namespace slicepack::simulate {

// A row for each pod, then each distinct reason once, then any evictions, then the count of placed
// pods.
std::string to_table(const Outcome& outcome);

// {"pods": [{"namespace", "name", "node", "gang", "slice", "reason", "notModelled"}]}, a pod on
// each line. If evictions were simulated, also "evictions": [{"namespace", "name", "gang",
// "cause"}].
std::string to_json(const Outcome& outcome);

}  // namespace slicepack::simulate
