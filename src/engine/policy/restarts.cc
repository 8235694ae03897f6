#include "engine/policy/restarts.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

// A controller marks its workload as failed a moment after the pods, so the first checks are quick.
constexpr Duration kFirstCheck = std::chrono::milliseconds(250);
constexpr Duration kCheckInterval = std::chrono::seconds(1);
// Beyond assembleTimeout: time for the controller to replace the pods of a relocated gang.
constexpr Duration kRelocationTime = std::chrono::minutes(2);

// Empty for a pod of any other kind.
std::string job_set_of(const Pod& pod) {
  const auto owner = owner_of(pod);
  return owner && owner->kind == "JobSet" ? owner->ns + "/" + owner->name : "";
}

bool is_whole(const GangGroup& group) {
  return group.summary.gangs_missing == 0 &&
         std::ranges::none_of(group.summary.active,
                              [](const Gang* gang) { return gang->summary.lacks_members(); });
}

bool is_pinned(const GangGroup& group) {
  return std::ranges::any_of(group.summary.active,
                             [](const Gang* gang) { return gang->summary.pinned; });
}

}  // namespace

void Restarts::on(const MemberLeft& event) {
  const PodRecord& record = *event.pod;
  const GangGroup& group = *event.gang->group;
  Run* run = runs_.find(group.id);
  if (run == nullptr || !run->started_at || !record.bound()) return;
  const bool stays = rooms_.gangs.gang_of(record) != nullptr;
  if (stays && record.live()) return;
  if (!run->room) run->room = room_of(group, record);
  // It has succeeded.
  if (stays) return;

  if (!run->losses) run->losses = Losses{.first_at = rooms_.now()};
  Losses& losses = *run->losses;
  if (auto owner = owner_of(record.pod)) losses.owner = std::move(owner);
  losses.pods.push_back(record.pod.ref.uid);
  losses.failed |= has_failed(record, *run->started_at);
  losses.preempted |= record.pod.marked_for_eviction.value_or(EvictionCause::kRelocation) !=
                      EvictionCause::kRelocation;
}

// It may have been the last member that counted as bound, after others have left.
void Restarts::on(const BindingRefused& event) {
  const Gang* gang = rooms_.gangs.gang_of(*event.pod);
  Run* run = gang != nullptr ? runs_.find(gang->group->id) : nullptr;
  if (run != nullptr && run->losses && !run->room) run->room = room_of(*gang->group, *event.pod);
}

// A JobSet restarts all its Jobs for the failure of one, which may be in another group or in none.
void Restarts::note_failure(const PodRecord& record) {
  const std::string job_set = job_set_of(record.pod);
  if (job_set.empty() || record.pod.terminating) return;
  const Time stale = rooms_.now() - rooms_.config().restart_grace;
  std::erase_if(failed_job_sets_, [stale](const auto& entry) { return entry.second <= stale; });
  failed_job_sets_[job_set] = rooms_.now();
}

// A pod that is deleted ends as failed too, which says nothing. Nor does a failure from before the
// group started.
bool Restarts::has_failed(const PodRecord& leaver, Time started_at) const {
  const Pod& pod = leaver.pod;
  const auto job_set = failed_job_sets_.find(job_set_of(pod));
  if (job_set != failed_job_sets_.end() && job_set->second >= started_at &&
      rooms_.now() < job_set->second + rooms_.config().restart_grace) {
    return true;
  }
  const Host* host = rooms_.fleet().find(leaver.node());
  return (pod.phase == PodPhase::kFailed && !pod.terminating) ||
         pod.marked_for_eviction == EvictionCause::kRelocation || host == nullptr ||
         !host->present || !host->node.ready;
}

// Members that left earlier have reservations in their place.
HeldRoom Restarts::room_of(const GangGroup& group, const PodRecord& leaver) const {
  HeldRoom room;
  const auto add_pod = [&](const PodRecord& record) {
    const Host* host = record.bound() ? rooms_.fleet().find(record.node()) : nullptr;
    if (host != nullptr && !record.evicting) {
      room.spots.emplace_back(host->id, record.pod.requests, record.footprint);
    }
  };
  add_pod(leaver);
  for (const Gang* gang : group.gangs) {
    if (gang->summary.evicting) continue;
    for (const PodRecord* record : gang->members) add_pod(*record);
    for (const LoadRef load : rooms_.ledger.claims.of(gang->id)) room.claimed.insert(load.host);
  }
  for (const Reservation& reservation : rooms_.ledger.reservations.of(group.id)) {
    for (const Slot& slot : reservation.slots) {
      if (slot.load) room.spots.emplace_back(slot.host, slot.need->requests, slot.footprint);
    }
    for (const LoadRef load : reservation.claims) room.claimed.insert(load.host);
  }
  return room;
}

// As with a running gang, one that may displace it takes all its room by taking any.
void Restarts::on(const Displaced& event) {
  const auto id = event.owner.as<HoldId>();
  const GangGroup* taker = rooms_.gangs.find(event.by);
  if (!id || taker == nullptr || !holds_.all().contains(*id)) return;
  const Hold& hold = holds_.all().at(*id);
  if (hold.kind == HoldKind::kRestart && taker->summary.lineage != hold.lineage &&
      may_displace(queue_.key_of(*taker).contender, hold.key.contender)) {
    holds_.drop(*id);
  }
}

void Restarts::review(const GangGroup& group) {
  Run& run = runs_[group.id];
  if (run.started_at && !group.summary.started) stop(group, run);
  if (!group.summary.started && (group.summary.active.empty() || group.evicting())) {
    return disinherit(group.id);
  }
  enlist(group, run);
  if (group.summary.started) return review_started(group, run);
  inherit(group);
}

void Restarts::enlist(const GangGroup& group, Run& run) {
  run.has_peers = group.summary.has_peers;
  if (run.lineage == group.summary.lineage) return;
  delist(group.id);
  run.lineage = group.summary.lineage;
  lineages_[run.lineage].insert(group.id);
}

void Restarts::delist(GroupId group) {
  const auto groups = lineages_.find(runs_.get(group).lineage);
  if (groups == lineages_.end()) return;
  groups->second.erase(group);
  if (groups->second.empty()) lineages_.erase(groups);
}

void Restarts::note_place(const GangGroup& group, Run& run) {
  QueueKey place = queue_.key_of(group);
  place.started = false;
  if (run.place) place.created = std::min(place.created, run.place->created);
  run.place = place;
}

void Restarts::review_started(const GangGroup& group, Run& run) {
  // Its pods may have come bound, in a fresh list.
  if (!run.started_at) inherit(group);
  note_place(group, run);
  if (!run.started_at) {
    run.started_at = rooms_.now();
    // Without peers, it is the heir to a relocation and to a restart alike.
    while (heirs_.contains(group.id)) {
      end(heirs_.get(group.id));
      if (!run.has_peers) inherit(group);
    }
    queue_.backdate(group.id, std::nullopt);
  }
  if (is_whole(group)) {
    run.losses.reset();
    run.room.reset();
    return;
  }
  // Reservations now take the place of the members that have left, except on standby. Pinned
  // members will return to the hosts that they had, whatever is reserved.
  if (rooms_.context.active() && !is_pinned(group)) run.room.reset();
  if (!run.losses) return;
  std::erase_if(run.losses->pods, [this](const std::string& uid) { return !is_draining(uid); });
}

void Restarts::stop(const GangGroup& group, Run& run) {
  const Config& config = rooms_.config();
  const std::optional<Losses>& losses = run.losses;
  if (run.room && losses && losses->owner && !losses->preempted && !group.evicting() &&
      config.restart_grace > Duration(0) && !is_replaced(group.id, run) &&
      (losses->failed || (config.reads_owners && !losses->owner->hides_suspension))) {
    begin(holds_.take_for_restart(group, run.lineage, *run.place, *run.room), run, *losses,
          config.restart_grace);
  }
  run = {.lineage = std::move(run.lineage), .has_peers = run.has_peers};
}

// New pods may start elsewhere before the last of the old ones has gone.
bool Restarts::is_replaced(GroupId group, const Run& run) const {
  return std::ranges::any_of(lineages_.at(run.lineage), [&](GroupId other) {
    const std::optional<Time>& started_at = runs_.get(other).started_at;
    return other > group && started_at && (!run.has_peers || *started_at > run.losses->first_at);
  });
}

void Restarts::await_relocated(const GangGroup& group, const Pods& pods, HoldId hold) {
  Losses losses{.owner = owner_of(pods.front()->pod), .failed = true};
  for (const PodRecord* record : pods) losses.pods.push_back(record->pod.ref.uid);
  const Config& config = rooms_.config();
  begin(hold, runs_.get(group.id), std::move(losses),
        std::max(config.assemble_timeout + kRelocationTime, config.restart_grace));
  restarts_.at(hold).relocation = true;
}

void Restarts::begin(HoldId hold, const Run& run, Losses losses, Duration patience) {
  const bool asks = rooms_.config().reads_owners && losses.owner;
  restarts_[hold] = {.lineage = run.lineage,
                     .queued_at = run.place->created,
                     .losses = std::move(losses),
                     .patience = patience,
                     .ends = rooms_.now() + patience,
                     .asks = asks};
  review_lineage(run.lineage);
  // By then the lineage has been recounted, and its evictions are under way.
  rooms_.context.agenda.set(hold, rooms_.now() + Duration(1));
}

void Restarts::end(HoldId hold) {
  const auto ended = restarts_.extract(hold);
  if (const auto heir = ended.mapped().heir) heirs_.erase(*heir);
  holds_.drop(hold);
  rooms_.context.agenda.cancel(hold);
}

// Peers all may use the room, but only one gets the place in line.
void Restarts::inherit(const GangGroup& group) {
  if (heirs_.contains(group.id)) return;
  for (auto& [hold, restart] : restarts_) {
    if (restart.heir || restart.lineage != group.summary.lineage) continue;
    restart.heir = group.id;
    heirs_[group.id] = hold;
    queue_.backdate(group.id, restart.queued_at);
    return;
  }
}

void Restarts::disinherit(GroupId group) {
  queue_.backdate(group, std::nullopt);
  if (!heirs_.contains(group)) return;
  Restart& restart = restarts_.at(heirs_.get(group));
  heirs_.erase(group);
  restart.heir.reset();
  review_lineage(restart.lineage);
}

void Restarts::review_lineage(const std::string& lineage) {
  const auto groups = lineages_.find(lineage);
  if (groups == lineages_.end()) return;
  for (const GroupId group : groups->second) {
    if (runs_.get(group).started_at) continue;
    rooms_.context.agenda.review(group);
    queue_.invalidate_plan(group);
  }
}

void Restarts::forget(GroupId group) {
  delist(group);
  runs_.erase(group);
}

// A pod on a dead node may never finish terminating, so it counts only for its grace period.
bool Restarts::is_draining(const std::string& uid) const {
  const PodRecord* record = rooms_.cache.find(uid);
  return record != nullptr && is_leaving(record->pod) &&
         rooms_.now() < record->pod.grace_ends.value_or(Time());
}

int Restarts::running_in(const std::string& lineage) const {
  const auto groups = lineages_.find(lineage);
  if (groups == lineages_.end()) return 0;
  size_t pods = 0;
  for (const GroupId id : groups->second) {
    for (const Gang* gang : rooms_.gangs.find(id)->gangs) pods += gang->summary.bound.size();
  }
  return static_cast<int>(pods);
}

void Restarts::check(HoldId hold) {
  Restart& restart = restarts_.at(hold);
  const Time now = rooms_.now();
  const bool draining = std::ranges::any_of(
      restart.losses.pods, [this](const std::string& uid) { return is_draining(uid); });
  if (std::exchange(restart.draining, draining) || draining) restart.ends = now + restart.patience;
  // A set that keeps running takes the slice for its relocated gang without an heir.
  const bool served = restart.relocation && !restart.heir && !holds_.all().contains(hold);
  if (served || now >= restart.ends) return end(hold);

  if (restart.asks && !std::exchange(restart.asking, true)) {
    rooms_.context.emit(ReadOwner{.id = std::to_underlying(hold),
                                  .owner = *restart.losses.owner,
                                  .running = running_in(restart.lineage),
                                  .repeated = restart.checks > 0});
  }
  const Duration pause = doubled(kFirstCheck, restart.checks++, kCheckInterval);
  rooms_.context.agenda.set(hold, std::min(restart.ends, now + pause));
}

void Restarts::note_owner(HoldId hold, OwnerState state) {
  const auto found = restarts_.find(hold);
  if (found == restarts_.end()) return;
  Restart& restart = found->second;
  restart.asking = false;
  restart.asks = state != OwnerState::kUnreadable;
  restart.confirmed |= state == OwnerState::kWantsPods;
  if (state != OwnerState::kEnded && (restart.confirmed || restart.losses.failed)) return;
  // A new workload of the same name waits its own turn.
  if (restart.heir) {
    queue_.backdate(*restart.heir, std::nullopt);
    rooms_.context.agenda.review(*restart.heir);
  }
  const std::string lineage = restart.lineage;
  end(hold);
  review_lineage(lineage);
}

void Restarts::check_invariants() const {
  size_t enlisted = 0;
  for (const auto& [id, run] : runs_) {
    const GangGroup* group = rooms_.gangs.find(id);
    invariant(group != nullptr && run.started_at.has_value() == group->summary.started,
              "policy: it knows which groups have started");
    invariant(run.started_at || (!run.losses && !run.room),
              "policy: only a started group has losses");
    enlisted += run.lineage.empty() ? 0 : 1;
  }
  for (const auto& [lineage, groups] : lineages_) enlisted -= groups.size();
  invariant(enlisted == 0, "policy: its index of lineages is exact");
  size_t heirs = 0;
  for (const auto& [id, restart] : restarts_) {
    invariant(restart.ends >= rooms_.now(), "policy: a restart ends in time");
    if (!restart.heir) continue;
    ++heirs;
    invariant(heirs_.get(*restart.heir) == id && runs_.contains(*restart.heir) &&
                  !runs_.get(*restart.heir).started_at,
              "policy: a restart has one heir, which has not started");
  }
  invariant(heirs == heirs_.size(), "policy: its index of heirs is exact");
  for (const auto& [id, hold] : holds_.all()) {
    invariant((outlives_group(hold.kind) && !hold.tentative) == restarts_.contains(id),
              "policy: a hold without a waiter has an end");
  }
}

}  // namespace slicepack::engine
