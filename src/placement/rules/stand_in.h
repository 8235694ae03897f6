#pragma once

#include <string_view>

#include "placement/fleet.h"

namespace slicepack::rules {

// How far a pod that does not exist yet can be taken to resemble one that does. A wrong guess that
// makes the plan impossible is the worse mistake, as the pod may be created only after the existing
// one is bound.
enum class Likeness {
  kTwin,      // The same labels and rules.
  kRelative,  // The same ports, shared claims and anti-affinity to other pods; labels unknown.
  kStranger,  // Only the namespace.
};

// `name` is the model pod's name. It identifies the volume claims that only the model can have,
// which are left out. It is empty for the model's replacement, which will have those claims again.
FootprintPtr stand_in_for(const Fleet& fleet, const Footprint& model, std::string_view name,
                          Likeness likeness);

}  // namespace slicepack::rules
