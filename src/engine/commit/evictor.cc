#include "engine/commit/evictor.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/commit/owner_writes.h"
#include "engine/core/invariant.h"

namespace slicepack::engine {

namespace {

using namespace std::chrono_literals;

// How long past its grace period a pod may last, and how long its deletion may be refused, before
// it counts as stuck.
constexpr Duration kOverstay = 30s;
constexpr Duration kRefusedTime = 20s;
// An eviction that was stored longer ago, and never begun, is decided afresh.
constexpr Duration kDecisionLasts = 2min;
constexpr Duration kOwnerCheckInterval = 1s;
// A webhook that is down makes a write to a workload fail for as long as it is down.
constexpr int kMostOwnerFailures = 5;

std::string event_reason(EvictionCause cause) {
  if (cause == EvictionCause::kRelocation) return "Relocated";
  return cause == EvictionCause::kMove ? "Moved" : "Preempted";
}

}  // namespace

Pods remaining_pods(const Gang& gang) {
  Pods pods = gang.members;
  std::erase_if(pods, [](const PodRecord* record) { return record->evicting; });
  std::ranges::stable_partition(pods, &PodRecord::bound);
  return pods;
}

Pods remaining_pods(const GangGroup& group) {
  Pods pods;
  for (const Gang* gang : group.gangs) pods.append_range(remaining_pods(*gang));
  std::ranges::stable_partition(pods, &PodRecord::bound);
  return pods;
}

bool Evictor::can_evict(const PodRecord& record) const {
  return (record.ours || (record.ordinary && context_.config.preempt_others)) && record.live() &&
         !record.evicting && !record.pod.permanent;
}

void Evictor::evict(const Pods& pods, EvictionCause cause, const std::string& message) {
  if (pods.empty()) return;
  const auto id = context_.new_id<EvictionId>();
  Eviction& eviction =
      evictions_[id] = {.cause = cause, .message = message, .decided_at = context_.now()};
  for (const PodRecord* record : pods) {
    eviction.uids.push_back(record->pod.ref.uid);
    set_evicting(*record, true);
  }
  if (!context_.config.stores_state) begin(id);
}

void Evictor::hurry(const Pods& pods, const std::string& message) {
  Eviction eviction{.message = message, .decided_at = context_.now(), .has_begun = true};
  for (const PodRecord* record : pods) {
    if (outstays(*record, context_.now()) && hurried_.insert(record->id).second)
      eviction.uids.push_back(record->pod.ref.uid);
  }
  if (eviction.uids.empty()) return;
  const auto id = context_.new_id<EvictionId>();
  evictions_[id] = std::move(eviction);
  retry(id);
}

bool Evictor::outstays(const PodRecord& record, Time from) const {
  return is_leaving(record.pod) &&
         record.pod.grace_ends > from + context_.config.max_grace_period + kOverstay;
}

void Evictor::begin(EvictionId id) {
  Eviction& eviction = evictions_.at(id);
  eviction.has_begun = true;
  Pods pods;
  for (const std::string& uid : eviction.uids) {
    const PodRecord* record = cache_.find(uid);
    if (record == nullptr) continue;
    pods.push_back(record);
    context_.emit(Announce{.pod = record->pod.ref,
                           .reason = event_reason(eviction.cause),
                           .message = eviction.message});
  }
  if (!pods.empty()) {
    context_.publish(Evicting{pods.front(), eviction.message});
    context_.emit(Evicted{eviction.cause, static_cast<int>(pods.size())});
  }
  retry(id);
}

std::vector<state::Eviction> Evictor::stored() const {
  std::vector<state::Eviction> result;
  result.reserve(evictions_.size());
  for (const auto& [id, eviction] : evictions_)
    result.emplace_back(eviction.uids.front(), eviction.cause, eviction.message,
                        eviction.decided_at);
  return result;
}

std::optional<EvictionId> Evictor::newest_unstored() const {
  for (const auto& [id, eviction] : evictions_ | std::views::reverse) {
    if (!eviction.has_begun) return id;
  }
  return std::nullopt;
}

void Evictor::note_stored(EvictionId newest) {
  for (auto next = evictions_.begin(); next != evictions_.end() && next->first <= newest;) {
    const auto& [id, eviction] = *next++;
    if (!eviction.has_begun) begin(EvictionId{id});
  }
}

void Evictor::restore(std::span<const state::Eviction> evictions) {
  for (const state::Eviction& eviction : evictions) {
    const PodRecord* record = cache_.find(eviction.uid);
    if (record != nullptr && context_.now() < eviction.decided_at + kDecisionLasts)
      marked_[record->id] = eviction;
  }
}

void Evictor::set_evicting(const PodRecord& record, bool evicting) {
  cache_.set_evicting(record, evicting);
  gangs_.touch(record);
  ledger_.charge(record);
}

bool Evictor::is_being_suspended(const PodRecord& record) const {
  const WorkloadObject* owner = cache_.workloads.owner_of(record);
  return owner != nullptr &&
         (owner->is_suspended_by(context_.config.signature()) ||
          std::ranges::any_of(evictions_ | std::views::values, [owner](const Eviction& eviction) {
            const auto asked = eviction.suspended.find(owner->ref);
            return asked != eviction.suspended.end() && asked->second == owner->generation;
          }));
}

// A controller counts a pod as failed if we delete it first, so the controller gets more time for
// as long as it makes progress.
bool Evictor::awaits_owners(EvictionId id, Eviction& eviction, const Pods& pods) {
  const auto left = static_cast<size_t>(std::ranges::count_if(pods, &PodRecord::live));
  if (!eviction.owners_until || left == 0) return false;
  if (std::exchange(eviction.pods_left, left) > left)
    eviction.owners_until = context_.now() + kControllerPatience;
  if (context_.now() >= *eviction.owners_until) return false;
  context_.agenda.set(id, context_.now() + kOwnerCheckInterval);
  return true;
}

// One write can end the pods of several evictions, all of which must be marked before it.
void Evictor::ask_owners(Eviction& eviction, Pods& pods, Evict& effect) {
  effect.through_owners = owner_writes_for(context_.config, cache_, pods);
  effect.is_last_try = eviction.failures >= kMostOwnerFailures;
  const std::set<const PodRecord*> own(pods.begin(), pods.end());
  for (const auto& [write, covered] : effect.through_owners) {
    for (const PodRef& pod : covered) {
      if (const PodRecord* record = cache_.find(pod.uid); !own.contains(record))
        pods.push_back(record);
    }
    const auto* suspend = std::get_if<Suspend>(&write);
    if (suspend == nullptr) continue;
    eviction.suspended[suspend->workload] = suspend->generation;
    context_.publish(
        WorkloadChanged{{suspend->workload.kind, suspend->workload.ns, suspend->workload.name}});
  }
  std::ranges::stable_partition(pods, &PodRecord::bound);
}

void Evictor::finish(EvictionId id) {
  const auto ended = evictions_.extract(id);
  for (const WorkloadRef& ref : ended.mapped().suspended | std::views::keys)
    context_.publish(WorkloadChanged{{ref.kind, ref.ns, ref.name}});
}

void Evictor::retry(EvictionId id) {
  const auto found = evictions_.find(id);
  if (found == evictions_.end()) return;
  Eviction& eviction = found->second;
  const Duration longest = context_.config.max_grace_period;
  const auto is_too_slow = [&](const PodRecord& record) {
    const bool has_own_grace = record.live() || (eviction.owners_until && is_leaving(record.pod));
    return outstays(record, eviction.decided_at) ||
           (has_own_grace && record.pod.grace_period > longest);
  };
  Pods pods;
  for (const std::string& uid : eviction.uids) {
    const PodRecord* record = cache_.find(uid);
    if (record != nullptr && (record->live() || is_too_slow(*record))) pods.push_back(record);
  }
  if (pods.empty()) return finish(id);
  if (awaits_owners(id, eviction, pods)) return;
  if (eviction.refused_since && *eviction.refused_since + kRefusedTime <= context_.now()) {
    for (const PodRecord* record : pods) set_stuck(*record, true);
  }
  if (!context_.active()) return context_.agenda.set(id, context_.now() + 1s);

  Evict effect{.id = std::to_underlying(id),
               .cause = eviction.cause,
               .message = fmt::format("{}{}", kMessagePrefix, eviction.message)};
  if (!eviction.owners_until) ask_owners(eviction, pods, effect);
  eviction.asks_owners = !effect.through_owners.empty();
  for (const PodRecord* record : pods) {
    effect.pods.push_back(record->pod.ref);
    if (is_too_slow(*record)) effect.shortened[record->pod.ref.uid] = longest;
    if (record->bound()) effect.bound = effect.pods.size();
  }
  context_.emit(std::move(effect));
}

void Evictor::write_done(EvictionId id, WriteResult result) {
  const auto eviction = evictions_.find(id);
  if (eviction == evictions_.end()) return;
  if (result == WriteResult::kDone || result == WriteResult::kGone) {
    if (!eviction->second.asks_owners) return finish(id);
    eviction->second.owners_until = context_.now() + kControllerPatience;
    return retry(id);
  }
  auto& refused_since = eviction->second.refused_since;
  if (result == WriteResult::kRefused && !refused_since) refused_since = context_.now();
  context_.agenda.set(id, context_.now() + doubled(200ms, eviction->second.failures++, 30s));
}

void Evictor::put_pod(const PodRecord& record) {
  if (record.pod.marked_for_eviction && can_evict(record)) marked_.try_emplace(record.id);
  review(record);
}

void Evictor::review(const PodRecord& record) {
  if (record.live()) return;
  const Pod& pod = record.pod;
  // No kubelet is about to report on a node that is not ready.
  const Host* host = cache_.fleet().find(pod.node);
  const bool is_unattended = host != nullptr && host->present && !host->node.ready;
  set_stuck(record,
            is_leaving(pod) && pod.grace_ends &&
                context_.agenda.due(record.id, *pod.grace_ends + (is_unattended ? 0s : kOverstay)));
}

void Evictor::set_stuck(const PodRecord& record, bool stuck) {
  if (record.stuck == stuck) return;
  cache_.set_stuck(record, stuck);
  ledger_.charge(record);
  // A gang that waits for this pod's replacement now has a more specific wait reason.
  const WorkloadObject* owner =
      stuck && !record.live() ? cache_.workloads.owner_of(record) : nullptr;
  for (const PodRecord* sibling : owner != nullptr ? cache_.workloads.pods_of(*owner) : Pods()) {
    const Gang* gang = gangs_.gang_of(*sibling);
    if (gang != nullptr && gang->group->summary.incomplete) context_.agenda.review(gang->group->id);
  }
}

void Evictor::resume() {
  const auto begun = std::exchange(marked_, {});
  Pods marked;
  for (const auto& [id, stored] : begun) {
    if (const PodRecord* record = cache_.find(id)) marked.push_back(record);
  }
  std::ranges::stable_partition(marked, &PodRecord::bound);
  for (const PodRecord* record : marked) {
    const std::optional<state::Eviction>& stored = begun.at(record->id);
    if (!can_evict(*record) || (!stored && !record->pod.marked_for_eviction)) continue;
    const EvictionCause cause = stored ? stored->cause : *record->pod.marked_for_eviction;
    Pods pods{record};
    if (const Gang* gang = gangs_.gang_of(*record)) {
      pods = cause == EvictionCause::kRelocation ? remaining_pods(*gang)
                                                 : remaining_pods(*gang->group);
    }
    // Bound pods are marked first. So a marked pending pod beside unmarked bound pods has outlived
    // its own gang, and has since been dealt into another.
    if (!record->bound() && std::ranges::any_of(pods, &PodRecord::bound)) pods = {record};
    evict(pods, cause,
          stored ? stored->message : "Evicted to finish an eviction that was interrupted");
    // The eviction is on record already, so it need not wait to be stored.
    if (!evictions_.empty() && !evictions_.rbegin()->second.has_begun)
      begin(evictions_.rbegin()->first);
  }
}

void Evictor::hand_over() {
  for (const auto& [id, eviction] : std::exchange(evictions_, {})) {
    context_.agenda.cancel(id);
    for (const std::string& uid : eviction.uids) {
      const PodRecord* record = cache_.find(uid);
      if (record == nullptr) continue;
      if (record->live()) set_stuck(*record, false);
      set_evicting(*record, false);
      marked_.try_emplace(record->id);
      hurried_.erase(record->id);
    }
  }
}

void Evictor::check_invariants() const {
  invariant(context_.mode() != Mode::kStandby || evictions_.empty(),
            "commit: a replica on standby evicts nothing");
  invariant(!context_.active() || marked_.empty(), "commit: every mark has been followed up");
}

}  // namespace slicepack::engine
