#pragma once

#include <optional>

#include "placement/fleet.h"
#include "placement/rules/namespace_labels.h"

// Which pods a pod affinity or anti-affinity term selects.
namespace slicepack::rules {

// Whether a term of `owner` selects `pod`; nothing if that depends on what we do not know.
std::optional<bool> term_selects(const Catalog& catalog, const PodAffinityTerm& term,
                                 const Footprint& owner, const Footprint& pod);

// Whether the term has a namespace selector that a namespace without labels would pass. For the pod
// that it is scheduling, kube-scheduler 1.34 takes such a term to cover every namespace, and
// earlier versions do not.
bool depends_on_version(const PodAffinityTerm& term);

Candidates candidates_for(const Fleet& fleet, const PodAffinityTerm& term, const Footprint& owner);

}  // namespace slicepack::rules
