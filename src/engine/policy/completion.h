#pragma once

#include "engine/policy/parts.h"

namespace slicepack::engine {

// Finds room for what a started group in the queue lacks. It goes before every waiter, may take
// what they have reserved, and keeps whatever part it can get.
void complete_started(PolicyParts& parts, const GangGroup& group);

// Room that no pod is on its way to is chosen afresh after each assembleTimeout. Where it once
// fitted best may by now keep a waiter out, whom a new leader would let in.
void review_vacancies(PolicyParts& parts, const GangGroup& group);

}  // namespace slicepack::engine
