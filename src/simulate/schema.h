#pragma once

#include "document/field.h"
#include "document/value.h"
#include "model/catalog_objects.h"

// The decoder knows no line numbers, so objects are checked here first. Each function returns
// the fields that scheduling reads, with every scalar as a string, and throws document::Error at
// the first fault in them. A field of a pod or node that has no check here is read all the same.
namespace slicepack::simulate {

// For a pod or a pod template.
document::Value checked_pod(const document::Field& pod);
document::Value checked_node(const document::Field& node);
document::Value checked_budget(const document::Field& budget);
document::Value checked_catalog_object(CatalogKind kind, const document::Field& object);

// Throws if `field`, which is not a pod's spec, has a key such as nodeSelector that would be
// ignored there.
void refuse_pod_spec_keys(const document::Field& field);

}  // namespace slicepack::simulate
