#pragma once

#include "engine/schedule/parts.h"

namespace slicepack::engine {

// Evicts the verdict's victims once a dry run has passed, and begins that if need be. The group
// must have the verdict's hold. Returns whether anyone has lost room.
bool evict(ScheduleParts& parts, const Turn& turn, Verdict verdict);

}  // namespace slicepack::engine
