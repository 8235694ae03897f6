#pragma once

#include <vector>

#include "engine/status/survey.h"
#include "engine/status_summary.h"

namespace slicepack::engine {

Reading summarize_gangs(const Survey& survey, std::vector<StatusSummary>& summaries);

}  // namespace slicepack::engine
