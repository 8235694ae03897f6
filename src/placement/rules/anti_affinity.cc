#include "placement/rules/anti_affinity.h"

#include <algorithm>
#include <utility>

#include "placement/rules/terms.h"

namespace slicepack::rules {
namespace {

// Where we cannot tell, kube-scheduler has the last word.
bool surely_selects(const Catalog& catalog, const PodAffinityTerm& term, const Footprint& owner,
                    const Footprint& pod) {
  return term_selects(catalog, term, owner, pod).value_or(false);
}

}  // namespace

std::vector<std::string_view> keys_apart(const Catalog& catalog, const Footprint& a,
                                         const Footprint& b) {
  std::vector<std::string_view> keys;
  for (const auto& [owner, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const PodAffinityTerm& term : owner->rules().anti_affinity) {
      if (surely_selects(catalog, term, *owner, *other) &&
          !std::ranges::contains(keys, term.topology_key)) {
        keys.emplace_back(term.topology_key);
      }
    }
  }
  return keys;
}

AntiAffinity::AntiAffinity(const View& view, const Footprint& pod) : view_(view), pod_(pod) {
  for (const PodAffinityTerm& term : pod.rules().anti_affinity) {
    repulsions_.push_back({term.topology_key, &term, candidates_for(view.fleet(), term, pod)});
  }
  for (auto& [key, candidates] : view.fleet().footprints().repelling(pod)) {
    repulsions_.push_back({key, nullptr, std::move(candidates)});
  }
}

bool AntiAffinity::repels(const Repulsion& repulsion, const Footprint& other) const {
  const Catalog& catalog = view_.fleet().catalog();
  if (repulsion.own_term != nullptr)
    return surely_selects(catalog, *repulsion.own_term, pod_, other);
  return std::ranges::any_of(other.rules().anti_affinity, [&](const PodAffinityTerm& term) {
    return term.topology_key == repulsion.key && surely_selects(catalog, term, other, pod_);
  });
}

void AntiAffinity::complete(Repulsion& repulsion) {
  if (std::exchange(repulsion.complete, true)) return;
  repulsion.by_domain.clear();
  for_each_among(
      view_, repulsion.candidates, [&](const Footprint& other) { return repels(repulsion, other); },
      [&](const Resident& resident) {
        if (const auto domain = resident.host->node.labels.find(repulsion.key)) {
          repulsion.by_domain[*domain].consider(resident);
        }
      });
}

Culprit AntiAffinity::in_domain(Repulsion& repulsion, std::string_view domain, const Host& host) {
  if (!repulsion.complete && !repulsion.by_domain.contains(domain)) {
    const auto ids = view_.fleet().index().with(repulsion.key, domain);
    repulsion.spent += ids.size() * (1 + host.loads.size());
    if (repulsion.spent > repulsion.candidates.weight + view_.added_count()) {
      complete(repulsion);
    } else {
      Culprit& culprit = repulsion.by_domain[domain];
      for (const HostId id : ids) {
        for_each_on(view_, *view_.fleet().find(id), [&](const Resident& resident) {
          if (resident.presence != Presence::kNominated && repels(repulsion, *resident.pod)) {
            culprit.consider(resident);
          }
        });
      }
    }
  }
  const auto known = repulsion.by_domain.find(domain);
  return known == repulsion.by_domain.end() ? Culprit() : known->second;
}

// kube-scheduler skips the whole rule for a pod that has no terms and that no bound pod repels.
bool AntiAffinity::heeds_nominated_pods() {
  if (!pod_.rules().affinity.empty() || !pod_.rules().anti_affinity.empty()) return true;
  return std::ranges::any_of(repulsions_, [this](Repulsion& repulsion) {
    complete(repulsion);
    return !repulsion.by_domain.empty();
  });
}

std::optional<Objection> AntiAffinity::check(const Host& host) {
  for (Repulsion& repulsion : repulsions_) {
    const auto domain = host.node.labels.find(repulsion.key);
    if (!domain) continue;
    Culprit culprit = in_domain(repulsion, *domain, host);
    for (const Load& load : host.loads) {
      if (load.kind == LoadKind::kNominated && view_.counts(load) &&
          repels(repulsion, *load.occupant.footprint) && heeds_nominated_pods()) {
        culprit.consider(Resident::of(host, load));
      }
    }
    if (!culprit) continue;
    return Objection{repulsion.own_term != nullptr ? Objection::Rule::kAntiAffinity
                                                   : Objection::Rule::kOthersAntiAffinity,
                     std::string(repulsion.key), culprit.name()};
  }
  return std::nullopt;
}

void AntiAffinity::for_each_repelled(
    const std::function<void(const Resident&, std::string_view)>& visit) const {
  for (const Repulsion& repulsion : repulsions_) {
    for_each_among(
        view_, repulsion.candidates,
        [&](const Footprint& other) { return repels(repulsion, other); },
        [&](const Resident& resident) { visit(resident, repulsion.key); });
  }
}

}  // namespace slicepack::rules
