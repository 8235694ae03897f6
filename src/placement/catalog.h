#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/catalog_objects.h"
#include "selector/selector.h"

namespace slicepack {

// Namespaces, claims, volumes and the like, by key. Pointers last until the next change.
class Catalog {
 public:
  struct Volume : PersistentVolume {
    Selector nodes;  // Its node affinity.
  };
  struct Attachment : VolumeAttachment {
    // The pod that it served has gone, so it will soon be detached.
    bool abandoned = false;
  };

  // Each returns whether anything has changed.
  bool put(CatalogObject object);
  bool remove(CatalogKind kind, const std::string& key);
  bool retain(CatalogKind kind, const std::unordered_set<std::string>& keys);
  bool set_watched(CatalogKind kind, bool watched);

  // A pod that mounted this claim has left the node.
  void abandon(const std::string& node, std::string_view ns, std::string_view claim);

  // Whether we have every object of the kind, up to date. At first none is watched.
  [[nodiscard]] bool watched(CatalogKind kind) const { return watched_[static_cast<size_t>(kind)]; }
  // Null if unknown.
  [[nodiscard]] const Namespace* find_namespace(const std::string& name) const;
  [[nodiscard]] const PersistentVolumeClaim* find_claim(std::string_view ns,
                                                        std::string_view name) const;
  [[nodiscard]] const Volume* find_volume(const std::string& name) const;
  [[nodiscard]] const StorageClass* find_storage_class(const std::string& name) const;
  [[nodiscard]] const CsiNode* find_csi_node(const std::string& name) const;
  [[nodiscard]] const Attachment* find_attachment(const std::string& name) const;
  [[nodiscard]] const std::vector<Attachment*>& attachments_on(const std::string& node) const;

  // Changes with all but attachments, which make nothing feasible or infeasible.
  [[nodiscard]] uint64_t edition() const { return edition_; }

 private:
  template <typename T>
  using Table = std::unordered_map<std::string, T>;

  // Calls visit with the kind's table.
  auto with_table(CatalogKind kind, auto visit);
  bool note(bool changed);

  Table<Namespace> namespaces_;
  Table<PersistentVolumeClaim> claims_;
  Table<Volume> volumes_;
  Table<StorageClass> storage_classes_;
  Table<CsiNode> csi_nodes_;
  Table<Attachment> attachments_;
  Table<std::vector<Attachment*>> attachments_by_node_;
  std::array<bool, kCatalogResources.size()> watched_{};
  uint64_t edition_ = 0;
};

}  // namespace slicepack
