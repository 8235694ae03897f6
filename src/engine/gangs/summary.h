#pragma once

#include "engine/gangs/gang.h"

namespace slicepack::engine {

GangSummary summarize(const Gang& gang);
// The gangs' summaries must be up to date.
GroupSummary summarize(const GangGroup& group);

}  // namespace slicepack::engine
