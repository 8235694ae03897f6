#include "placement/rules/reach.h"

#include <algorithm>

#include "placement/rules/claims.h"
#include "placement/rules/host_ports.h"
#include "placement/rules/peers.h"

namespace slicepack::rules {

std::vector<std::string_view> keys_of_repulsion(const Fleet& fleet, const Footprint& pod) {
  std::vector<std::string_view> keys;
  for (const auto& [key, candidates] : fleet.footprints().repelling(pod)) keys.push_back(key);
  for (const PodAffinityTerm& term : pod.rules().anti_affinity) {
    if (!std::ranges::contains(keys, term.topology_key)) keys.emplace_back(term.topology_key);
  }
  return keys;
}

bool clash(const Catalog& catalog, const Footprint& a, const Host& a_host, const Footprint& b,
           const Host& b_host) {
  if (&a_host == &b_host && clashing_port(a, b) != nullptr) return true;
  return std::ranges::any_of(keys_apart(catalog, a, b), [&](std::string_view key) {
    const auto domain = a_host.node.labels.find(key);
    return domain && domain == b_host.node.labels.find(key);
  });
}

bool bears_on(const Catalog& catalog, const Footprint& other, const Footprint& pod) {
  if (depends_on(catalog, pod, other)) return true;
  const auto is_shared = [&](const ClaimUse& use) {
    return std::ranges::contains(pod.rules().claims, use) &&
           std::ranges::contains(single_pod_claims(catalog, pod), use.name);
  };
  return other.ns() == pod.ns() && std::ranges::any_of(other.rules().claims, is_shared);
}

}  // namespace slicepack::rules
