#include "simulate/single_preemption.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace slicepack::simulate {
namespace {

// kube-scheduler too stops at a sample of the nodes that would do.
constexpr size_t kMostCandidates = 100;

// Lower is better. Compares the highest priority, the number of victims, the sum of their
// priorities, and then how long the first victim has run.
auto harm_of(const auto& victims) {
  int64_t priorities = 0;
  for (const auto* victim : victims) priorities += victim->priority;
  return std::tuple(victims.front()->priority, victims.size(), priorities,
                    -victims.front()->started.time_since_epoch());
}

}  // namespace

void SinglePreemption::add(const Pod& pod) {
  if (pod.terminating || pod.phase != PodPhase::kActive) return;
  lowest_priority_ = std::min(lowest_priority_, pod.priority);
  by_node_[pod.node].push_back({pod.ref, pod.priority, pod.started.value_or(pod.created)});
}

std::vector<PodRef> SinglePreemption::victims_for(const Pod& preemptor, Engine& engine, Time now) {
  if (preemptor.priority <= lowest_priority_) return {};
  Victims best;
  size_t candidates = 0;
  for (auto& [node, pods] : by_node_) {
    Victims victims;
    const auto is_lower = [&](const Running& pod) { return pod.priority < preemptor.priority; };
    // The engine vetoes any choice that has a gang's member, and has forgotten earlier victims.
    std::erase_if(pods, [&](const Running& pod) {
      if (!is_lower(pod)) return false;
      const auto status = engine.pod(pod.ref.uid);
      return !status || !status->gang.empty();
    });
    for (const Running& pod : pods) {
      if (is_lower(pod)) victims.push_back(&pod);
    }
    const auto make_room = [&](const Victims& some) {
      PreemptCandidate candidate{.node = node};
      for (const Running* pod : some) candidate.victim_uids.push_back(pod->ref.uid);
      return !some.empty() && !engine.preempt(preemptor, {&candidate, 1}, now).empty();
    };
    if (!make_room(victims)) continue;
    // Each victim is spared if the rest make enough room, the most important first.
    std::ranges::stable_sort(victims, {}, [](const Running* pod) {
      return std::pair(-int64_t{pod->priority}, pod->started);
    });
    for (const Running* pod : Victims(victims)) {
      Victims others = victims;
      std::erase(others, pod);
      if (make_room(others)) victims = std::move(others);
    }
    if (best.empty() || harm_of(victims) < harm_of(best)) best = std::move(victims);
    if (++candidates == kMostCandidates) break;
  }
  std::vector<PodRef> refs;
  refs.reserve(best.size());
  for (const Running* pod : best) refs.push_back(pod->ref);
  return refs;
}

}  // namespace slicepack::simulate
