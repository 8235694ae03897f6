#include "engine/status/check_cost.h"

#include "placement/rules/terms.h"

namespace slicepack::engine {
namespace {

// Costs are counted in comparisons of a label, which take less than a step of planning.
constexpr size_t kComparisonsPerStep = 2;
// A selector costs one comparison, and one more for each this many keys and values.
constexpr size_t kOrdinarySelector = 8;

size_t comparisons_for(const PodSelector& selector) {
  size_t size = 0;
  for (const Requirement& requirement : selector) size += 1 + requirement.values.size();
  return 1 + (size / kOrdinarySelector);
}

size_t comparisons_for(const PodAffinityTerm& term) {
  return comparisons_for(term.selector) + (term.namespaces.size() / kOrdinarySelector) +
         (term.namespace_selector ? comparisons_for(*term.namespace_selector) - 1 : 0);
}

size_t comparisons_per_node(const Need& need) {
  size_t count = need.tolerations.size();
  for (const Selector& option : need.options) {
    count += option.conditions().size();
    if (option.alternatives() == nullptr) continue;
    for (const Selector::Conditions& term : *option.alternatives()) count += term.size();
  }
  return count;
}

size_t comparisons_per_node(const PodRules& rules) {
  return rules.host_ports.size() + rules.affinity.size() + rules.anti_affinity.size() +
         rules.spread.size() + rules.claims.size() + rules.inline_disks.size();
}

// Comparisons with the pods that `pod`'s rules may select, and with the pods whose rules may select
// `pod`. Counting stops past `limit`.
size_t comparisons_with_pods(const Fleet& fleet, const Footprint& pod, size_t limit) {
  size_t count = 0;
  for (const auto* terms : {&pod.rules().affinity, &pod.rules().anti_affinity}) {
    for (const PodAffinityTerm& term : *terms)
      count += comparisons_for(term) * rules::candidates_for(fleet, term, pod).weight;
  }
  for (const SpreadConstraint& spread : pod.rules().spread) {
    count += comparisons_for(spread.selector) *
             fleet.footprints().selected_by(spread.selector, pod.ns()).weight;
  }
  for (const auto& [key, others] : fleet.footprints().repelling(pod)) {
    if (count > limit) break;
    count += fleet.size();
    others.for_each([&count](const Footprint& other) {
      count += other.hosts().empty() ? 1 : other.rules().anti_affinity.size();
    });
  }
  return count;
}

}  // namespace

bool is_expensive_to_check(const Context& context, const Fleet& fleet, const Need& need,
                           const Footprint* footprint) {
  const auto steps = context.quantum_length(fleet.size());
  if (!steps) return false;
  const size_t limit = kComparisonsPerStep * static_cast<size_t>(*steps);
  size_t count = fleet.size() * comparisons_per_node(need);
  if (footprint != nullptr && !footprint->inert()) {
    count += fleet.size() * comparisons_per_node(footprint->rules());
    if (count <= limit) count += comparisons_with_pods(fleet, *footprint, limit);
  }
  return count > limit;
}

}  // namespace slicepack::engine
