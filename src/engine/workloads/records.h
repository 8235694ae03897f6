#pragma once

#include <map>

#include "engine/gangs/gangs.h"
#include "engine/state.h"

// Finds the stored record of each group that a new process has listed.
namespace slicepack::engine {

// The value for state::Group::pod. 0 unless the group is one gang of pods without ranks.
state::Key marker_pod_of(const GangGroup& group);

// A group gets the record with its key. Waiting pods without ranks are the exception, as each
// process deals them into gangs anew. Such a gang gets the record that marks one of its pods, and
// the workload's other records go to the gangs that have none, earliest place first.
std::map<GroupId, const state::Group*> match_records(const Gangs& gangs,
                                                     const state::State& stored);

}  // namespace slicepack::engine
