#include "engine/workloads/restarts.h"

#include <algorithm>

#include "engine/core/invariant.h"
#include "engine/workloads/stragglers.h"
#include "workload/supply.h"
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

// By then the workload's groups have been recounted, and its evictions are under way.
constexpr Duration kFirstCheckDelay{1};
// Checks and ends fall on whole seconds, so that a new process finds the times that the old would.
constexpr Duration kCheckInterval = std::chrono::seconds(1);
// For a restart that keeps no room. Nobody waits for its end, so it is checked less often.
constexpr Duration kIdleCheckInterval = std::chrono::minutes(1);
// How long the age of a workload without pods is kept, while its owner asks for them.
constexpr Duration kLongestAbsence = std::chrono::days(1);

// How long the controller of an evicted gang may take to replace its pods.
Duration grace_after_eviction(const Config& config) {
  return std::max(config.assemble_timeout + std::chrono::minutes(2), config.restart_grace);
}

// Empty if the pod has no owner.
std::string owner_name_of(const Pod& pod) {
  const auto owner = owner_of(pod);
  return owner ? owner->kind + "/" + owner->ns + "/" + owner->name : "";
}

bool is_lost(const Host* host) { return host == nullptr || host->is_lost(); }

state::Restart restart_of(const Workload& workload) {
  const Run& run = *workload.run;
  return {.group = workload.key,
          .name = run.name,
          .workload = run.workload,
          .priority = run.priority,
          .owner = run.owner,
          .seniority = workload.seniority(),
          .is_spare = run.is_spare,
          .topology = run.topology};
}

// Whether the group has the pods that the restart waits to see replaced, or another owner's.
bool is_no_replacement(const GangGroup& group, const Restart& restart) {
  const auto owner = owner_of(group.summary.active.front()->summary.first->pod);
  if (owner && restart.owner && owner->uid != restart.owner->uid && !restart.counts_as_running())
    return true;
  return !restart.pods.empty() && std::ranges::any_of(group.gangs, [&](const Gang* gang) {
    return gang->started() &&
           std::ranges::contains(restart.pods, gang->summary.bound.front()->pod.ref.uid);
  });
}

}  // namespace

void Restarts::on(const MemberLeft& event) {
  const PodRecord& record = *event.pod;
  Workload* workload = workloads_.find(event.gang->group->id);
  // A pod that is still in a gang has succeeded, or has only changed its annotations.
  if (workload == nullptr || !workload->run || !record.bound() || facts_.gangs.gang_of(record))
    return;
  Run& run = *workload->run;
  if (!run.losses) run.losses = Losses{.first_at = facts_.now()};
  Losses& losses = *run.losses;
  if (auto owner = owner_of(record.pod)) losses.owner = std::move(owner);
  losses.pods.push_back(record.pod.ref.uid);
  // A pod that a fresh list lacks may have failed and been removed, unseen.
  const bool has_vanished =
      record.id == unlisted_ && record.live() && losses.owner && !losses.owner->hides_suspension;
  losses.failed |= has_vanished || has_failed(record, run.seen_at);
  losses.evicted |= record.pod.marked_for_eviction.value_or(EvictionCause::kRelocation) !=
                    EvictionCause::kRelocation;
}

void Restarts::on(const WorkloadChanged& event) {
  for (const auto& [id, restart] : restarts_) {
    const auto& owner = restart.owner;
    if (owner && owner->name == event.name.name && owner->ns == event.name.ns)
      facts_.context.agenda.set(id, facts_.now() + Duration(1));
  }
}

// A JobSet restarts all its Jobs for the failure of one, which may be in another group or in none.
// Any workload may restart whole after an eviction, too. If its other gangs then lost their room to
// a borrower, taking the room back could restart the borrower likewise, without end.
void Restarts::note_failure(const PodRecord& record) {
  const std::string owner = owner_name_of(record.pod);
  const bool fails_job_set = owner.starts_with("JobSet/") && !record.pod.terminating;
  if (owner.empty() || !(fails_job_set || record.pod.marked_for_eviction)) return;
  const Time stale = facts_.now() - facts_.config().restart_grace;
  std::erase_if(failed_owners_, [stale](const auto& entry) { return entry.second <= stale; });
  failed_owners_[owner] = facts_.now();
}

// A pod that is deleted ends as failed too, which says nothing. Nor does a failure from before the
// group started.
bool Restarts::has_failed(const PodRecord& leaver, Time started_at) const {
  const Pod& pod = leaver.pod;
  const auto owner = failed_owners_.find(owner_name_of(pod));
  if (owner != failed_owners_.end() && owner->second >= started_at &&
      facts_.now() < owner->second + facts_.config().restart_grace) {
    return true;
  }
  return (pod.phase == PodPhase::kFailed && !pod.terminating) ||
         pod.marked_for_eviction == EvictionCause::kRelocation ||
         is_lost(facts_.fleet().find(leaver.node()));
}

void Restarts::review(Workload& workload) {
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  if (workload.run && !summary.started) {
    stop(workload);
  } else if (summary.active.empty() && workload.created && workload.owner &&
             workload.restarts.empty()) {
    keep_age(workload.key, listed_as_.get(group.id), *workload.owner, workload.seniority());
  }
  if (!summary.started && (summary.active.empty() || group.evicting())) return disinherit(workload);
  if (listed_as_.get(group.id) != summary.workload_key) {
    forget(workload);
    groups_[listed_as_[group.id] = summary.workload_key].insert(group.id);
  }
  if (!workload.owner && !summary.has_peers)
    workload.owner = owner_of(summary.active.front()->summary.first->pod);
  // A started group's pods may have come bound, in a fresh list.
  if (!workload.run) inherit(workload);
  if (!summary.started) return;
  if (!workload.run) start(workload);
  Run& run = *workload.run;
  std::optional<int32_t>& lowered_to = workload.seniority().lowered_to;
  const int32_t priority = group.summary.priorities.of_all();
  if (!group.lacks_pods() && priority > lowered_to) lowered_to.reset();
  if (priority < run.priority) lowered_to = priority;
  run.priority = workload.priority();
  if (group.is_whole()) {
    run.losses.reset();
    run.moving_grace = {};
  }
  if (run.losses)
    std::erase_if(run.losses->pods, [this](const std::string& uid) { return !is_draining(uid); });
}

void Restarts::start(Workload& workload) {
  const GangGroup& group = *workload.group;
  workload.run = Run{.name = group.full_name(),
                     .workload = group.summary.workload_key,
                     .has_peers = group.summary.has_peers,
                     .priority = workload.priority(),
                     .owner = owner_of(group.summary.active.front()->summary.first->pod),
                     .seen_at = facts_.now(),
                     .topology = group.topology()};
  auto& started_at = workload.seniority().started_at;
  if (!started_at) started_at = std::min(group.summary.started_at, facts_.now());
  for (const HoldId id : std::exchange(workload.restarts, {})) {
    restarts_.at(id).replacement.reset();
    end(id);
  }
}

void Restarts::stop(Workload& workload) {
  const Config& config = facts_.config();
  const GangGroup& group = *workload.group;
  const Run& run = *workload.run;
  const Losses losses = run.losses.value_or(Losses());
  state::Restart restart = restart_of(workload);
  restart.pods = losses.pods;
  if (losses.owner) restart.owner = losses.owner;

  const bool evicted = losses.evicted || group.evicting();
  if (evicted) {
    for (const Gang* gang : group.gangs) {
      for (const PodRecord* record : gang->members) {
        if (record->bound()) restart.pods.push_back(record->pod.ref.uid);
      }
    }
    restart.seniority = restart.seniority.without_room();
    restart.grace = grace_after_eviction(config);
    const auto is_own = [&](const auto& other) { return other.second.group == workload.key; };
    if (restart.owner && is_asked_for(restart.owner, run.workload) != false &&
        std::ranges::none_of(restarts_, is_own))
      begin(std::move(restart), std::nullopt);
  } else if (const Duration grace = std::max(config.restart_grace, run.moving_grace);
             run.room && will_return(losses, run.workload, grace) && !is_replaced(workload)) {
    restart.grace = grace;
    const HoldId id = begin(std::move(restart), Hold{.kind = HoldKind::kRestart, .room = run.home});
    restarts_.at(id).successor = run.successor;
  }

  // If the group's first bindings were only refused, it has never run, and goes on waiting as it
  // was.
  if (evicted || run.losses) workload.created.reset();
  workload.seniority() = workload.seniority().without_room();
  workload.run.reset();
}

std::optional<bool> Restarts::is_asked_for(const std::optional<WorkloadOwner>& owner,
                                           const std::string& workload) const {
  const WorkloadObjects& objects = facts_.cache.workloads;
  const auto ref = owner.and_then(&WorkloadOwner::ref);
  if (!ref || !objects.is_watched(ref->kind)) return std::nullopt;
  const WorkloadObject* object = objects.find(*ref);
  return object != nullptr &&
         (!object->suspended || object->is_suspended_by(facts_.config().signature())) &&
         workload::asks_for(*object, *owner, running_in(workload));
}

bool Restarts::will_return(const Losses& losses, const std::string& workload,
                           Duration grace) const {
  if (!losses.owner || grace == Duration(0)) return false;
  return is_asked_for(losses.owner, workload).value_or(losses.failed) &&
         (losses.failed || !losses.owner->hides_suspension);
}

void Restarts::keep_age(state::Key group, const std::string& workload, const WorkloadOwner& owner,
                        const state::Seniority& seniority) {
  if (is_asked_for(owner, workload) != true) return;
  begin({.group = group,
         .name = workload,
         .workload = workload,
         .owner = owner,
         .seniority = seniority.without_room(),
         .grace = grace_after_eviction(facts_.config())},
        std::nullopt);
}

// New pods may start elsewhere before the last of the old ones has gone.
bool Restarts::is_replaced(const Workload& stopped) const {
  const Run& run = *stopped.run;
  return std::ranges::any_of(groups_.at(listed_as_.get(stopped.group->id)), [&](GroupId id) {
    const std::optional<Run>& other = workloads_.get(id).run;
    return id > stopped.group->id && other &&
           (!run.has_peers || other->seen_at > run.losses->first_at);
  });
}

void Restarts::begin_move(const Workload& workload, const Pods& pods, Hold hold) {
  state::Restart restart = restart_of(workload);
  for (const PodRecord* record : pods) {
    if (record->bound()) restart.pods.push_back(record->pod.ref.uid);
  }
  restart.grace = grace_after_eviction(facts_.config());
  // A guest that moves whole is no longer in lent room.
  if (hold.room.spots.size() >= workload.run->home.spots.size()) restart.seniority.loan.reset();
  begin(std::move(restart), std::move(hold));
}

HoldId Restarts::begin(state::Restart record, std::optional<Hold> hold) {
  const auto id = facts_.context.new_id<HoldId>();
  record.hold.reset();
  Restart& restart = restarts_[id] = {std::move(record), facts_.now()};
  if (hold) {
    hold->name = restart.name;
    if (hold->since == Time()) hold->since = facts_.now();
    facts_.ledger.holds.take(id, std::move(*hold));
  }
  review_waiting(restart.workload);
  facts_.context.agenda.set(id, facts_.now() + kFirstCheckDelay);
  return id;
}

void Restarts::move(HoldId id, Hold hold) {
  Restart& restart = restarts_.at(id);
  restart.seniority.loan.reset();
  hold.name = restart.name;
  hold.since = facts_.now();
  facts_.ledger.holds.drop(id);
  facts_.ledger.holds.take(id, std::move(hold));
}

void Restarts::lose_room(HoldId id) {
  Restart& restart = restarts_.at(id);
  facts_.ledger.holds.drop(id);
  restart.seniority = restart.seniority.without_room();
  if (!restart.replacement) return;
  state::Seniority& own = workloads_[*restart.replacement].seniority();
  own = own.without_room();
  facts_.context.agenda.review(*restart.replacement);
}

void Restarts::take_over(HoldId id, Workload& started) {
  if (facts_.ledger.holds.find(id)->kind == HoldKind::kMove)
    started.run->moving_grace = restarts_.at(id).grace;
  end(id);
}

void Restarts::end(HoldId id) {
  lose_room(id);
  const auto ended = restarts_.extract(id);
  if (const auto replacement = ended.mapped().replacement)
    std::erase(workloads_[*replacement].restarts, id);
  facts_.context.agenda.cancel(id);
}

// Among peers, such as a Deployment's gangs, each restart has a replacement of its own, and
// restarts that keep room get theirs first. A group without peers takes over a move and a restart
// alike.
void Restarts::inherit(Workload& workload) {
  const GangGroup& group = *workload.group;
  if (group.summary.has_peers && !workload.restarts.empty()) return;
  std::vector<HoldId> open;
  for (const auto& [id, restart] : restarts_) {
    if (!restart.replacement && restart.workload == group.summary.workload_key &&
        !is_no_replacement(group, restart))
      open.push_back(id);
  }
  if (group.summary.has_peers && !open.empty()) {
    const auto lacks_room = [this](HoldId id) { return !restarts_.at(id).counts_as_running(); };
    open = {std::ranges::min(open, {}, lacks_room)};
  }
  for (const HoldId id : open) {
    Restart& restart = restarts_.at(id);
    restart.replacement = group.id;
    workload.restarts.push_back(id);
    state::Seniority& own = workload.seniority();
    const state::Place place = std::min(own.place, restart.seniority.place);
    if (restart.counts_as_running()) own = restart.seniority;
    own.place = place;
    own.lowered_to = restart.seniority.lowered_to;
  }
}

void Restarts::disinherit(Workload& workload) {
  for (const HoldId id : std::exchange(workload.restarts, {})) {
    restarts_.at(id).replacement.reset();
    review_waiting(restarts_.at(id).workload);
    workload.seniority() = workload.seniority().without_room();
  }
}

void Restarts::review_waiting(const std::string& workload) {
  const auto groups = groups_.find(workload);
  if (groups == groups_.end()) return;
  for (const GroupId id : groups->second) {
    if (!workloads_.get(id).run) facts_.context.agenda.review(id);
  }
}

void Restarts::forget(Workload& workload) {
  const GroupId id = workload.group->id;
  if (const auto groups = groups_.find(listed_as_.get(id)); groups != groups_.end()) {
    groups->second.erase(id);
    if (groups->second.empty()) groups_.erase(groups);
  }
  listed_as_.erase(id);
  disinherit(workload);
}

bool Restarts::is_for(HoldId id, const Workload& workload) const {
  const auto found = restarts_.find(id);
  return found != restarts_.end() && (found->second.replacement == workload.group->id ||
                                      (workload.run && found->second.group == workload.key));
}

bool Restarts::is_returning(const Workload& workload) const {
  return std::ranges::any_of(workload.restarts,
                             [this](HoldId id) { return restarts_.at(id).counts_as_running(); });
}

// A pod on a dead node may never finish terminating, so it counts only for its grace period.
bool Restarts::is_draining(const std::string& uid) const {
  const PodRecord* record = facts_.cache.find(uid);
  if (record == nullptr) return false;
  if (record->live()) return record->evicting && !record->stuck;
  const Duration patience =
      is_lost(facts_.fleet().find(record->node())) ? Duration(0) : kStragglerPatience;
  return is_leaving(record->pod) &&
         facts_.now() < record->pod.grace_ends.value_or(Time()) + patience;
}

int Restarts::running_in(const std::string& workload) const {
  const auto groups = groups_.find(workload);
  if (groups == groups_.end()) return 0;
  size_t pods = 0;
  for (const GroupId id : groups->second) pods += facts_.gangs.find(id)->bound_members();
  return static_cast<int>(pods);
}

// A Job that has outlived its pods replaces them only after its back-off. A JobSet that restarts
// makes new Jobs, which have none.
Time Restarts::end_of_grace(const Restart& restart) const {
  const WorkloadObjects& objects = facts_.cache.workloads;
  const auto ref = restart.owner.and_then(&WorkloadOwner::ref);
  const WorkloadObject* owner = ref && restart.counts_as_running() ? objects.find(*ref) : nullptr;
  std::vector<const WorkloadObject*> jobs;
  if (owner != nullptr) jobs = owner->job ? std::vector{owner} : objects.controlled_by(owner->ref);
  Time from = *restart.drained_at;
  for (const WorkloadObject* job : jobs) {
    if (job->job && job->created <= *restart.seniority.started_at)
      from = std::max(from, *restart.drained_at + workload::back_off_of(*job->job));
  }
  const auto created =
      restart.replacement ? workloads_.get(*restart.replacement).created : std::nullopt;
  // Kubernetes states that time in whole seconds.
  if (created) from = std::clamp(*created + std::chrono::seconds(1), *restart.drained_at, from);
  return from + restart.grace;
}

void Restarts::check(HoldId id) {
  Restart& restart = restarts_.at(id);
  const std::optional<bool> is_wanted = is_asked_for(restart.owner, restart.workload);
  if (is_wanted == false) return give_up(id);
  const Time now = facts_.now();
  if (!restart.drained_at && std::ranges::none_of(restart.pods, [this](const std::string& uid) {
        return is_draining(uid);
      })) {
    restart.drained_at = std::chrono::ceil<std::chrono::seconds>(now - kFirstCheckDelay);
    restart.pods.clear();
  }
  Time ends = restart.drained_at ? end_of_grace(restart) : Time::max();
  if (now >= ends) {
    ends += kLongestAbsence;
    if (!is_wanted || restart.replacement || now >= ends) return end(id);
    lose_room(id);
  }
  const bool is_idle = restart.drained_at && !restart.counts_as_running();
  const Time next = std::chrono::floor<std::chrono::seconds>(now) +
                    (is_idle ? kIdleCheckInterval : kCheckInterval);
  facts_.context.agenda.set(id, std::min(ends, next));
}

void Restarts::give_up(HoldId id) {
  const Restart& restart = restarts_.at(id);
  // A new workload of the same name does not inherit the old one's place in the queue.
  if (restart.replacement) workloads_[*restart.replacement].created.reset();
  const std::string workload = restart.workload;
  end(id);
  review_waiting(workload);
}

void Restarts::check_invariants() const {
  size_t listed = 0;
  for (const auto& [name, groups] : groups_) listed += groups.size();
  invariant(listed == listed_as_.size(), "workloads: the index of groups by workload key is exact");
  size_t replaced = 0;
  for (const auto& [id, workload] : workloads_) {
    invariant(workload.run.has_value() == workload.group->summary.started,
              "workloads: exactly the started groups have a run");
    replaced += workload.restarts.size();
  }
  for (const auto& [id, restart] : restarts_) {
    if (!restart.replacement) continue;
    --replaced;
    const Workload& workload = workloads_.get(*restart.replacement);
    invariant(std::ranges::contains(workload.restarts, id) && !workload.run,
              "workloads: a restart has one replacement, which has not started");
  }
  invariant(replaced == 0, "workloads: the index of replacements is exact");
  for (const auto& [id, hold] : facts_.ledger.holds.all()) {
    invariant((hold.group == GroupId{}) == restarts_.contains(id),
              "workloads: a hold belongs to either a group or a restart");
  }
}

}  // namespace slicepack::engine
