#pragma once

#include <expected>
#include <istream>
#include <string>
#include <vector>

#include "bench/trace.h"

namespace slicepack::bench {

// Reads a CSV with a header. Its columns, in any order: submitted (YYYY-MM-DD HH:MM:SS), seconds,
// hosts (or gpus, one to a host) and, if there are several, tenant. The jobs come by arrival, which
// counts from the first.
std::expected<std::vector<PastJob>, std::string> read_history(std::istream& csv);

}  // namespace slicepack::bench
