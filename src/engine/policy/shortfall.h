#pragma once

#include "engine/gangs/gang.h"
#include "placement/request.h"
#include "placement/view.h"

namespace slicepack::engine {

// A feasible request that has no room now.
struct Shortfall {
  const GangGroup& group;
  const Request& request;
  const Owners& passed;  // The holds that do not bind it.
  // Whether it would start once it had room: it has the members that it needs, and no limit other
  // than room would stop it.
  bool could_start = false;
  // It is past its team's limit, so only the going of its team's own gangs can help it.
  bool over_limit = false;
};

}  // namespace slicepack::engine
