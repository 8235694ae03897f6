#include "engine/commit/evictor.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {

namespace {

using namespace std::chrono_literals;

// How long past its grace period a pod may last, and how long its deletion may be refused, before
// it counts as stuck.
constexpr Duration kOverstay = 30s;
constexpr Duration kRefusedTime = 20s;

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
  Eviction& eviction = evictions_[id];
  eviction.cause = cause;
  eviction.message = fmt::format("{}{}", kMessagePrefix, message);
  for (const PodRecord* record : pods) {
    eviction.uids.push_back(record->pod.ref.uid);
    set_evicting(*record, true);
    context_.emit(
        Announce{.pod = record->pod.ref, .reason = event_reason(cause), .message = message});
  }
  context_.publish(Evicting{pods.front(), message});
  context_.emit(Evicted{cause, static_cast<int>(pods.size())});
  retry(id);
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
               .message = eviction->second.message};
  for (const std::string& uid : eviction->second.uids) {
    const PodRecord* record = cache_.find(uid);
    if (record == nullptr || !record->live()) continue;
    effect.pods.push_back(record->pod.ref);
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
  if (record.pod.marked_for_eviction && can_evict(record)) marked_.insert(record.id);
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
  Pods marked;
  for (const PodId id : std::exchange(marked_, {})) {
    if (const PodRecord* record = cache_.find(id)) marked.push_back(record);
  }
  std::ranges::stable_partition(marked, &PodRecord::bound);
  for (const PodRecord* record : marked) {
    if (!can_evict(*record) || !record->pod.marked_for_eviction) continue;
    const EvictionCause cause = *record->pod.marked_for_eviction;
    Pods pods{record};
    if (const Gang* gang = gangs_.gang_of(*record)) {
      pods = cause == EvictionCause::kRelocation ? remaining_pods(*gang)
                                                 : remaining_pods(*gang->group);
    }
    // Bound pods are marked first. So a pending one beside unmarked ones has outlived its own gang,
    // and has since been dealt into another.
    if (!record->bound() && std::ranges::any_of(pods, &PodRecord::bound)) pods = {record};
    evict(pods, cause, "Evicted to finish an eviction that was interrupted");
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
      marked_.insert(record->id);
    }
  }
}

void Evictor::check_invariants() const {
  invariant(context_.mode() != Mode::kStandby || evictions_.empty(),
            "commit: a replica on standby evicts nothing");
  invariant(!context_.active() || marked_.empty(), "commit: every mark has been followed up");
}

}  // namespace slicepack::engine
