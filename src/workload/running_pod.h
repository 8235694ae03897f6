#pragma once

#include <expected>

#include "workload/classifier.h"

namespace slicepack {

// The intent of a bound pod, without the annotations and labels that are at fault. The pod had no
// mistake when it was placed, so a later edit has caused this one.
std::expected<Intent, Mistake> classify_as_placed(Classifier& classifier, Pod pod, Mistake mistake);

}  // namespace slicepack
