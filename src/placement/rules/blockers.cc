#include "placement/rules/blockers.h"

#include <algorithm>
#include <set>

#include "placement/rules/affinity.h"
#include "placement/rules/anti_affinity.h"
#include "placement/rules/claims.h"
#include "placement/rules/spread.h"

namespace slicepack::rules {

Blockers::Blockers(const View& view, std::span<const Footprint* const> pods) {
  const auto may_go = [](const Resident& other) {
    return other.load != nullptr && other.load->kind != LoadKind::kPermanent;
  };
  const auto in_domain = [&](const Resident& other, std::string_view key) {
    const auto domain = other.host->node.labels.find(key);
    if (domain && may_go(other)) by_key_and_domain_[key][*domain].insert(other.load->owner);
  };
  const Footprint* last = nullptr;
  for (const Footprint* pod : pods) {
    if (pod == nullptr || pod->inert()) continue;
    for (const std::string_view claim : single_pod_claims(view.fleet().catalog(), *pod)) {
      for_each_user(view, pod->ns(), claim, [&](const Resident& user) {
        if (may_go(user)) everywhere_.insert(user.load->owner);
      });
    }
    if (last != nullptr && last->looks_like(*pod) &&
        last->rules().equals_but_for_claims(pod->rules()))
      continue;
    last = pod;
    AntiAffinity(view, *pod).for_each_repelled(in_domain);
    for (const SpreadConstraint& constraint : pod->rules().spread) {
      for_each_counted(view, constraint, *pod,
                       [&](const Resident& other) { in_domain(other, constraint.topology_key); });
    }
    for_each_attractor(view, *pod, [&](const Resident& other) {
      if (may_go(other)) wanted_.insert(other.load->owner);
    });
  }
}

std::vector<OwnerId> Blockers::of(std::span<const Host* const> hosts) const {
  std::vector<OwnerId> owners(everywhere_.begin(), everywhere_.end());
  for (const auto& [key, domains] : by_key_and_domain_) {
    std::set<std::string_view> seen;
    for (const Host* host : hosts) {
      const auto domain = host->node.labels.find(key);
      const auto found =
          domain && seen.insert(*domain).second ? domains.find(*domain) : domains.end();
      if (found != domains.end()) owners.append_range(found->second);
    }
  }
  return owners;
}

}  // namespace slicepack::rules
