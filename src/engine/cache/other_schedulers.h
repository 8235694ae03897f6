#pragma once

#include "model/config.h"
#include "model/pod.h"

namespace slicepack::engine {

// Whether another scheduler's pod surely stands alone. A pod that uses an accelerator, or that
// belongs to a group, may be part of someone's gang, which we could only evict in part.
bool is_ordinary(const Pod& pod, const Scoring& scoring);

}  // namespace slicepack::engine
