#include "placement/slice_choice.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "model/keys.h"
#include "placement/forming.h"

namespace slicepack {
namespace {

constexpr size_t kAll = SIZE_MAX;
// What the slices of a set should share, coarse to fine.
constexpr std::array<std::string_view, 4> kPlaces{
    keys::kTpuAccelerator, "topology.kubernetes.io/zone", keys::kBlock, keys::kSubBlock};
constexpr size_t kFinest = kPlaces.size() - 1;

const Selector* slice_selector(const GangRequest& gang, size_t option) {
  const auto inside = std::ranges::find(gang.members, false, &Want::outside);
  return inside == gang.members.end() ? nullptr : &inside->need->selector(option);
}

// The matching slices on the shelf that pass `keep`: up to `limit` of each shape, by name.
template <typename Keep>
Slices gather(const Fleet& fleet, const GangRequest& gang, size_t option, Shelf shelf, size_t limit,
              Keep keep) {
  constexpr size_t kWorthALookUp = 16;
  const Selector* selector = slice_selector(gang, option);
  Slices found;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (!gang.slice->accepts(shape)) continue;
    const auto* slices = &(stock.*shelf);
    // A selector that pins the gang to a few hosts is quicker to follow than the stock.
    std::set<const Slice*, ByName> pinned;
    if (const auto ids = selector != nullptr && slices->size() > kWorthALookUp
                             ? fleet.index().narrow(*selector, slices->size())
                             : std::nullopt) {
      for (const HostId id : *ids) {
        for (const Host::Link link : fleet.find(id)->links) {
          if (slices->contains(link.slice)) pinned.insert(link.slice);
        }
      }
      slices = &pinned;
    }
    size_t taken = 0;
    for (const Slice* slice : *slices) {
      if (!keep(*slice) || !selects(gang, option, *slice)) continue;
      found.push_back(slice);
      if (++taken == limit) break;
    }
  }
  return found;
}

// Lower is better: the slice's hosts, then for a sub-slice the largest idle slice that taking it
// would break up, and the idle hosts around it. Inside held room, the hosts that are only held are
// idle.
std::array<int, 3> waste(const Slice& slice, bool packs) {
  const int hosts = slice.expected_hosts;
  if (!packs) return {hosts, hosts, hosts};
  const bool is_held = slice.taken_hosts > 0 && slice.firmly_taken_hosts == 0;
  const auto taken = is_held ? &Slice::firmly_taken_hosts : &Slice::taken_hosts;
  int largest_idle = hosts;
  const Host& host = *slice.hosts.front();
  for (const Host::Link link : host.links) {
    if (link.slice->whole() && link.slice->*taken == 0) {
      largest_idle = std::max(largest_idle, link.slice->expected_hosts);
    }
  }
  const int idle_around = host.slice()->usable_hosts - host.slice()->*taken;
  return {hosts, largest_idle, std::max(hosts, idle_around)};
}

// The names of the slices around this one, largest first.
std::vector<std::pair<int, std::string_view>> enclosing_slices(const Slice& slice) {
  std::vector<std::pair<int, std::string_view>> around;
  for (const Host::Link link : slice.hosts.front()->links) {
    if (link.slice->expected_hosts > slice.expected_hosts) {
      around.emplace_back(-link.slice->expected_hosts, link.slice->name);
    }
  }
  std::ranges::sort(around);
  return around;
}

using Ranked = std::pair<std::array<int, 3>, const Slice*>;

bool better(const Ranked& a, const Ranked& b) {
  return a.first != b.first ? a.first < b.first : ByName()(a.second, b.second);
}

bool is_open(const View& view, const GangRequest& gang, const Slice& slice) {
  return view.open(slice) && !gang.avoided_slices.contains(slice.key);
}

// Whether another controller has made the slice for one workload. That workload takes it first, as
// no other can use it.
bool is_owned(const Slice* slice) {
  return slice->kind == SliceKind::kDynamic && slice->hosts.front()->slice_owner.has_value();
}

bool owns(const GangRequest& gang, size_t option, const Slice& slice) {
  const auto inside = std::ranges::find(gang.members, false, &Want::outside);
  return is_owned(&slice) && inside != gang.members.end() &&
         obstacle(*slice.hosts.front(), *inside->need, option) == Obstacle::kNone;
}

bool may_own_a_slice(const Fleet& fleet, const GangRequest& gang) {
  return !fleet.catalog().slices().empty() &&
         std::ranges::any_of(gang.members,
                             [](const Want& want) { return !want.need->owner_names.empty(); });
}

std::string_view place_of(const Slice* slice, size_t depth) {
  return slice->hosts.front()->node.labels.get(kPlaces[depth]);
}

// How many blocks, then sub-blocks, the slices are in.
std::pair<size_t, size_t> spread_of(const Slices& slices) {
  std::set<std::string_view> blocks;
  std::set<std::string_view> sub_blocks;
  for (const Slice* slice : slices) {
    blocks.insert(place_of(slice, kFinest - 1));
    sub_blocks.insert(place_of(slice, kFinest));
  }
  return {blocks.size(), sub_blocks.size()};
}

Slices pick(const Slices& slices, size_t count, std::span<const Host* const> near, size_t depth) {
  count = std::min(count, slices.size());
  if (depth == kPlaces.size()) {
    return {slices.begin(), slices.begin() + static_cast<ptrdiff_t>(count)};
  }
  std::map<std::string_view, Slices> places;
  for (const Slice* slice : slices) places[place_of(slice, depth)].push_back(slice);
  const auto unlabelled = places.extract("");

  Slices chosen;
  const auto take = [&](const Slices& from) {
    chosen.append_range(pick(from, count - chosen.size(), near, depth + 1));
  };
  for (const Host* host : near) {
    if (const auto place = places.extract(host->node.labels.get(kPlaces[depth]))) {
      take(place.mapped());
    }
  }
  while (chosen.size() < count && !places.empty()) {
    const size_t left = count - chosen.size();
    // The tightest place that holds the rest, or else the largest.
    const auto rank = [&](const auto& place) {
      const auto size = static_cast<ptrdiff_t>(place.second.size());
      if (place.second.size() < left) return std::pair(std::pair(kAll, kAll), -size);
      const bool compare = depth < kFinest && places.size() > 1;
      return std::pair(spread_of(compare ? pick(place.second, left, near, depth + 1) : Slices()),
                       size);
    };
    auto best = places.begin();
    auto best_rank = rank(*best);
    for (auto place = std::next(best); place != places.end(); ++place) {
      if (const auto place_rank = rank(*place); place_rank < best_rank) {
        best = place;
        best_rank = place_rank;
      }
    }
    take(places.extract(best).mapped());
  }
  if (unlabelled) take(unlabelled.mapped());
  return chosen;
}

}  // namespace

bool selects(const GangRequest& gang, size_t option, const Slice& slice) {
  const Selector* selector = slice_selector(gang, option);
  return selector == nullptr || std::ranges::any_of(slice.hosts, [&](const Host* host) {
           return selector->matches(host->node.labels);
         });
}

Slices matching_slices(const Fleet& fleet, const GangRequest& gang, size_t option) {
  return gather(fleet, gang, option, &Stock::all, kAll, [](const Slice&) { return true; });
}

Slices candidate_slices(const View& view, const GangRequest& gang, size_t option) {
  return gather(view.fleet(), gang, option, view.shelf(), kAll,
                [&](const Slice& slice) { return view.open(slice); });
}

Slices open_slices(const View& view, const GangRequest& gang, size_t option,
                   const PartitionChoice& choose) {
  Slices slices = gather(view.fleet(), gang, option, view.shelf(), kAll,
                         [&](const Slice& slice) { return is_open(view, gang, slice); });
  std::vector<Ranked> ranked;
  ranked.reserve(slices.size());
  for (const Slice* slice : slices)
    ranked.emplace_back(waste(*slice, gang.slice->sub_slice), slice);
  if (!std::ranges::is_sorted(ranked, better)) std::ranges::sort(ranked, better);
  if (gang.slice->sub_slice) {
    // Siblings side by side, so that a set breaks up as few larger slices as it can.
    std::ranges::stable_sort(ranked, {}, [](const Ranked& entry) {
      return std::pair(entry.first, enclosing_slices(*entry.second));
    });
  }
  std::ranges::transform(ranked, slices.begin(), &Ranked::second);
  if (may_own_a_slice(view.fleet(), gang))
    std::ranges::stable_partition(slices, [&](const Slice* s) { return owns(gang, option, *s); });
  slices.append_range(formable_slices(view, gang, option, kAll, choose));
  return slices;
}

const Slice* best_open_slice(const View& view, const GangRequest& gang, size_t option,
                             const std::function<bool(const Slice&)>& suits) {
  if (may_own_a_slice(view.fleet(), gang)) {
    const Slices own = gather(view.fleet(), gang, option, view.shelf(), 1, [&](const Slice& slice) {
      return is_open(view, gang, slice) && owns(gang, option, slice) && (!suits || suits(slice));
    });
    if (!own.empty()) return own.front();
  }
  std::optional<Ranked> best;
  // A shape's slices come by name, so none can beat the first that wastes nothing.
  gather(view.fleet(), gang, option, view.shelf(), 1, [&](const Slice& slice) {
    if (!is_open(view, gang, slice)) return false;
    const Ranked ranked{waste(slice, gang.slice->sub_slice), &slice};
    if ((best && !better(ranked, *best)) || !selects(gang, option, slice)) return false;
    if (suits && !suits(slice)) return false;
    best = ranked;
    return ranked.first == waste(slice, /*packs=*/false);
  });
  if (best) return best->second;
  for (const Slice* slice : formable_slices(view, gang, option, suits ? kAll : 1)) {
    if (!suits || suits(*slice)) return slice;
  }
  return nullptr;
}

Slices closest_together(const Slices& slices, size_t count, std::span<const Host* const> near) {
  // Forming takes minutes, so a slice that exists or is being formed beats a closer one.
  Slices owned;
  Slices begun;
  Slices others;
  for (const Slice* slice : slices) {
    const bool is_new = slice->kind == SliceKind::kPlanned &&
                        !slice->partitions[0]->listed_by.contains(slice->name);
    Slices& unowned = is_new ? others : begun;
    (is_owned(slice) ? owned : unowned).push_back(slice);
  }
  Slices chosen;
  for (const Slices* from : {&owned, &begun, &others}) {
    if (from->empty()) continue;
    std::vector<const Host*> anchors(near.begin(), near.end());
    for (const Slice* slice : chosen) anchors.push_back(slice->hosts.front());
    chosen.append_range(pick(*from, count - chosen.size(), anchors, 0));
  }
  return chosen;
}

}  // namespace slicepack
