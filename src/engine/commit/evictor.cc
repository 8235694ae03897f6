#include "engine/commit/evictor.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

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

void Evictor::retry(EvictionId id) {
  const auto eviction = evictions_.find(id);
  if (eviction == evictions_.end()) return;
  Evict effect{.id = std::to_underlying(id),
               .cause = eviction->second.cause,
               .message = fmt::format("{}{}", kMessagePrefix, eviction->second.message)};
  for (const std::string& uid : eviction->second.uids) {
    const PodRecord* record = cache_.find(uid);
    if (record == nullptr) continue;
    const bool is_late = outstays(*record, eviction->second.decided_at);
    if (!record->live() && !is_late) continue;
    effect.pods.push_back(record->pod.ref);
    const Duration longest = context_.config.max_grace_period;
    if (is_late || record->pod.grace_period > longest) effect.shortened[uid] = longest;
    if (record->bound()) effect.bound = effect.pods.size();
    const auto& refused_since = eviction->second.refused_since;
    if (refused_since && *refused_since + kRefusedTime <= context_.now()) set_stuck(*record, true);
  }
  if (effect.pods.empty()) {
    evictions_.erase(eviction);
  } else if (context_.active()) {
    context_.emit(std::move(effect));
  } else {
    context_.agenda.set(id, context_.now() + 1s);
  }
}

void Evictor::write_done(EvictionId id, WriteResult result) {
  const auto eviction = evictions_.find(id);
  if (eviction == evictions_.end()) return;
  if (result == WriteResult::kDone || result == WriteResult::kGone) {
    evictions_.erase(eviction);
    return;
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
  set_stuck(record, is_leaving(pod) && pod.grace_ends &&
                        context_.agenda.due(record.id, *pod.grace_ends + kOverstay));
}

void Evictor::set_stuck(const PodRecord& record, bool stuck) {
  if (record.stuck == stuck) return;
  cache_.set_stuck(record, stuck);
  ledger_.charge(record);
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
    // Bound pods are marked first. So a pending one beside unmarked ones has outlived its own gang,
    // and has since been dealt into another.
    if (!record->bound() && std::ranges::any_of(pods, &PodRecord::bound)) pods = {record};
    evict(pods, cause,
          stored ? stored->message : "Evicted to finish an eviction that was interrupted");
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
