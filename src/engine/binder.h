#pragma once

#include "engine/state.h"

// Bind calls: the barrier, the writes, and the answers.
namespace slicepack::engine {

void take_bind_call(State& s, CallId call, const BindRequest& request);
void abandon_call(State& s, CallId call);

// Binds the members whose calls wait: all at once when the last has come, or, once the unit has
// started or if it starts as-created, each as it comes. Returns whether it bound any.
bool open_barrier(State& s, Unit& unit);

void binding_done(State& s, const std::string& uid, WriteResult result, const std::string& error);
// The pod is no longer pending. `bound_to` is its node, if it has one.
void close_binding(State& s, PodRecord& record, const std::string& bound_to);

// Fails the pod's waiting call, if it has one.
void fail_call(State& s, PodRecord& record, std::string_view code, const std::string& error);
// Repeats a write, or ends a call that has waited too long, when the time comes.
void review_binding(State& s, PodRecord& record);
// Sends the failures that were held back.
void flush_answers(State& s);

// Whether an unstarted gang may exist only because a replacement's call is ahead of the watch.
[[nodiscard]] bool in_doubt(const Gang* gang);

}  // namespace slicepack::engine
