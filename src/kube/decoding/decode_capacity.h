#pragma once

#include "kube/decoding/field_reader.h"
#include "model/capacity_objects.h"

// Each function reads all of an object except its key. Objects of resource.k8s.io may be of v1,
// v1beta2 or v1beta1.

namespace slicepack {

// A malformed Slice is marked as in doubt, so that nobody is placed on it or evicted from it.
DynamicSlice read_dynamic_slice(Json object);
ResourceClaim read_resource_claim(FieldReader& read, Json object);
ResourceClaimTemplate read_claim_template(FieldReader& read, Json object);
ResourceSlice read_resource_slice(FieldReader& read, Json object);
DeviceClass read_device_class(FieldReader& read, Json object);
DeviceTaintRule read_device_taint_rule(FieldReader& read, Json object);

}  // namespace slicepack
