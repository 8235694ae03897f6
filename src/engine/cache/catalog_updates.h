#pragma once

#include <string>
#include <unordered_set>

#include "engine/cache/devices.h"
#include "engine/cache/slice_objects.h"
#include "engine/core/context.h"
#include "placement/fleet.h"

namespace slicepack::engine {

// Writes the fleet's catalog, and publishes events for whatever each change may affect.
class CatalogUpdates {
 public:
  CatalogUpdates(Context& context, Fleet& fleet, Devices& devices, SliceObjects& slices)
      : context_(context), fleet_(fleet), devices_(devices), slices_(slices) {}

  void put(CatalogObject object);
  void remove(CatalogKind kind, const std::string& key);
  void retain(CatalogKind kind, const std::unordered_set<std::string>& keys);
  void set_watched(CatalogKind kind, bool watched);

 private:
  void change_devices(CatalogKind kind, const std::string& key, auto change);
  void announce(CatalogKind kind, const std::string& key, const std::string& node);

  Context& context_;
  Fleet& fleet_;
  Devices& devices_;
  SliceObjects& slices_;
};

}  // namespace slicepack::engine
