#include "engine/ledger/exclusives.h"

#include <algorithm>
#include <set>

#include "engine/gangs/requests.h"
#include "model/sort_unique.h"

namespace slicepack::engine {
namespace {

std::vector<const Slice*> slices_of(const Fleet& fleet, const Pods& bound) {
  std::vector<const Slice*> slices;
  for (const PodRecord* record : bound) {
    const Slice* slice = is_anchor(fleet, *record) ? slice_of(fleet, *record) : nullptr;
    if (slice != nullptr && (slices.empty() || slices.back() != slice)) slices.push_back(slice);
  }
  sort_unique(slices, ByName());
  return slices;
}

}  // namespace

void Exclusives::update(const Gang& gang) {
  const std::vector<const Slice*> slices = slices_of(loads_.fleet(), gang.summary.bound);
  const bool evicting = gang.summary.evicting;
  const Exclusive& known = gangs_.get(gang.id);
  if (!evicting && std::ranges::equal(slices, known.slices, {}, &Slice::key) &&
      slices.empty() == known.loads.empty()) {
    return;
  }
  drop(gang.id);
  for (const Slice* slice : slices) {
    if (!evicting) gangs_[gang.id].slices.push_back(slice->key);
    for (const Host* host : slice->hosts) {
      add(gang, host->id, LoadKind::kExclusive, {});
      loads_.check_neighbours(of(gang.id).back());
    }
  }
  if (evicting) drain_idle_hosts(gang);
}

void Exclusives::add(const Gang& gang, HostId host, LoadKind kind, Resources amount) {
  const LoadRef load = loads_.add(host, gang.group->id, kind, std::move(amount));
  loads_.mark_as_home(load);
  gangs_[gang.id].loads.push_back(load);
}

// An eviction can still fail, or be lost if this process dies. So the idle hosts of a victim's
// slice count as draining, like its busy hosts, until the victim's pods have been deleted.
void Exclusives::drain_idle_hosts(const Gang& gang) {
  Pods victims = gang.members;
  std::erase_if(victims, [](const PodRecord* r) { return !r->evicting || !r->bound(); });
  std::set<std::string_view> busy;
  for (const PodRecord* record : victims) {
    if (record->pod.requests.tpus() > 0) busy.insert(record->node());
  }
  for (const Slice* slice : slices_of(loads_.fleet(), victims)) {
    for (const Host* host : slice->hosts) {
      if (busy.contains(host->name())) continue;
      add(gang, host->id, LoadKind::kLeaving, {{kTpu, host->chips}});
    }
  }
}

void Exclusives::invalidate(GangId gang) {
  if (Exclusive* exclusive = gangs_.find(gang)) exclusive->slices.clear();
}

void Exclusives::drop(GangId gang) {
  for (const LoadRef load : of(gang)) loads_.remove(load, Freed::kAnnounced);
  gangs_.erase(gang);
}

size_t Exclusives::load_count() const {
  size_t count = 0;
  for (const auto& [gang, exclusive] : gangs_) count += exclusive.loads.size();
  return count;
}

}  // namespace slicepack::engine
