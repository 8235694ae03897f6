#pragma once

#include <vector>

#include "document/field.h"
#include "model/team.h"

namespace slicepack {

// The configuration's `teams`, with the default team if there are any. Throws document::Error.
std::vector<Team> read_teams(const document::Field& teams);

}  // namespace slicepack
