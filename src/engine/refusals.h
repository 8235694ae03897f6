#pragma once

#include <span>

#include "engine/state.h"

// kube-scheduler never says that it refuses a planned host. This reads the signs: a filter call
// without that host, a nomination taken away, a PodScheduled condition. Its cache may only be
// behind, so the first few signs just renew the nomination.
namespace slicepack::engine {

// Whether a pod's condition passes on a reason that we gave.
inline bool is_ours(std::string_view message) { return message.contains(kMessagePrefix); }

// Takes note of a new version of one of our pending pods.
void observe_status(State& s, PodRecord& record, const Pod& before);
// Takes note of a filter or preempt call.
void observe_call(State& s, PodRecord& record);
// A filter call for a member has offered these hosts; any refusal of them is over.
void observe_offer(State& s, PodRecord& record, std::span<const std::string> offered);
// A filter call that should have offered the member's planned host has not.
void observe_omission(State& s, PodRecord& record, std::span<const std::string> offered);

// Renews the nomination or gives up the host, and forgets old refusals, when their time comes.
void review_refusals(State& s, PodRecord& record);
void remember_refusal(State& s, PodRecord& record, std::vector<HostId> hosts);

// Whether kube-scheduler has turned the pod down without a look at any node, as it does for a
// missing volume claim.
bool refused_outright(const PodRecord& record);

// Whether it is working through a backlog, so that a pod may simply not have had its turn.
bool scheduler_is_busy(const State& s);
// How long a woken pod may go without its turn, even though no call shows that kube-scheduler is
// busy.
Duration longest_silence(const State& s);

}  // namespace slicepack::engine
