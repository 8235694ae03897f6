#include "placement/rules/affinity.h"

#include <algorithm>
#include <limits>

#include "placement/rules/count_cache.h"
#include "placement/rules/terms.h"

namespace slicepack::rules {
namespace {

// A guess could keep the pod from nodes that kube-scheduler would allow.
bool is_guesswork(const Catalog& catalog, const PodAffinityTerm& term) {
  return term.uncertain || depends_on_version(term) ||
         (reads_namespace_labels(term) && !catalog.watched(CatalogKind::kNamespace));
}

Candidates possible_attractors(const Fleet& fleet, const Footprint& pod) {
  std::optional<Candidates> fewest;
  for (const PodAffinityTerm& term : pod.rules().affinity) {
    Candidates candidates = candidates_for(fleet, term, pod);
    if (!fewest || candidates.weight < fewest->weight) fewest = std::move(candidates);
  }
  return std::move(fewest).value_or(Candidates());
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
  for_each_among(
      view, possible_attractors(view.fleet(), pod),
      [&](const Footprint& other) { return attracts(view.fleet().catalog(), other, pod); },
      [&](const Load& load) { return view.counts_as_company(load); }, visit);
}

Affinity::Affinity(const View& view, const Footprint& pod)
    : fleet_(view.fleet()),
      terms_(pod.rules().affinity),
      may_be_first_(attracts(view.fleet().catalog(), pod, pod)),
      waived_(std::ranges::any_of(terms_, [&](const PodAffinityTerm& term) {
        return is_guesswork(view.fleet().catalog(), term);
      })) {
  if (terms_.empty()) return;
  const Candidates candidates = possible_attractors(fleet_, pod);
  for (const PodAffinityTerm& term : terms_) {
    const auto subject = [&] {
      return Subject{.ns = pod.ns(), .affinity = terms_, .topology = {.key = term.topology_key}};
    };
    by_term_.push_back(fleet_.cache<CountCache>().count(
        view,
        {.candidates = candidates,
         .subject = subject,
         .wanted = [&](const Footprint& other) { return attracts(fleet_.catalog(), other, pod); },
         .domain_of = [&](const Host& host) { return host.node.labels.find(term.topology_key); },
         .counts = &View::counts_as_company}));
  }
}

void Affinity::count(const Host& host, Presence presence, int change) {
  for (size_t t = 0; t < terms_.size(); ++t) {
    if (const auto domain = host.node.labels.find(terms_[t].topology_key))
      by_term_[t].add(*domain, presence == Presence::kPlaced, change);
  }
}

bool Affinity::has_any(Tally Tallies::* pods) const {
  return std::ranges::any_of(by_term_,
                             [pods](const Tallies& each) { return (each.*pods).total() > 0; });
}

bool Affinity::is_first_among(Tally Tallies::* pods) const {
  return may_be_first_ && !has_any(pods);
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
  for (const auto pods : {&Tallies::placed, &Tallies::expected}) {
    if (is_first_among(pods)) continue;
    for (size_t t = 0; t < terms_.size(); ++t) {
      if ((by_term_[t].*pods).in(host.node.labels.get(terms_[t].topology_key)) == 0)
        return Objection{Objection::Rule::kAffinity, terms_[t].topology_key};
    }
  }
  return std::nullopt;
}

HostId Affinity::next_candidate(const Host& host) const {
  // With attractors in more domains, the next one is about as quickly found host by host.
  constexpr size_t kFewDomains = 64;
  HostId next = host.id + 1;
  if (waived_ || is_first_among(&Tallies::placed)) return next;
  for (size_t t = 0; t < terms_.size(); ++t) {
    if (by_term_[t].placed.occupied() > kFewDomains) continue;
    HostId nearest = std::numeric_limits<HostId>::max();
    by_term_[t].placed.for_each([&](std::string_view domain, int /*count*/) {
      const auto ids = fleet_.index().with(terms_[t].topology_key, domain);
      if (const auto id = std::ranges::lower_bound(ids, next); id != ids.end())
        nearest = std::min(nearest, *id);
    });
    next = nearest;
  }
  return next;
}

}  // namespace slicepack::rules
