#pragma once

#include "engine/schedule/parts.h"

namespace slicepack::engine {

// Brings the ledger in line with a verdict, and begins its evictions. Only this gives room to a
// group that competes for it, or takes it away.
Change apply(ScheduleParts& parts, const Turn& turn, Verdict verdict);
bool would_change(const Turn& turn, const Verdict& verdict);

// Takes the group out of the queue, with nothing reserved or held. Without a reason, all is well.
void stand_aside(ScheduleParts& parts, Workload& workload, std::optional<Reason> reason);
// Like stand_aside, until a back-off ends. The caller must have set history.backoff.cause.
void back_off(ScheduleParts& parts, Workload& workload);

}  // namespace slicepack::engine
