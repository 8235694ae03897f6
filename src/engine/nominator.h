#pragma once

#include "engine/state.h"

// Keeps each pending pod's nominatedNodeName in line with its plan, and wakes pods. Writes are
// handed out a few at a time and decided at the last moment, so that needless ones are never sent.
namespace slicepack::engine {

// Sends the pod to `node`, or withdraws that if `node` is empty.
void aim(State& s, PodRecord& record, const std::string& node);
// Clears kube-scheduler's own nomination to `node`. After a veto in preempt it would keep that for
// ever, and the node from everyone else.
void disown(State& s, PodRecord& record, const std::string& node);
// Makes kube-scheduler try the pod again.
void nudge(State& s, PodRecord& record);

// Takes note of a new version of the pod.
void observe_nomination(PodRecord& record);
// Queues a write if the pod needs one.
void review_nomination(State& s, PodRecord& record);
void send_nominations(State& s);
void nomination_done(State& s, const std::string& uid, WriteResult result);

}  // namespace slicepack::engine
