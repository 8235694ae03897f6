#pragma once

#include <expected>
#include <string>
#include <string_view>

#include "kube/decoding/json.h"
#include "model/catalog_objects.h"

// The objects that rules look up, as JSON, to the model. Thread-safe.
namespace slicepack {

// On a CSINode.
inline constexpr std::string_view kMigratedPlugins = "storage.alpha.kubernetes.io/migrated-plugins";

// Where all objects of the kind are listed and watched.
std::string path_of(const CatalogResource& resource);

// What can be read of any such object, however broken.
std::string catalog_key(CatalogKind kind, Json object);

std::expected<CatalogObject, std::string> decode_catalog_object(CatalogKind kind, Json object);

}  // namespace slicepack
