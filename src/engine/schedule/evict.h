#pragma once

#include "engine/schedule/parts.h"

namespace slicepack::engine {

// A preemptor usually holds its victims' room during the dry run. It does not if it would give up
// room that it holds, if that would take its team past its limit, or if the last dry run of
// those victims was refused.
bool needs_dry_run_first(const Turn& turn, const Verdict& verdict);

// Whether the verdict's victims may go as far as a dry run can tell. If not, one is begun.
bool try_evicting(const Turn& turn, const Verdict& verdict);
// The same, but it begins none.
bool has_passed_dry_run(const Turn& turn, const Verdict& verdict);

// Evicts the verdict's victims once a dry run has passed, and begins that if need be. The group
// must have the verdict's hold. Returns whether anyone has lost room.
bool evict(ScheduleParts& parts, const Turn& turn, Verdict verdict);

}  // namespace slicepack::engine
