#pragma once

#include "engine/state.h"

// Who gets room next: started units first, then by priority, then by age. A waiter is planned again
// only when room that it could use has changed, and waiters that are alike share one answer.
namespace slicepack::engine {

void enqueue(State& s, Unit& unit);
void dequeue(State& s, Unit& unit);

// One round. It stops early if it frees room, which those ahead must get the first chance at.
void serve_queue(State& s);

// Whether a change on this host could matter to the request.
bool concerns(const Request& request, const Host& host);

}  // namespace slicepack::engine
