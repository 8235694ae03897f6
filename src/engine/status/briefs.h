#pragma once

#include <vector>

#include "engine/brief.h"
#include "engine/status/survey.h"

namespace slicepack::engine {

Reading brief_gangs(const Survey& survey, std::vector<GangBrief>& briefs);

}  // namespace slicepack::engine
