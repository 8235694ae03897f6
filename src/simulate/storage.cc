#include "simulate/storage.h"

#include <algorithm>
#include <unordered_set>

#include "placement/rules/terms.h"

namespace slicepack::simulate {

Storage::Storage(const std::vector<Object>& objects) {
  std::unordered_set<std::string> volumes;
  for (const Object& object : objects) {
    const auto* known = std::get_if<CatalogObject>(&object.content);
    if (known == nullptr) continue;
    snapshot_.objects.push_back(*known);
    if (std::holds_alternative<PersistentVolume>(*known)) volumes.insert(key_of(*known));
    has_namespaces_ |= std::holds_alternative<Namespace>(*known);
  }
  const StorageClass any_class{
      .key = "(any)", .waits_for_first_consumer = true, .provisions_anywhere = true};
  for (CatalogObject& object : snapshot_.objects) {
    auto* claim = std::get_if<PersistentVolumeClaim>(&object);
    if (claim == nullptr) continue;
    bound_[claim->key] = claim->bound = volumes.contains(claim->volume);
    if (claim->bound) continue;
    claim->volume.clear();
    claim->storage_class = any_class.key;
  }
  snapshot_.objects.emplace_back(any_class);
  snapshot_.complete = {CatalogKind::kClaim,   CatalogKind::kVolume,    CatalogKind::kStorageClass,
                        CatalogKind::kCsiNode, CatalogKind::kCsiDriver, CatalogKind::kAttachment};
  if (has_namespaces_) snapshot_.complete.push_back(CatalogKind::kNamespace);
}

bool Storage::settle_claims(Pod& pod) const {
  if (pod.rules->claims.empty()) return true;
  bool evaluated = true;
  std::erase_if(pod.rules.edit().claims, [&](const ClaimUse& use) {
    const auto known = bound_.find(pod.ref.ns + "/" + use.name);
    const bool generated = !use.owner.empty() || use.name.ends_with("-" + pod.ref.name);
    const bool left_out = known == bound_.end() && (generated || bound_.empty());
    if (left_out || (known != bound_.end() && !known->second)) evaluated = false;
    return left_out;
  });
  return evaluated;
}

bool Storage::lacks_namespaces_for(const Pod& pod) const {
  return !has_namespaces_ &&
         (std::ranges::any_of(pod.rules->affinity, rules::reads_namespace_labels) ||
          std::ranges::any_of(pod.rules->anti_affinity, rules::reads_namespace_labels));
}

}  // namespace slicepack::simulate
