#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "chaos/replica.h"

namespace slicepack::chaos {

struct Outcome {
  std::string violation;  // Empty if every check held.
  std::map<std::string_view, int64_t> tally;
};

// One cluster's life: a storm of work and faults, a calm, a restart of one workload, and the end of
// every workload. The same seed gives the same run. `tracing` prints each step.
Outcome simulate(uint64_t seed, bool tracing = false, const Tampering& tampering = {});

}  // namespace slicepack::chaos
