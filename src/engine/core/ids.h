#pragma once

#include <cstdint>

#include "placement/owner.h"

namespace slicepack::engine {

// Ids of things that own no load. placement/owner.h has the others.
enum class GangId : uint64_t {};
enum class DryRunId : uint64_t {};
enum class EvictionId : uint64_t {};

}  // namespace slicepack::engine
