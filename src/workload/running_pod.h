#pragma once

#include <expected>

#include "workload/classifier.h"

namespace slicepack {

// For a bound pod that has a mistake. It had none when it was placed, so an edit has brought that:
// this is its intent without the annotations and labels that are at fault.
std::expected<Intent, Mistake> classify_as_placed(Classifier& classifier, Pod pod, Mistake mistake);

}  // namespace slicepack
