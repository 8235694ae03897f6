#pragma once

#include <vector>

#include "engine/brief.h"
#include "engine/status/survey.h"

namespace slicepack::engine {

std::vector<GangBrief> brief_gangs(const StatusRooms& rooms, const Survey& survey);

}  // namespace slicepack::engine
