#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "kube/decoding/json.h"
#include "model/catalog_objects.h"

// The objects that rules look up, as JSON, to the model. Thread-safe.
namespace slicepack {

// Where the objects of the kind are, in all namespaces or in one whose name is escaped. There is a
// path for each version that a cluster may serve, newest first.
std::vector<std::string> paths_of(const CatalogResource& resource, std::string_view ns = "");

// The key of any catalog object, however broken the object is.
std::string catalog_key(CatalogKind kind, Json object);

std::expected<CatalogObject, std::string> decode_catalog_object(CatalogKind kind, Json object);

}  // namespace slicepack
