#include "placement/slice_choice.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "model/keys.h"

namespace slicepack {
namespace {

constexpr size_t kAll = SIZE_MAX;
constexpr std::array kPlaces{keys::kBlock, keys::kSubBlock};

const Selector* slice_selector(const GangRequest& gang, size_t option) {
  const auto inside = std::ranges::find(gang.members, false, &Want::outside);
  return inside == gang.members.end() ? nullptr : &inside->need->selector(option);
}

// Up to `limit` of each shape, by name.
template <typename Keep>
Slices gather(const Fleet& fleet, const GangRequest& gang, size_t option, bool only_free,
              size_t limit, Keep keep) {
  constexpr size_t kWorthALookUp = 16;
  const Selector* selector = slice_selector(gang, option);
  Slices found;
  for (const auto& [shape, stock] : fleet.shapes()) {
    if (!gang.slice->accepts(shape)) continue;
    const auto* slices = only_free ? &stock.free : &stock.all;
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

// The largest idle slice that taking this one would break up, then the idle hosts left around it.
std::pair<int, int> damage(const Slice& slice) {
  int largest_idle = slice.expected_hosts;
  const Host& host = *slice.hosts.front();
  for (const Host::Link link : host.links) {
    if (link.slice->whole() && link.slice->taken_hosts == 0) {
      largest_idle = std::max(largest_idle, link.slice->expected_hosts);
    }
  }
  return {largest_idle, host.slice()->usable_hosts - host.slice()->taken_hosts};
}

Slices best_first(const View& view, const GangRequest& gang, size_t option, size_t limit) {
  const bool packs = gang.slice->sub_slice;
  const Slices found =
      gather(view.fleet(), gang, option, !view.hides_loads(), packs ? kAll : limit,
             [&](const Slice& s) { return view.open(s) && !gang.avoided_slices.contains(s.key); });
  std::vector<std::pair<std::pair<int, std::pair<int, int>>, const Slice*>> ranked;
  ranked.reserve(found.size());
  for (const Slice* slice : found) {
    ranked.push_back({{slice->expected_hosts, packs ? damage(*slice) : std::pair(0, 0)}, slice});
  }
  std::ranges::sort(ranked, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : ByName()(a.second, b.second);
  });
  Slices result;
  result.reserve(ranked.size());
  for (const auto& [rank, slice] : ranked) result.push_back(slice);
  return result;
}

std::string_view place_of(const Slice* slice, size_t depth) {
  return slice->hosts.front()->node.labels.get(kPlaces[depth]);
}

size_t sub_blocks_in(const Slices& slices) {
  std::set<std::string_view> places;
  for (const Slice* slice : slices) places.insert(place_of(slice, 1));
  return places.size();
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
      if (place.second.size() < left) return std::pair(kAll, -size);
      return std::pair(depth == 0 ? sub_blocks_in(pick(place.second, left, near, 1)) : 1, size);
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
  return gather(fleet, gang, option, /*only_free=*/false, kAll, [](const Slice&) { return true; });
}

Slices open_slices(const View& view, const GangRequest& gang, size_t option) {
  return best_first(view, gang, option, kAll);
}

const Slice* best_open_slice(const View& view, const GangRequest& gang, size_t option) {
  const Slices slices = best_first(view, gang, option, 1);
  return slices.empty() ? nullptr : slices.front();
}

Slices closest_together(const Slices& slices, size_t count, std::span<const Host* const> near) {
  return pick(slices, count, near, 0);
}

}  // namespace slicepack
