#pragma once

#include "engine/state.h"

// Sees evictions through. The DisruptionTarget mark is the point of no return: a gang with one
// marked pod is evicted whole, by whichever replica leads.
namespace slicepack::engine {

// The pods count as terminating from now on. Each gets an event with the message.
void evict(State& s, const std::vector<PodRecord*>& pods, EvictionCause cause,
           const std::string& message);

std::vector<PodRecord*> bound_pods(const Unit& unit);

// Finishes the evictions that an earlier leader began.
void resume_evictions(State& s);
void eviction_done(State& s, OwnerId id, WriteResult result);
void retry_eviction(State& s, OwnerId id);
// Another replica leads now, and the marks tell it what has begun.
void hand_over_evictions(State& s);

}  // namespace slicepack::engine
