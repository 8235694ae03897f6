// How restarts outlive the process.

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "engine/workloads/restarts.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

// Whether another workload has started in the run's room since the state was stored, as when an
// older release has led in between.
bool has_new_user(const Facts& facts, const state::Run& run, Time saved_at) {
  const View drained(facts.fleet(), Horizon::kDrained);
  const auto is_new = [&](const Load& load) {
    const GangGroup* group = facts.gangs.find(load.owner);
    return group != nullptr && group->summary.started &&
           group->summary.workload_key != run.workload &&
           group->summary.started_at + std::chrono::seconds(1) > saved_at;
  };
  return std::ranges::any_of(Room::of(facts.fleet(), run.room).spots, [&](const Room::Spot& spot) {
    const Host& host = *facts.fleet().find(spot.host);
    return !drained.free(host).covers(spot.amount) && std::ranges::any_of(host.loads, is_new);
  });
}

// A pod that has left its gang is known by its owner, or by having none.
bool could_be_member(const Pod& pod, const state::Run& run) {
  const auto name_of = [](const auto& owner) { return owner ? owner->name : std::string(); };
  return run.name.starts_with(pod.ref.ns + "/") && name_of(owner_of(pod)) == name_of(run.owner);
}

// A failed pod stays until it is collected. It no longer counts as a member if later pods fill its
// gang's spots on that node.
bool was_replaced(const PodRecord& record, const Pods& on_its_node, size_t spots) {
  const auto is_later = [&record](const PodRecord* other) {
    return other->started > record.started && other->pod.annotations.get(keys::kAssignedGang) ==
                                                  record.pod.annotations.get(keys::kAssignedGang);
  };
  return record.pod.phase == PodPhase::kFailed &&
         std::cmp_greater_equal(std::ranges::count_if(on_its_node, is_later), spots);
}

}  // namespace

std::vector<state::Restart> Restarts::stored() const {
  std::vector<state::Restart> result;
  result.reserve(restarts_.size());
  for (const auto& [id, restart] : restarts_) {
    result.push_back(restart);
    if (const Hold* hold = facts_.ledger.holds.find(id))
      result.back().hold = hold->stored(facts_.fleet());
  }
  return result;
}

void Restarts::restore(const state::State& stored, std::span<const state::Group* const> stopped) {
  // This process may have seen more than the last leader stored, but knows less of what came
  // before.
  std::set<state::Key> seen;
  for (auto next = restarts_.begin(); next != restarts_.end();) {
    auto& [id, restart] = *next++;
    const auto was_running = std::ranges::find(stopped, restart.group, &state::Group::key);
    if (restart.replacement) disinherit(workloads_[*restart.replacement]);
    if (was_running != stopped.end()) {
      seen.insert(restart.group);
      const bool runs = restart.counts_as_running();
      restart.seniority = (*was_running)->history.seniority;
      if (!runs) lose_room(id);
    } else if (restart.began < stored.saved_at ||
               std::ranges::contains(stored.restarts, restart.group, &state::Restart::group)) {
      end(HoldId{id});
    }
  }
  for (const state::Restart& restart : stored.restarts) {
    begin(restart, restart.hold.transform([this](const state::Hold& hold) {
      return Hold::from(facts_.fleet(), hold);
    }));
  }
  for (const state::Group* group : stopped) {
    if (!seen.contains(group->key) && !has_new_user(facts_, *group->run, stored.saved_at))
      resume(*group);
  }
}

// The stored state may be a moment old, and pods may have ended while no process was watching. A
// pod that failed may be gone by now, so a member that has left no trace counts as failed.
Losses Restarts::losses_since(const state::Group& stored, size_t running) const {
  const state::Run& run = *stored.run;
  Losses losses{.first_at = facts_.now(), .owner = run.owner, .failed = run.has_failed};
  std::multiset<std::string_view> nodes;  // One for each member.
  for (const state::Room::Spots& spots : run.room.spots) nodes.insert_range(spots.nodes);
  const size_t members = nodes.size();
  losses.failed |= std::ranges::any_of(nodes,
                                       [this](std::string_view node) {
                                         const Host* host = facts_.fleet().find(std::string(node));
                                         return host == nullptr || host->is_lost();
                                       }) &&
                   running < members;
  const Time started_at = stored.history.seniority.started_at.value_or(Time());
  std::map<std::string_view, Pods> pods_on;
  for (const auto& [id, record] : facts_.cache.tracked()) {
    if (nodes.contains(record->pod.node) &&
        record->started >= started_at - std::chrono::seconds(1) &&
        could_be_member(record->pod, run))
      pods_on[record->pod.node].push_back(record);
  }
  bool any_succeeded = false;
  for (const auto& [node, pods] : pods_on) {
    for (const PodRecord* record : pods) {
      if (record->live() || was_replaced(*record, pods, nodes.count(node))) continue;
      losses.pods.push_back(record->pod.ref.uid);
      losses.failed |= has_failed(*record, facts_.now());
      any_succeeded |= record->pod.phase == PodPhase::kSucceeded;
    }
  }
  const size_t were_bound = run.bound ? static_cast<size_t>(*run.bound) : members;
  losses.failed |= !any_succeeded && running + losses.pods.size() < were_bound;
  return losses;
}

void Restarts::recall_losses(Workload& workload, const state::Group& stored) const {
  const GangGroup& group = *workload.group;
  std::optional<Losses>& losses = workload.run->losses;
  if (group.is_whole()) return;
  if (losses) {
    losses->failed |= stored.run->has_failed;
    return;
  }
  if (Losses found = losses_since(stored, group.bound_members());
      found.failed || !found.pods.empty())
    losses = std::move(found);
}

// Begins a restart for a stored group that was running and no longer is, if its pods will return.
void Restarts::resume(const state::Group& stopped) {
  const Config& config = facts_.config();
  const state::Run& run = *stopped.run;
  Losses losses = losses_since(stopped, /*running=*/0);
  if (!will_return(losses, run.workload, config.restart_grace)) return;
  begin({.group = stopped.key,
         .name = run.name,
         .workload = run.workload,
         .priority = run.priority,
         .owner = run.owner,
         .seniority = stopped.history.seniority,
         .pods = std::move(losses.pods),
         .grace = config.restart_grace,
         .is_spare = run.is_spare,
         .topology = run.topology},
        Hold{.kind = HoldKind::kRestart, .room = Room::of(facts_.fleet(), run.room)});
}

}  // namespace slicepack::engine
