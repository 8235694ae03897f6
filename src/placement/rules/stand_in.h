#pragma once

#include <string_view>

#include "placement/fleet.h"

namespace slicepack::rules {

// How far a pod that does not exist yet can be taken to resemble one that does. A wrong guess that
// makes the plan impossible is the worse mistake, as the pod may be created only after the first
// is bound.
enum class Likeness {
  kTwin,      // The same labels and rules.
  kRelative,  // The same ports, shared claims and anti-affinity to strangers; its labels unknown.
  kStranger,  // Only the namespace.
};

// `name` is the model's own, by which claims that only the model can have are known and left out.
// It is empty for the model's successor, which will have them again.
FootprintPtr stand_in_for(const Fleet& fleet, const Footprint& model, std::string_view name,
                          Likeness likeness);

}  // namespace slicepack::rules
