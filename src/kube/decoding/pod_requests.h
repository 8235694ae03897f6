#pragma once

#include "kube/decoding/field_reader.h"
#include "model/resources.h"

namespace slicepack {

// What kube-scheduler charges a node for a pod with this spec and status.
Resources read_pod_requests(FieldReader& read, Json spec, Json status);
// Like read_pod_requests, for the pods of a template, whose containers may state only limits.
Resources read_template_requests(FieldReader& read, Json spec);

}  // namespace slicepack
