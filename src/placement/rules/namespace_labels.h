#pragma once

#include <algorithm>

#include "model/keys.h"
#include "model/pod_rules.h"

namespace slicepack::rules {

// Whether a namespace that we have not seen could decide whether the term selects a pod.
inline bool reads_namespace_labels(const PodAffinityTerm& term) {
  const auto reads_label = [](const Requirement& each) { return each.key != keys::kNamespaceName; };
  return term.namespace_selector && std::ranges::any_of(*term.namespace_selector, reads_label);
}

}  // namespace slicepack::rules
