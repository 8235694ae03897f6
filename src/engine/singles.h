#pragma once

#include <expected>
#include <span>

#include "engine/state.h"

// Pods that are in no gang. kube-scheduler picks their node among those that we allow. When its
// sample of the cluster hides the nodes that a pod should have, we steer the pod to one of them.
namespace slicepack::engine {

FilterResult filter_single(State& s, const Pod& asked, PodRecord& record,
                           std::span<const std::string> offered);

// Room may have been reserved between the filter call and the bind call.
std::optional<Reason> recheck_single(const State& s, const PodRecord& record, const Host& host);
// Whether the filter would allow the host once these pods are gone.
bool fits_without(const State& s, const PodRecord& record, const Host& host, const Owners& victims);

// The best-scoring host in the whole cluster.
std::expected<const Host*, Reason> best_host(const State& s, const PodRecord& record);

// Ends a steer that has led to nothing, when its time comes.
void review_single(State& s, PodRecord& record);
// The pod has changed, so an earlier answer no longer holds.
void reconsider_single(State& s, PodRecord& record);
// Lets go of whatever is kept for the pod.
void forget_single(State& s, PodRecord& record);

// Remembers that we rejected the pod. kube-scheduler does not see reservations end, so it would not
// try the pod again by itself.
void park(State& s, PodRecord& record);
// Wakes parked pods that now have room.
void wake_parked(State& s);

// A reply that allows none of the nodes.
FilterResult reject_all(size_t offered, std::string_view code, const std::string& text);

}  // namespace slicepack::engine
