#include "engine/cache/catalog_updates.h"

#include <utility>

namespace slicepack::engine {

void CatalogUpdates::change_devices(CatalogKind kind, const std::string& key, auto change) {
  devices_.note(kind, key, /*before=*/true);
  change();
  devices_.note(kind, key, /*before=*/false);
  if (kind == CatalogKind::kResourceClaim) context_.publish(ResourceClaimChanged{key});
}

void CatalogUpdates::put(CatalogObject object) {
  const auto kind = static_cast<CatalogKind>(object.index());
  const std::string key = key_of(object);
  if (kind == CatalogKind::kSlice)
    return slices_.put(key, std::get<DynamicSlice>(std::move(object)));
  if (resource_of(kind).is_for_devices())
    return change_devices(kind, key, [&] { fleet_.catalog().put(std::move(object)); });
  // An attachment frees room only when it is deleted, or starts terminating.
  const auto* attachment = std::get_if<VolumeAttachment>(&object);
  const std::string node = attachment != nullptr && attachment->terminating ? attachment->node : "";
  if (fleet_.catalog().put(std::move(object))) announce(kind, key, node);
}

void CatalogUpdates::remove(CatalogKind kind, const std::string& key) {
  if (kind == CatalogKind::kSlice) return slices_.put(key, std::nullopt);
  if (resource_of(kind).is_for_devices())
    return change_devices(kind, key, [&] { fleet_.catalog().remove(kind, key); });
  const auto* attachment =
      kind == CatalogKind::kAttachment ? fleet_.catalog().find_attachment(key) : nullptr;
  const std::string node = attachment != nullptr ? attachment->node : "";
  if (fleet_.catalog().remove(kind, key)) announce(kind, key, node);
}

void CatalogUpdates::retain(CatalogKind kind, const std::unordered_set<std::string>& keys) {
  for (const std::string& key : fleet_.catalog().keys_other_than(kind, keys)) remove(kind, key);
}

void CatalogUpdates::set_watched(CatalogKind kind, bool watched) {
  if (!fleet_.catalog().set_watched(kind, watched)) return;
  if (kind == CatalogKind::kSlice) return slices_.note_watched();
  if (resource_of(kind).is_for_devices()) return devices_.note_watched();
  context_.publish(CatalogChanged());
}

// `node` is the node of a VolumeAttachment, and is empty for other kinds.
void CatalogUpdates::announce(CatalogKind kind, const std::string& key, const std::string& node) {
  if (kind == CatalogKind::kAttachment || kind == CatalogKind::kCsiNode) {
    const Host* host = fleet_.find(kind == CatalogKind::kCsiNode ? key : node);
    if (host == nullptr) return;
    context_.publish(RoomFreed{host->id});
    // A CSINode's new attach limit can also make a waiter feasible.
    if (kind == CatalogKind::kAttachment) return;
  }
  const size_t slash = key.find('/');
  if (kind == CatalogKind::kClaim &&
      fleet_.footprints().mounting(key.substr(0, slash), key.substr(slash + 1)).tags.empty()) {
    return;
  }
  context_.publish(CatalogChanged());
}

}  // namespace slicepack::engine
