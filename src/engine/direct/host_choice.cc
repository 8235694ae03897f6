#include "engine/direct/host_choice.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/keys.h"

namespace slicepack::engine {
namespace {

int siblings_on(const Cache& cache, const Host& host, const PodRecord& single) {
  if (!single.pod.controller) return 0;
  return static_cast<int>(std::ranges::count_if(host.loads, [&](const Load& load) {
    const auto id = load.owner.as<PodId>();
    const PodRecord* other = id ? cache.find(*id) : nullptr;
    return other != nullptr && other->live() && other->pod.controller &&
           other->pod.controller->uid == single.pod.controller->uid;
  }));
}

std::string_view zone_of(const Host& host) { return host.node.labels.get(keys::kZoneLabels[2]); }

}  // namespace

const Host& choose_host(const Cache& cache, const PodRecord& single, const SingleFit& fit,
                        std::span<const Host* const> hosts) {
  std::vector<int> on_host;
  std::map<std::string_view, int> in_zone;
  for (const Host* host : hosts) {
    on_host.push_back(siblings_on(cache, *host, single));
    in_zone[zone_of(*host)] += on_host.back();
  }
  const auto rank = [&](size_t i) {
    const auto [score, emptiness] = fit.rank(*hosts[i]);
    return std::tuple(score, !hosts[i]->node.discouraged, -on_host[i], -in_zone[zone_of(*hosts[i])],
                      emptiness);
  };
  size_t best = 0;
  auto best_rank = rank(0);
  for (size_t i = 1; i < hosts.size(); ++i) {
    if (const auto own = rank(i); own > best_rank) std::tie(best, best_rank) = std::pair(i, own);
  }
  return *hosts[best];
}

}  // namespace slicepack::engine
