#pragma once

#include <set>
#include <string>
#include <vector>

#include "bench/trace.h"

namespace slicepack::bench {

// A job that has room, or has been found to be entitled to some.
struct Tenure {
  const Job* job = nullptr;
  Duration since;
  std::vector<std::string> nodes;  // None while it waits.
};

// Whether the job fits what is left of its team's guarantee, and its shape allows a start: enough
// slices have only hosts that are up, and are idle or borrowed by other teams. The engine has no
// part in this.
bool is_entitled(const Trace& trace, const Job& job, std::vector<Tenure> tenures,
                 const std::set<std::string>& down);

}  // namespace slicepack::bench
