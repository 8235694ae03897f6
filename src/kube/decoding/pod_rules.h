#pragma once

#include "kube/decoding/field_reader.h"
#include "model/pod.h"

namespace slicepack {

// Reads the rules of a pod whose metadata and other spec fields have been read already.
PodRules read_pod_rules(FieldReader& read, Json spec, const Pod& pod);

}  // namespace slicepack
