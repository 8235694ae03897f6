#include "engine/workloads/followers.h"

#include <algorithm>

#include "engine/gangs/backing.h"
#include "engine/gangs/requests.h"
#include "model/sort_unique.h"

namespace slicepack::engine {
namespace {

// The bound leader, or a bound member in its place if it has succeeded. Null unless some follower
// selects another pool than that pod's.
const PodRecord* leader_of_stale_followers(const Facts& facts, const Gang& gang) {
  const GangSummary& summary = gang.summary;
  const WorkloadObjects& objects = facts.cache.workloads;
  if (summary.evicting || !gang.started() || summary.unbound.empty()) return nullptr;
  const bool has_succeeded = has_finished_leader(objects, gang);
  const PodRecord& leader = has_succeeded ? *summary.bound.front() : *summary.first;
  const WorkloadObject* owner = objects.owner_of(leader);
  if (!(has_succeeded || (leader.bound() && leader.membership->rank == 0)) || owner == nullptr ||
      owner->ref.kind != WorkloadKind::kJobSet)
    return nullptr;
  const auto is_stale = [&](const PodRecord* follower) {
    return is_stale_follower(facts.fleet(), gang, *follower);
  };
  return std::ranges::any_of(summary.unbound, is_stale) ? &leader : nullptr;
}

}  // namespace

void evict_jobs_with_stale_followers(const Facts& facts, Restarts& restarts,
                                     const Workload& workload) {
  const GangGroup& group = *workload.group;
  Pods pods;
  Room room;
  bool runs_on = false;
  for (const Gang* gang : group.summary.active) {
    const PodRecord* leader = leader_of_stale_followers(facts, *gang);
    if (leader != nullptr && facts.due(group, leader->started + kControllerPatience)) {
      pods.append_range(remaining_pods(*gang));
      const Room own = facts.ledger.room_of(*gang);
      room.spots.append_range(own.spots);
      room.exclusive.append_range(own.exclusive);
    } else {
      runs_on |= gang->started();
    }
  }
  if (pods.empty()) return;
  // Try again later, in case the dry run is refused now.
  facts.context.agenda.due(group.id, facts.now() + kControllerPatience);
  if (!facts.commit.dry_runs.vouch_for(pods, {}, group.id)) return;
  if (facts.config().reports_grounds)
    facts.context.emit(
        Displacement{.victims = {{.uids = uids_of(pods), .cause = EvictionCause::kRelocation}}});
  sort_unique(room.exclusive);
  restarts.begin_move(workload, pods,
                      {.kind = HoldKind::kRestart, .room = runs_on ? room : workload.run->home});
  facts.context.publish(EvictionDecided{pods.front()});
  facts.commit.evictor.evict(
      pods, EvictionCause::kRelocation,
      "Evicted because its followers select the pool of an earlier leader, and can never run");
}

}  // namespace slicepack::engine
