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
// The last failure was a refused binding, and a member is still unbound.
bool has_refused_binding(const Workload& workload);
// kube-scheduler or the API server has refused a member, and a member is still unbound.
bool has_refused_member(const Workload& workload);

// Returns whether the group may try another place before it backs off.
bool count_refused_plan(Workload& workload);
// Starts a back-off. The caller must have set history.backoff.cause.
void begin(const Context& context, Workload& workload);
// Starts a short back-off, which has an effect only if no other member gets bound.
void begin_after_refused_binding(const Context& context, Workload& workload, state::Failure cause);
// The group may still take free room, but evicts nobody for a while.
void note_eviction_in_vain(const Context& context, Workload& workload);
// Like note_eviction_in_vain, for a refusal of the workload's earlier pods. The time without
// evictions counts from `refused_at`.
void recall_refusal(const Context& context, Workload& workload, Time refused_at);
// Ends the back-off early, as its cause seems to be over. Only the first few back-offs can end so.
void cut_short(const Context& context, Workload& workload);
void reset(Workload& workload);

}  // namespace slicepack::engine::backoff
