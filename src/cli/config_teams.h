#pragma once

#include <vector>

#include "document/field.h"
#include "model/team.h"

namespace slicepack {

// The configuration's `teams`. Unless there are none, the default team is among them. Throws
// document::Error.
std::vector<Team> read_teams(const document::Field& teams);

}  // namespace slicepack
