#include "engine/handoff/allocations.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// After a failed call, kube-scheduler takes the pod's reservation off the claim within this time.
constexpr Duration kUnreserveTime = 1s;
// A claim can outlive its pod, and the claim watch may lag behind the pod watch.
constexpr Duration kWatchLag = 1min;

}  // namespace

void Allocations::review(const PodRecord& record) {
  if (!record.ours) return;
  for (const std::string& key : modules_.cache.devices.own_claims_of(record.pod.ref.uid)) {
    Use& use = claims_[key];
    if (use.pod != record.id) use = {record.id, record.pod.ref.uid};
    changed_.insert(key);
  }
}

bool Allocations::due(const std::string& key, Time when) {
  if (when > modules_.now()) alarms_.emplace(when, key);
  return when <= modules_.now();
}

bool Allocations::is_wanted(const PodRecord& record, const ResourceClaim& claim) const {
  const Host* host = modules_.fleet().find(claim.node);
  if (record.bound() || calls_.has_call(record.id)) return true;
  if (host == nullptr) return false;
  const Slot* slot = modules_.slot_of(record);
  return slot != nullptr ? slot->host == host->id : permits_.allows(record.id, host->id);
}

bool Allocations::examine(const std::string& key, Use& use) {
  const ResourceClaim* claim = modules_.fleet().catalog().find_resource_claim(key);
  const PodRecord* record = modules_.cache.find(use.pod);
  if (claim == nullptr || (record != nullptr && !record->pod.node.empty())) return true;
  const bool waits = record != nullptr && record->pending;
  if (!waits && !use.pod_gone_at) use.pod_gone_at = modules_.now();

  const auto is_another = [&use](const std::string& uid) { return uid != use.uid; };
  const bool is_stray = claim->allocated && std::ranges::none_of(claim->reserved_for, is_another) &&
                        !(waits && is_wanted(*record, *claim));
  if (!is_stray) {
    use.next_write.reset();
    use.writes = 0;
    return !waits && due(key, *use.pod_gone_at + kWatchLag);
  }
  const bool reserved = !claim->reserved_for.empty();
  if (!use.next_write || (!reserved && use.writes == 0))
    use.next_write = modules_.now() + (reserved ? kUnreserveTime : 0s);
  if (!due(key, *use.next_write)) return false;
  use.next_write = modules_.now() + doubled(1s, use.writes++, 10min);
  alarms_.emplace(*use.next_write, key);
  if (reserved) use.version_taken_away = claim->version;
  const size_t slash = key.find('/');
  modules_.context.emit(ReleaseClaim{key.substr(0, slash), key.substr(slash + 1), claim->version});
  return false;
}

void Allocations::flush() {
  if (!modules_.context.active()) {
    std::erase_if(changed_, [this](const std::string& key) {
      const PodRecord* record = modules_.cache.find(claims_.at(key).pod);
      const bool is_over = modules_.fleet().catalog().find_resource_claim(key) == nullptr ||
                           (record != nullptr && !record->pod.node.empty());
      return is_over && claims_.erase(key) > 0;
    });
    return;
  }
  while (!alarms_.empty() && alarms_.begin()->first <= modules_.now()) {
    changed_.insert(alarms_.extract(alarms_.begin()).value().second);
  }
  for (const std::string& key : std::exchange(changed_, {})) {
    const auto found = claims_.find(key);
    if (found != claims_.end() && examine(key, found->second)) claims_.erase(found);
  }
  if (!alarms_.empty())
    modules_.context.agenda.set(SettleDue::kAllocations, alarms_.begin()->first);
}

bool Allocations::is_in_doubt(const PodRecord& record, const Host& host) const {
  return std::ranges::any_of(
      modules_.cache.devices.own_claims_of(record.pod.ref.uid), [&](const std::string& key) {
        const auto use = claims_.find(key);
        if (use == claims_.end() || use->second.version_taken_away.empty()) return false;
        const ResourceClaim* claim = modules_.fleet().catalog().find_resource_claim(key);
        return claim == nullptr || claim->version == use->second.version_taken_away ||
               claim->node != host.name();
      });
}

}  // namespace slicepack::engine
