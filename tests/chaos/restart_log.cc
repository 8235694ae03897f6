#include "chaos/restart_log.h"
#include "chaos/shares.h"

#include <algorithm>
#include <utility>

namespace slicepack::chaos {
namespace {

// Only these can be followed from one attempt to the next by their workload alone.
bool is_one_unit(const Workload& w) { return w.is_gang() && (w.is_set || w.gangs == 1); }

bool has_restart_hold(const std::vector<Kept>& kept, const Workload& w) {
  return std::ranges::any_of(kept, [&](const Kept& one) {
    return one.kind == Kept::Kind::kRestartHold && one.workload == &w;
  });
}

// The workload has just lost its last running member, and one of them had failed.
void check_room_is_kept(const Decision& decision, const Workload& w) {
  const Picture& shown = decision.shown;
  const auto is_victim = [&](const Placed& p) {
    return p.pod->workload == &w && (p.evicted || p.pod->object.marked_for_eviction);
  };
  const auto outranks = [&](const Kept& kept) { return may_displace(shown, *kept.workload, w); };
  const auto has_its_node = [&](const Placed& p) {
    return p.pod->workload == &w && p.pod->object.phase == PodPhase::kFailed &&
           shown.cluster.nodes.contains(p.site);
  };
  if (shown.count(is_victim) > 0 || std::ranges::any_of(decision.kept, outranks) ||
      shown.count(has_its_node) == 0) {
    return;
  }
  require(has_restart_hold(decision.kept, w), "restart", "{} has failed, and keeps no room",
          w.name);
}

}  // namespace

void RestartLog::show(const Placed& old, const SimPod& pod) {
  // A replica on standby learns of an eviction only by the marks, which go with their pods.
  if (pod.object.marked_for_eviction) {
    failed_.erase(pod.workload);
    return;
  }
  if (old.pod && old.runs() && running_.contains(pod.workload) &&
      pod.object.phase == PodPhase::kFailed && !pod.object.terminating) {
    failed_.insert(pod.workload);
  }
}

void RestartLog::judge(const Decision& decision) {
  const Picture& shown = decision.shown;
  const Scenario& scenario = shown.world->scenario;
  for (const Kept& kept : decision.kept) {
    if (kept.kind != Kept::Kind::kRestartHold) continue;
    require(kept.workload->has_controller && scenario.config.restart_grace > 0s, "restart",
            "{} keeps room for pods that nothing will create", kept.owner);
  }
  std::set<const Workload*> running;
  for (const auto& [id, placed] : shown.pods) {
    if (!placed.runs() || placed.evicted || !is_one_unit(placed.workload())) continue;
    const bool first = running.insert(placed.pod->workload).second;
    if (first && failed_.contains(placed.pod->workload) && shown.lacks(placed) <= 0) {
      failed_.erase(placed.pod->workload);
    }
  }
  for (const Workload& w : scenario.workloads) {
    if (running.contains(&w) || failed_.erase(&w) == 0) continue;
    if (w.has_controller && scenario.config.restart_grace > 0s) check_room_is_kept(decision, w);
  }
  running_ = std::move(running);
}

}  // namespace slicepack::chaos
