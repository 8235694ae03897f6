#include "engine/evictor.h"

#include <fmt/format.h>

#include "engine/cluster.h"
#include "engine/roster.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

void set_doomed(State& s, PodRecord& record, bool doomed) {
  record.doomed = doomed;
  charge(s, record);
  if (record.gang != nullptr) touch(s, *record.gang);
}

std::vector<PodRecord*> bound_members(const Gang& gang) {
  std::vector<PodRecord*> pods = gang.members;
  std::erase_if(pods, [](const PodRecord* record) { return !record->bound() || record->doomed; });
  return pods;
}

}  // namespace

std::vector<PodRecord*> bound_pods(const Unit& unit) {
  std::vector<PodRecord*> pods;
  for (const Gang* gang : unit.gangs) pods.append_range(bound_members(*gang));
  return pods;
}

void evict(State& s, const std::vector<PodRecord*>& pods, EvictionCause cause,
           const std::string& message) {
  if (pods.empty()) return;
  const OwnerId id = s.new_id();
  Eviction& eviction = s.evictions[id];
  eviction.cause = cause;
  eviction.message = fmt::format("{}{}", kMessagePrefix, message);
  for (PodRecord* record : pods) {
    eviction.uids.push_back(record->pod.ref.uid);
    set_doomed(s, *record, true);
    s.effects.emplace_back(
        Announce{.pod = record->pod.ref,
                 .reason = cause == EvictionCause::kPreemption ? "Preempted" : "Relocated",
                 .message = message});
  }
  s.effects.emplace_back(Evicted{cause, static_cast<int>(pods.size())});
  retry_eviction(s, id);
}

void resume_evictions(State& s) {
  if (!s.active()) return;
  for (const OwnerId id : std::exchange(s.marked_pods, {})) {
    PodRecord* record = s.find_pod(id);
    if (record == nullptr || record->doomed || !record->live() ||
        !record->pod.marked_for_eviction) {
      continue;
    }
    const EvictionCause cause = *record->pod.marked_for_eviction;
    std::vector<PodRecord*> pods{record};
    if (record->gang != nullptr) {
      pods = cause == EvictionCause::kPreemption ? bound_pods(*record->gang->unit)
                                                 : bound_members(*record->gang);
    }
    evict(s, pods, cause, "Evicted to finish an eviction that was interrupted");
  }
}

void retry_eviction(State& s, OwnerId id) {
  const Eviction& eviction = s.evictions.at(id);
  Evict effect{.id = id, .cause = eviction.cause, .message = eviction.message};
  for (const std::string& uid : eviction.uids) {
    const PodRecord* record = s.find_pod(uid);
    if (record != nullptr && record->live()) effect.pods.push_back(record->pod.ref);
  }
  if (effect.pods.empty()) {
    s.evictions.erase(id);
  } else if (s.active()) {
    s.effects.emplace_back(std::move(effect));
  } else {
    s.alarms.set(id, s.now + 1s);
  }
}

void eviction_done(State& s, OwnerId id, WriteResult result) {
  const auto eviction = s.evictions.find(id);
  if (eviction == s.evictions.end()) return;
  if (result == WriteResult::kDone || result == WriteResult::kGone) {
    s.evictions.erase(eviction);
  } else {
    s.alarms.set(id, s.now + doubled(200ms, eviction->second.failures++, 30s));
  }
}

void hand_over_evictions(State& s) {
  for (const auto& [id, eviction] : std::exchange(s.evictions, {})) {
    s.alarms.cancel(id);
    for (const std::string& uid : eviction.uids) {
      PodRecord* record = s.find_pod(uid);
      if (record == nullptr) continue;
      set_doomed(s, *record, false);
      s.marked_pods.insert(record->id);
    }
  }
}

}  // namespace slicepack::engine
