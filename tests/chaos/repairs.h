#pragma once

#include "chaos/picture.h"
#include "chaos/replica.h"

// What is promised when hardware fails. Each check throws Violation.
namespace slicepack::chaos {

// At rest: no stopped gang has free room to move to, and no two wait for each other's room.
void audit_repairs(const World& world, const Replica& leader);

// A new gang takes no slice that will go down during its run, if `open` has a slice that will stay
// up.
void check_choice(const Picture& open, const Placed& newcomer, const Granted& report);

}  // namespace slicepack::chaos
