#include "placement/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace slicepack {
namespace {

template <typename Table>
const Table::mapped_type* look_up(const Table& table, const std::string& key) {
  const auto found = table.find(key);
  return found == table.end() ? nullptr : &found->second;
}

// Returns the stored object, or null if it was there already.
template <typename Table, typename Object>
Table::mapped_type* store(Table& table, Object& object) {
  auto& stored = table[object.key];
  if (static_cast<const Object&>(stored) == object) return nullptr;
  stored = typename Table::mapped_type{std::move(object)};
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

auto Catalog::with_table(auto& self, CatalogKind kind, auto visit) {
  switch (kind) {
    case CatalogKind::kNamespace:
      break;
    case CatalogKind::kClaim:
      return visit(self.claims_);
    case CatalogKind::kVolume:
      return visit(self.volumes_);
    case CatalogKind::kStorageClass:
      return visit(self.storage_classes_);
    case CatalogKind::kCsiNode:
      return visit(self.csi_nodes_);
    case CatalogKind::kCsiDriver:
      return visit(self.csi_drivers_);
    case CatalogKind::kAttachment:
      return visit(self.attachments_);
    case CatalogKind::kSlice:
      return visit(self.slices_);
    case CatalogKind::kResourceClaim:
      return visit(self.resource_claims_);
    case CatalogKind::kClaimTemplate:
      return visit(self.claim_templates_);
    case CatalogKind::kResourceSlice:
      return visit(self.resource_slices_);
    case CatalogKind::kDeviceClass:
      return visit(self.device_classes_);
    case CatalogKind::kDeviceTaintRule:
      return visit(self.device_taint_rules_);
  }
  return visit(self.namespaces_);
}

bool Catalog::note(CatalogKind kind, bool changed) {
  if (changed && kind <= CatalogKind::kAttachment) ++edition_;
  return changed;
}

void Catalog::note_unmodelled(CatalogKind kind, const std::string& key, const std::string& text) {
  if (text.empty() && unmodelled_attach_limits_.empty()) return;
  const std::string name = fmt::format("{} {}", resource_of(kind).kind, key);
  edition_ += unmodelled_attach_limits_.erase(name);
  if (!text.empty()) edition_ += unmodelled_attach_limits_.emplace(name, text).second ? 1 : 0;
}

bool Catalog::put(CatalogObject object) {
  if (const auto* node = std::get_if<CsiNode>(&object))
    note_unmodelled(CatalogKind::kCsiNode, node->key, node->unmodelled);
  if (auto* attachment = std::get_if<VolumeAttachment>(&object))
    return put_attachment(std::move(*attachment));
  const auto kind = static_cast<CatalogKind>(object.index());
  if (auto* volume = std::get_if<PersistentVolume>(&object)) {
    Volume* stored = store(volumes_, *volume);
    if (stored != nullptr) stored->nodes = selector_of(*stored);
    return note(kind, stored != nullptr);
  }
  return note(kind, with_table(*this, kind, [&object]<typename Kind>(Kind& table) {
                if constexpr (
                    requires { table.begin()->second.nodes; } ||
                    requires { table.begin()->second.abandoned; }) {
                  return false;
                } else {
                  return store(table, std::get<typename Kind::mapped_type>(object)) != nullptr;
                }
              }));
}

bool Catalog::put_attachment(VolumeAttachment attachment) {
  const VolumeAttachment* known = look_up(attachments_, attachment.key);
  if (known != nullptr && *known == attachment) return false;
  remove(CatalogKind::kAttachment, attachment.key);
  note_unmodelled(CatalogKind::kAttachment, attachment.key, attachment.unmodelled);
  Attachment* stored = store(attachments_, attachment);
  attachments_by_node_[stored->node].push_back(stored);
  return true;
}

bool Catalog::remove(CatalogKind kind, const std::string& key) {
  note_unmodelled(kind, key, "");
  if (const Attachment* attachment =
          kind == CatalogKind::kAttachment ? look_up(attachments_, key) : nullptr) {
    const auto on_node = attachments_by_node_.find(attachment->node);
    std::erase(on_node->second, attachment);
    if (on_node->second.empty()) attachments_by_node_.erase(on_node);
    return attachments_.erase(key) > 0;
  }
  return note(kind, with_table(*this, kind, [&](auto& table) { return table.erase(key) > 0; }));
}

std::vector<std::string> Catalog::keys_other_than(
    CatalogKind kind, const std::unordered_set<std::string>& keys) const {
  std::vector<std::string> others;
  with_table(*this, kind, [&](const auto& table) {
    for (const auto& [key, object] : table) {
      if (!keys.contains(key)) others.push_back(key);
    }
  });
  std::ranges::sort(others);
  return others;
}

bool Catalog::set_watched(CatalogKind kind, bool watched) {
  return note(kind, std::exchange(watched_[static_cast<size_t>(kind)], watched) != watched);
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

const CsiDriver* Catalog::find_csi_driver(const std::string& name) const {
  return look_up(csi_drivers_, name);
}

const Catalog::Attachment* Catalog::find_attachment(const std::string& name) const {
  return look_up(attachments_, name);
}

const DynamicSlice* Catalog::find_slice(const std::string& name) const {
  return look_up(slices_, name);
}

const ResourceClaim* Catalog::find_resource_claim(const std::string& key) const {
  return look_up(resource_claims_, key);
}

const ResourceClaimTemplate* Catalog::find_claim_template(const std::string& key) const {
  return look_up(claim_templates_, key);
}

const ResourceSlice* Catalog::find_resource_slice(const std::string& name) const {
  return look_up(resource_slices_, name);
}

const std::vector<Catalog::Attachment*>& Catalog::attachments_on(const std::string& node) const {
  static const std::vector<Attachment*> kNone;
  const auto* found = look_up(attachments_by_node_, node);
  return found != nullptr ? *found : kNone;
}

}  // namespace slicepack
