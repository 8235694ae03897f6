#include "engine/gangs/pins.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"
#include "engine/gangs/requests.h"
#include "model/keys.h"
#include "placement/forming.h"

namespace slicepack::engine {
namespace {

// No slice has this key. A pod whose node is missing must not spoil the gang of another slice.
constexpr std::string_view kNowhere = "?";

bool may_be_pinned(const PodRecord& record) {
  const Membership& membership = *record.membership;
  if (!record.pending || membership.part || membership.companion || !record.need ||
      record.pod.requests.tpus() == 0) {
    return false;
  }
  const auto lets_go_of_slice = [](const auto& stated) {
    return (stated.first == keys::kSlice || stated.first == keys::kRaySlice) &&
           stated.second != Strategy::kStrictPack;
  };
  if (std::ranges::any_of(membership.strategies, lets_go_of_slice)) return false;
  const auto names_one_pool = [](const Selector& option) {
    const auto pools = option.allowed_values(keys::kNodePool);
    return pools && pools->size() == 1;
  };
  return !membership.pin.empty() || std::ranges::all_of(record.need->options, names_one_pool);
}

// The hosts that any of the pod's options selects, or would select once its slice is formed.
std::vector<const Host*> hosts_for(const Fleet& fleet, const PodRecord& record) {
  const std::vector<std::string>& topologies = record.membership->topologies;
  const bool may_form = fleet.partitions().is_on() && !topologies.empty();
  const NeedPtr unformed = may_form ? before_forming(record.need, topologies[0]) : record.need;
  std::vector<const Host*> hosts;
  for (size_t option = 0; option < record.need->options.size(); ++option) {
    for (const Host* host : fleet.select(unformed->selector(option))) {
      if (!host->partitions.empty() || record.need->selector(option).matches(host->node.labels))
        hosts.push_back(host);
    }
  }
  return hosts;
}

// The slice that the member's gang would own if the member ran on this host.
const Slice* slice_around(const Host& host, const Membership& membership) {
  for (const Host::Link link : host.links) {
    if (std::ranges::contains(membership.topologies, link.slice->topology)) return link.slice;
  }
  return host.slice();
}

// What the hosts of one gang have in common; empty if that cannot be told. The slices that we form
// come and go, a host at a time, so for those it is the partition, if one partition is enough.
std::string domain_of(const Host& host, const Slice* slice, const Membership& membership) {
  if (slice == nullptr || slice->is_ours) {
    for (const auto [partition, healthy] : host.partitions) {
      if (std::ranges::contains(membership.topologies, partition->shape))
        return partition->expected_hosts > 1 ? partition->shape + "/" + partition->id : "";
    }
    if (slice == nullptr || !slice->whole() ||
        !std::ranges::contains(membership.topologies, slice->topology))
      return "";
  }
  // A gang of single-host slices is meant to span them.
  return slice->expected_hosts > 1 ? slice->key : "";
}

// For a bound member whose node has gone, or has left its slice.
std::string domain_of_absent(const Fleet& fleet, const PodRecord& member) {
  if (member.slice.empty()) return "";
  const std::vector<const Slice*> slices = fleet.slices_named(member.slice);
  if (slices.empty()) return std::string(kNowhere);
  return domain_of(*slices.front()->hosts.front(), slices.front(), *member.membership);
}

}  // namespace

Pins::Place Pins::locate(const PodRecord& record) const {
  const std::vector<const Host*> hosts = hosts_for(fleet_, record);
  if (hosts.empty()) return {std::string(kNowhere)};
  const Membership& membership = *record.membership;
  const auto domain_around = [&](const Host* host) {
    return domain_of(*host, slice_around(*host, membership), membership);
  };
  const std::string domain = domain_around(hosts.front());
  if (domain.empty() ||
      std::ranges::any_of(hosts, [&](const Host* host) { return domain_around(host) != domain; }))
    return {};
  const bool one_host = std::ranges::any_of(membership.pin, [](const Requirement& each) {
    return each.key == keys::kHostname || each.key == kNodeNameKey;
  });
  return {domain, one_host ? std::optional(hosts.front()->id) : std::nullopt};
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
    std::string slice = pinned.slice;
    std::optional<HostId> host = pinned.host;
    if (other->bound()) {
      // The bound member would keep out the pods whose nodes return before its own.
      if (own.slice == kNowhere) return Match::kConflict;
      const Slice* home = slice_of(fleet_, *other);
      const Host& its = *fleet_.find(other->node());
      slice = home != nullptr ? domain_of(its, home, *other->membership)
                              : domain_of_absent(fleet_, *other);
      host = its.id;
    }
    if (slice.empty()) continue;
    if (slice != own.slice || (own.host && own.host == host)) return Match::kConflict;
    found = Match::kSameSlice;
  }
  return found;
}

void Pins::check_invariants() const {
  invariant(!stale(), "gangs: pinned pods were dealt using the current nodes");
  for (const auto& [id, entry] : pods_) {
    invariant(entry.record->id == id && entry.record->live() && entry.record->membership,
              "gangs: only members are pinned");
  }
}

}  // namespace slicepack::engine
