#pragma once

#include <span>

#include "engine/state.h"

// The filter, prioritize and preempt calls, for a pod whose gang's plan is up to date.
namespace slicepack::engine {

// `asked` is kube-scheduler's copy of the pod; `record` is null if the pod has been deleted.
FilterResult filter(State& s, const Pod& asked, PodRecord* record,
                    std::span<const std::string> offered);
std::vector<int> prioritize(const State& s, const Pod& pod, std::span<const std::string> offered);
std::vector<size_t> preempt(State& s, const PodRecord* record,
                            std::span<const PreemptCandidate> candidates);

}  // namespace slicepack::engine
