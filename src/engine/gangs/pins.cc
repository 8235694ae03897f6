#include "engine/gangs/pins.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"
#include "engine/gangs/requests.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

// No slice has this key. A pod whose node is missing must not spoil the gang of another slice.
constexpr std::string_view kNowhere = "?";

bool may_be_pinned(const PodRecord& record) {
  const Membership& membership = *record.membership;
  if (!record.pending || membership.part || membership.companion || !record.need ||
      record.pod.requests.tpus() == 0 || record.need->options.size() > 1) {
    return false;
  }
  const auto lets_go_of_slice = [](const auto& stated) {
    return (stated.first == keys::kSlice || stated.first == keys::kRaySlice) &&
           stated.second != Strategy::kStrictPack;
  };
  if (std::ranges::any_of(membership.strategies, lets_go_of_slice)) return false;
  const auto pools = record.need->selector(0).allowed_values(keys::kNodePool);
  return !membership.pin.empty() || (pools && pools->size() == 1);
}

// The slice that the member's gang would own there.
const Slice* slice_around(const Host& host, const Membership& membership) {
  for (const Host::Link link : host.links) {
    if (std::ranges::contains(membership.topologies, link.slice->topology)) return link.slice;
  }
  return host.slice();
}

}  // namespace

Pins::Place Pins::locate(const PodRecord& record) const {
  const std::vector<const Host*> hosts = fleet_.select(record.need->selector(0));
  if (hosts.empty()) return {std::string(kNowhere)};
  const Membership& membership = *record.membership;
  const Slice* slice = slice_around(*hosts.front(), membership);
  const auto elsewhere = [&](const Host* host) { return slice_around(*host, membership) != slice; };
  // A gang of single-host slices is meant to span them.
  if (slice == nullptr || slice->expected_hosts == 1 || std::ranges::any_of(hosts, elsewhere)) {
    return {};
  }
  const bool one_host = std::ranges::any_of(membership.pin, [](const Requirement& each) {
    return each.key == keys::kHostname || each.key == kNodeNameKey;
  });
  return {slice->key, one_host ? std::optional(hosts.front()->id) : std::nullopt};
}

void Pins::add(const PodRecord& record) {
  if (may_be_pinned(record)) pods_[record.id] = {&record, locate(record)};
}

Pods Pins::refresh() {
  Pods moved;
  if (std::exchange(edition_, fleet_.edition()) == fleet_.edition()) return moved;
  std::erase_if(pods_, [](const auto& entry) { return !entry.second.record->pending; });
  for (auto& [id, entry] : pods_) {
    const Place place = locate(*entry.record);
    if (std::exchange(entry.place, place).slice != place.slice && !entry.record->bound()) {
      moved.push_back(entry.record);
    }
  }
  return moved;
}

const Pins::Place& Pins::place_of(const PodRecord& record) const {
  static const Place anywhere;
  const auto found = pods_.find(record.id);
  return found == pods_.end() ? anywhere : found->second.place;
}

Pins::Match Pins::match(const PodRecord& record, const Gang& gang) const {
  const Place& own = place_of(record);
  Match found = Match::kUnpinned;
  if (own.slice.empty()) return found;
  for (const PodRecord* other : gang.members) {
    if (other == &record || other->membership->companion) continue;
    const Place& pinned = place_of(*other);
    std::string_view slice = pinned.slice;
    std::optional<HostId> host = pinned.host;
    if (other->bound()) {
      const Slice* home = slice_of(fleet_, *other);
      slice = home != nullptr ? std::string_view(home->key) : "";
      host = fleet_.find(other->node())->id;
    }
    if (slice.empty()) continue;
    if (slice != own.slice || (own.host && own.host == host)) return Match::kConflict;
    found = Match::kSameSlice;
  }
  return found;
}

void Pins::check_invariants() const {
  invariant(!stale(), "gangs: pods have been dealt by the present nodes");
  for (const auto& [id, entry] : pods_) {
    invariant(entry.record->id == id && entry.record->live() && entry.record->membership,
              "gangs: only members are pinned");
  }
}

}  // namespace slicepack::engine
