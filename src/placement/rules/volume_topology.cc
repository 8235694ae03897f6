#include "placement/rules/volume_topology.h"

#include <algorithm>

#include "model/keys.h"
#include "placement/rules/claims.h"

namespace slicepack::rules {
namespace {

// A node without any zone or region label is taken to be in a cluster of one zone.
bool in_zones(const Labels& node, const std::vector<Requirement>& zones) {
  const auto& labels = keys::kZoneLabels;
  if (zones.empty() || std::ranges::none_of(labels, [&](auto key) { return node.contains(key); })) {
    return true;
  }
  return std::ranges::all_of(zones, [&](const Requirement& zone) {
    std::optional<std::string_view> value = node.find(zone.key);
    if (!value && zone.key == labels[0]) value = node.find(labels[2]);
    if (!value && zone.key == labels[1]) value = node.find(labels[3]);
    return holds(zone, value);
  });
}

}  // namespace

VolumeTopology::VolumeTopology(const Catalog& catalog, const Footprint& pod)
    : catalog_(catalog), drivers_(drivers_of(catalog, pod)) {
  std::erase_if(drivers_, std::not_fn(&CsiDriver::must_be_on_node));
  for (const ClaimUse& use : pod.rules().claims) {
    const PersistentVolumeClaim* claim = catalog.find_claim(pod.ns(), use.name);
    const Catalog::Volume* volume = claim != nullptr ? catalog.find_volume(claim->volume) : nullptr;
    if (volume != nullptr && (volume->node_affinity || !volume->zones.empty())) {
      mounts_.push_back({volume, use.owner.empty()});
    }
  }
}

std::optional<Objection> VolumeTopology::check(const Host& host) const {
  for (const auto [volume, heeds_zones] : mounts_) {
    if (!volume->nodes.matches(host.node.labels)) {
      return Objection{Objection::Rule::kVolumeAffinity, volume->key};
    }
    if (heeds_zones && !in_zones(host.node.labels, volume->zones)) {
      return Objection{Objection::Rule::kVolumeZone, volume->key};
    }
  }
  for (const CsiDriver* driver : drivers_) {
    const CsiNode* node = catalog_.find_csi_node(host.name());
    if (node != nullptr ? !std::ranges::contains(node->drivers, driver->key)
                        : catalog_.watched(CatalogKind::kCsiNode))
      return Objection{Objection::Rule::kDriverMissing, driver->key};
  }
  return std::nullopt;
}

bool VolumeTopology::same_reach(const VolumeTopology& other) const {
  return drivers_ == other.drivers_ &&
         std::ranges::equal(mounts_, other.mounts_, [](const Mount& a, const Mount& b) {
           return a.heeds_zones == b.heeds_zones &&
                  a.volume->node_affinity == b.volume->node_affinity &&
                  a.volume->zones == b.volume->zones;
         });
}

}  // namespace slicepack::rules
