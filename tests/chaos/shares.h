#pragma once

#include "chaos/picture.h"

// What the teams' rules say of a gang or set. Its standing can depend on the order of starts within
// a second, and on room that was given in the same settle, so each test here errs on one side.
namespace slicepack::chaos {

bool has_teams(const Picture& picture);

// Even if every teammate of at least its priority had room.
bool is_surely_guaranteed(const Picture& picture, const Workload& workload);
// Even if it were its team's only one.
bool is_surely_borrowed(const Picture& picture, const Workload& workload);
// Whether its team would be past its limit if all its workloads had room.
bool may_be_over_limit(const Picture& picture, const Workload& workload);
// G8, for a gang or set that has just started.
void check_limit(const Picture& picture, const Workload& workload);

// By priority or by guarantee.
bool may_displace(const Picture& picture, const Workload& taker, const Workload& holder);
bool surely_displaces(const Picture& picture, const Workload& taker, const Workload& holder);

}  // namespace slicepack::chaos
