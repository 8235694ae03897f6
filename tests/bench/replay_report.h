#pragma once

#include <vector>

#include "bench/replay.h"

namespace slicepack::bench {

// One seed's replay.
struct Week {
  Trace trace;
  std::vector<Outcome> outcomes;  // By policy.
};

void print_tables(const std::vector<Week>& weeks);
void print_json(const std::vector<Week>& weeks);

}  // namespace slicepack::bench
