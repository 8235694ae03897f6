#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/request.h"
#include "placement/view.h"

namespace slicepack::solver {

// A host for each member of one gang, under its levels. If a placement exists it is found, unless
// the budget runs out, and it does not depend on the order of nodes or members.
//
// `among`, sorted by name, limits the hosts. With a slice rule it must be the chosen slice's.
Found<std::vector<const Host*>> solve(const View& view, const GangRequest& gang, size_t option,
                                      std::optional<std::span<const Host* const>> among,
                                      Budget& budget);

}  // namespace slicepack::solver
