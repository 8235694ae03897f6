#pragma once

#include <optional>

#include "engine/core/context.h"
#include "engine/workloads/workload.h"
#include "placement/reason.h"

// Keeps a group that fails to start from taking room again and again.
namespace slicepack::engine::backoff {

state::Failure failure_of(const why::Refused& cause);
state::Failure failure_of(const why::BindingRefused& cause);
state::Failure failure_of(const why::TimedOut& cause);
// Why the group last failed, if it has.
std::optional<Reason> cause_of(const Workload& workload);
bool was_refused_a_binding(const Workload& workload);
// The same, and a member is still unbound.
bool has_refused_binding(const Workload& workload);
// kube-scheduler or the API server has refused a member, and a member is still unbound.
bool has_refused_member(const Workload& workload);

// Returns whether the group may try another place before it backs off.
bool count_refused_plan(Workload& workload);
// The cause must be set.
void begin(const Context& context, Workload& workload);
// A short one, which only bites if no other member gets bound.
void begin_after_refused_binding(const Context& context, Workload& workload, state::Failure cause);
// The group may still take free room, but evicts nobody for a while.
void note_eviction_in_vain(const Context& context, Workload& workload);
// The same, for what is left of that while after a refusal of the workload's earlier pods.
void recall_refusal(const Context& context, Workload& workload, Time refused_at);
// The cause seems to be over.
void cut_short(const Context& context, Workload& workload);
void reset(Workload& workload);

}  // namespace slicepack::engine::backoff
