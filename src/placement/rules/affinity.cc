#include "placement/rules/affinity.h"

#include <algorithm>

#include "placement/rules/terms.h"

namespace slicepack::rules {
namespace {

// A guess could keep the pod from nodes that kube-scheduler would allow.
bool is_guesswork(const Catalog& catalog, const PodAffinityTerm& term) {
  return term.uncertain || depends_on_version(term) ||
         (reads_namespace_labels(term) && !catalog.watched(CatalogKind::kNamespace));
}

}  // namespace

bool attracts(const Catalog& catalog, const Footprint& other, const Footprint& pod) {
  const std::vector<PodAffinityTerm>& terms = pod.rules().affinity;
  return !terms.empty() && std::ranges::all_of(terms, [&](const PodAffinityTerm& term) {
    return term_selects(catalog, term, pod, other).value_or(false);
  });
}

void for_each_attractor(const View& view, const Footprint& pod,
                        const std::function<void(const Resident&)>& visit) {
  std::optional<Candidates> fewest;
  for (const PodAffinityTerm& term : pod.rules().affinity) {
    Candidates candidates = candidates_for(view.fleet(), term, pod);
    if (!fewest || candidates.weight < fewest->weight) fewest = std::move(candidates);
  }
  if (!fewest) return;
  for_each_among(
      view, *fewest,
      [&](const Footprint& other) { return attracts(view.fleet().catalog(), other, pod); },
      [&](const Load& load) { return view.counts_as_company(load); }, visit);
}

Affinity::Affinity(const View& view, const Footprint& pod)
    : terms_(pod.rules().affinity),
      may_be_first_(attracts(view.fleet().catalog(), pod, pod)),
      waived_(std::ranges::any_of(terms_, [&](const PodAffinityTerm& term) {
        return is_guesswork(view.fleet().catalog(), term);
      })) {
  placed_.by_term.resize(terms_.size());
  expected_.by_term.resize(terms_.size());
  for_each_attractor(view, pod,
                     [this](const Resident& other) { count(*other.host, other.presence, +1); });
}

void Affinity::count(const Host& host, Presence presence, int change) {
  for (size_t t = 0; t < terms_.size(); ++t) {
    const auto domain = host.node.labels.find(terms_[t].topology_key);
    if (!domain) continue;
    for (Tally* tally : {&placed_, &expected_}) {
      if (tally == &placed_ && presence != Presence::kPlaced) continue;
      tally->by_term[t][*domain] += change;
      tally->total += change;
    }
  }
}

std::optional<Objection> Affinity::check_keys(const Host& host) const {
  for (const PodAffinityTerm& term : terms_) {
    if (!host.node.labels.contains(term.topology_key)) {
      return Objection{Objection::Rule::kNoTopologyKey, term.topology_key};
    }
  }
  return std::nullopt;
}

// A nominated pod could only help on its own node, and kube-scheduler also runs its filters without
// nominated pods.
std::optional<Objection> Affinity::check(const Host& host) const {
  if (auto objection = check_keys(host); objection || waived_) return objection;
  for (const Tally* tally : {&placed_, &expected_}) {
    if (tally->total == 0 && may_be_first_) continue;
    for (size_t t = 0; t < terms_.size(); ++t) {
      const auto found = tally->by_term[t].find(host.node.labels.get(terms_[t].topology_key));
      if (found == tally->by_term[t].end() || found->second == 0) {
        return Objection{Objection::Rule::kAffinity, terms_[t].topology_key};
      }
    }
  }
  return std::nullopt;
}

}  // namespace slicepack::rules
