#include "placement/catalog.h"

#include <fmt/format.h>

#include <utility>

namespace slicepack {
namespace {

template <typename T>
const T* look_up(const std::unordered_map<std::string, T>& table, const std::string& key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

// Returns the stored object, or null if it was there already.
template <typename Stored, typename Object>
Stored* store(std::unordered_map<std::string, Stored>& table, Object& object) {
  Stored& stored = table[object.key];
  if (static_cast<const Object&>(stored) == object) return nullptr;
  stored = Stored{std::move(object)};
  return &stored;
}

Selector selector_of(const PersistentVolume& volume) {
  if (!volume.node_affinity) return {};
  std::vector<Selector::Term> any;
  for (const NodeSelectorTerm& term : *volume.node_affinity) {
    // kube-scheduler matches a volume against a node's labels alone, so matchFields always hold.
    if (!term.expressions.empty() || !term.fields.empty()) any.push_back(term.expressions);
  }
  return Selector({}, std::move(any));
}

}  // namespace

auto Catalog::with_table(CatalogKind kind, auto visit) {
  switch (kind) {
    case CatalogKind::kNamespace:
      break;
    case CatalogKind::kClaim:
      return visit(claims_);
    case CatalogKind::kVolume:
      return visit(volumes_);
    case CatalogKind::kStorageClass:
      return visit(storage_classes_);
    case CatalogKind::kCsiNode:
      return visit(csi_nodes_);
    case CatalogKind::kAttachment:
      return visit(attachments_);
  }
  return visit(namespaces_);
}

bool Catalog::note(bool changed) {
  if (changed) ++edition_;
  return changed;
}

bool Catalog::put(CatalogObject object) {
  if (auto* ns = std::get_if<Namespace>(&object)) return note(store(namespaces_, *ns) != nullptr);
  if (auto* claim = std::get_if<PersistentVolumeClaim>(&object)) {
    return note(store(claims_, *claim) != nullptr);
  }
  if (auto* storage_class = std::get_if<StorageClass>(&object)) {
    return note(store(storage_classes_, *storage_class) != nullptr);
  }
  if (auto* node = std::get_if<CsiNode>(&object)) return note(store(csi_nodes_, *node) != nullptr);
  if (auto* volume = std::get_if<PersistentVolume>(&object)) {
    Volume* stored = store(volumes_, *volume);
    if (stored != nullptr) stored->nodes = selector_of(*stored);
    return note(stored != nullptr);
  }
  auto& attachment = std::get<VolumeAttachment>(object);
  const VolumeAttachment* known = look_up(attachments_, attachment.key);
  if (known != nullptr && *known == attachment) return false;
  remove(CatalogKind::kAttachment, attachment.key);
  Attachment* stored = store(attachments_, attachment);
  attachments_by_node_[stored->node].push_back(stored);
  return true;
}

bool Catalog::remove(CatalogKind kind, const std::string& key) {
  if (const Attachment* attachment =
          kind == CatalogKind::kAttachment ? look_up(attachments_, key) : nullptr) {
    const auto on_node = attachments_by_node_.find(attachment->node);
    std::erase(on_node->second, attachment);
    if (on_node->second.empty()) attachments_by_node_.erase(on_node);
    return attachments_.erase(key) > 0;
  }
  return note(with_table(kind, [&](auto& table) { return table.erase(key) > 0; }));
}

bool Catalog::retain(CatalogKind kind, const std::unordered_set<std::string>& keys) {
  std::vector<std::string> gone;
  with_table(kind, [&](const auto& table) {
    for (const auto& [key, object] : table) {
      if (!keys.contains(key)) gone.push_back(key);
    }
  });
  for (const std::string& key : gone) remove(kind, key);
  return !gone.empty();
}

bool Catalog::set_watched(CatalogKind kind, bool watched) {
  return note(std::exchange(watched_[static_cast<size_t>(kind)], watched) != watched);
}

void Catalog::abandon(const std::string& node, std::string_view ns, std::string_view claim) {
  const PersistentVolumeClaim* known = find_claim(ns, claim);
  if (known == nullptr) return;
  for (Attachment* attachment : attachments_on(node)) {
    attachment->abandoned |= attachment->volume == known->volume;
  }
}

const Namespace* Catalog::find_namespace(const std::string& name) const {
  return look_up(namespaces_, name);
}

const PersistentVolumeClaim* Catalog::find_claim(std::string_view ns, std::string_view name) const {
  return look_up(claims_, fmt::format("{}/{}", ns, name));
}

const Catalog::Volume* Catalog::find_volume(const std::string& name) const {
  return look_up(volumes_, name);
}

const StorageClass* Catalog::find_storage_class(const std::string& name) const {
  return look_up(storage_classes_, name);
}

const CsiNode* Catalog::find_csi_node(const std::string& name) const {
  return look_up(csi_nodes_, name);
}

const Catalog::Attachment* Catalog::find_attachment(const std::string& name) const {
  return look_up(attachments_, name);
}

const std::vector<Catalog::Attachment*>& Catalog::attachments_on(const std::string& node) const {
  static const std::vector<Attachment*> kNone;
  const auto* found = look_up(attachments_by_node_, node);
  return found != nullptr ? *found : kNone;
}

}  // namespace slicepack
