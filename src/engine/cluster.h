#pragma once

#include "engine/state.h"

// The cluster cache: turns nodes and pods into loads on the fleet, and notes whom each change
// affects.
namespace slicepack::engine {

void put_node(State& s, Node node);
void remove_node(State& s, const std::string& name);

enum class Source { kWatch, kCall };

PodRecord& put_pod(State& s, Pod pod, Source source);
// `bury` keeps a late call from bringing the pod back.
void remove_pod(State& s, PodRecord& record, bool bury);

// The record of a pod that kube-scheduler asks about, made if need be; null if it was deleted.
PodRecord* meet_pod(State& s, const Pod& pod);

// Brings the pod's load in line with its node, phase and gang.
void charge(State& s, PodRecord& record);

}  // namespace slicepack::engine
