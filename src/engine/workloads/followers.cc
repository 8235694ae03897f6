#include "engine/workloads/followers.h"

#include <algorithm>

#include "selector/selector.h"

namespace slicepack::engine {
namespace {

// Null unless the gang's leader is bound, and some follower selects another pool.
const PodRecord* leader_of_stale_followers(const Facts& facts, const Gang& gang) {
  const GangSummary& summary = gang.summary;
  const PodRecord& leader = *summary.first;
  const WorkloadObject* owner = facts.cache.workloads.owner_of(leader);
  if (summary.evicting || !leader.bound() || leader.membership->rank != 0 || owner == nullptr ||
      owner->ref.kind != WorkloadKind::kJobSet)
    return nullptr;
  const Host& host = *facts.fleet().find(leader.node());
  const auto is_stale = [&host](const PodRecord* follower) {
    return !Selector(follower->membership->tie).matches(host.node.labels);
  };
  return host.present && std::ranges::any_of(summary.unbound, is_stale) ? &leader : nullptr;
}

}  // namespace

void evict_jobs_with_stale_followers(const Facts& facts, Restarts& restarts,
                                     const Workload& workload) {
  const GangGroup& group = *workload.group;
  Pods pods;
  bool runs_on = false;
  for (const Gang* gang : group.summary.active) {
    const PodRecord* leader = leader_of_stale_followers(facts, *gang);
    if (leader != nullptr && facts.due(group, leader->started + kControllerPatience)) {
      pods.append_range(remaining_pods(*gang));
    } else {
      runs_on |= gang->started();
    }
  }
  if (pods.empty()) return;
  // A refusal may end.
  facts.context.agenda.due(group.id, facts.now() + kControllerPatience);
  if (!facts.commit.dry_runs.vouch_for(pods, {}, group.id)) return;
  if (facts.config().reports_grounds)
    facts.context.emit(
        Displacement{.victims = {{.uids = uids_of(pods), .cause = EvictionCause::kRelocation}}});
  // A set that runs on keeps the room of its missing gangs by itself.
  if (!runs_on)
    restarts.begin_move(workload, pods, {.kind = HoldKind::kRestart, .room = workload.run->home});
  facts.commit.evictor.evict(
      pods, EvictionCause::kRelocation,
      "Evicted because its followers select the pool of an earlier leader, and can never run");
}

}  // namespace slicepack::engine
