#include "placement/rules/terms.h"

#include <algorithm>

#include "model/keys.h"

namespace slicepack::rules {
namespace {

std::optional<bool> covers(const Catalog& catalog, const PodAffinityTerm& term,
                           const std::string& own, const std::string& ns) {
  if (std::ranges::contains(term.namespaces, ns)) return true;
  if (!term.namespace_selector) return term.namespaces.empty() && ns == own;
  if (term.namespace_selector->empty()) return true;
  if (const Namespace* known = catalog.find_namespace(ns)) {
    return matches(*term.namespace_selector, known->labels);
  }
  if (reads_namespace_labels(term)) return std::nullopt;
  return matches(*term.namespace_selector, {{keys::kNamespaceName, ns}});
}

}  // namespace

std::optional<bool> term_selects(const Catalog& catalog, const PodAffinityTerm& term,
                                 const Footprint& owner, const Footprint& pod) {
  if (!pod.matches(term.selector)) return false;
  if (term.uncertain) return std::nullopt;
  return covers(catalog, term, owner.ns(), pod.ns());
}

bool depends_on_version(const PodAffinityTerm& term) {
  return term.namespace_selector && !term.namespace_selector->empty() &&
         matches(*term.namespace_selector, Labels());
}

Candidates candidates_for(const Fleet& fleet, const PodAffinityTerm& term, const Footprint& owner) {
  std::optional<std::string_view> ns;
  if (!term.namespace_selector && term.namespaces.size() <= 1) {
    ns = term.namespaces.empty() ? owner.ns() : term.namespaces[0];
  }
  return fleet.footprints().selected_by(term.selector, ns);
}

}  // namespace slicepack::rules
