#pragma once

#include "engine/schedule/parts.h"

namespace slicepack::engine {

// Whether the dry run must pass before the preemptor holds its victims' room. Usually the hold
// comes first, but not if the preemptor would give up room that it holds, if the hold would take
// its team past its limit, or if the last dry run of those victims was refused.
bool needs_dry_run_first(const Turn& turn, const Verdict& verdict);

// Whether the verdict's victims have passed a dry run. If not, a dry run is begun.
bool try_evicting(const Turn& turn, const Verdict& verdict);
// Like try_evicting, but begins no dry run.
bool has_passed_dry_run(const Turn& turn, const Verdict& verdict);

// Evicts the verdict's victims once a dry run has passed, and begins the dry run if need be. The
// group must have the verdict's hold. Returns whether anyone has lost room.
bool evict(ScheduleParts& parts, const Turn& turn, Verdict verdict);

}  // namespace slicepack::engine
