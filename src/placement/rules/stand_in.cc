#include "placement/rules/stand_in.h"

#include <fmt/format.h>

#include <algorithm>

#include "placement/rules/claims.h"

namespace slicepack::rules {

FootprintPtr stand_in_for(const Fleet& fleet, const Footprint& model, std::string_view name,
                          Likeness likeness) {
  PodRules rules;
  if (likeness != Likeness::kStranger) rules = model.rules();
  const std::vector<std::string_view> exclusive = single_pod_claims(fleet.catalog(), model);
  // A StatefulSet ends the name of each pod's claim with that of the pod.
  const std::string suffix = fmt::format("-{}", name);
  std::erase_if(rules.claims, [&](const ClaimUse& use) {
    return !use.owner.empty() || (!name.empty() && use.name.ends_with(suffix)) ||
           (likeness == Likeness::kTwin && std::ranges::contains(exclusive, use.name));
  });
  if (likeness == Likeness::kTwin) {
    return fleet.footprints().derive(model, std::move(rules), FootprintIndex::Labelled::kAsModel);
  }
  rules.affinity.clear();
  rules.spread.clear();
  std::erase_if(rules.anti_affinity,
                [&](const PodAffinityTerm& term) { return model.matches(term.selector); });
  return fleet.footprints().derive(model, std::move(rules), FootprintIndex::Labelled::kUnknown);
}

}  // namespace slicepack::rules
