#pragma once

#include "engine/gangs/gang.h"

namespace slicepack::engine {

// The reason of a gang that lacks members. Its summary must be up to date.
why::MembersMissing members_missing(const Gang& gang);

GangSummary summarize(const Gang& gang);
// The gangs' summaries must be up to date.
GroupSummary summarize(const GangGroup& group);

}  // namespace slicepack::engine
