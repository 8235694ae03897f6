#pragma once

#include "engine/cache/workload_objects.h"
#include "engine/gangs/gang.h"

namespace slicepack::engine {

// The wait reason of a gang that lacks members. The gang's summary must be up to date.
why::MembersMissing members_missing(const Gang& gang);
why::GangsMissing gangs_missing(const GroupSummary& summary);

GangSummary summarize(const WorkloadObjects& objects, const Gang& gang);
// The gangs' summaries must be up to date.
GroupSummary summarize(const WorkloadObjects& objects, const GangGroup& group);

}  // namespace slicepack::engine
