#pragma once

#include "engine/state.h"

// Builds the views of status.h.
namespace slicepack::engine {

PodStatus survey_pod(const State& s, const PodRecord& record);
std::vector<SliceStatus> survey_slices(const State& s);
std::vector<GangStatus> survey_gangs(const State& s);
Totals survey_totals(const State& s);
std::vector<KeptRoom> survey_kept_room(const State& s);

}  // namespace slicepack::engine
