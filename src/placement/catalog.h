#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/catalog_objects.h"
#include "selector/selector.h"

namespace slicepack {

// Namespaces, PersistentVolumeClaims, volumes and the like, by key. Pointers last until the next
// change.
class Catalog {
 public:
  struct Volume : PersistentVolume {
    Selector nodes;  // Its node affinity.
  };
  struct Attachment : VolumeAttachment {
    // The pod that used the volume has gone, so the volume will soon be detached.
    bool abandoned = false;
  };

  // Each returns whether anything has changed.
  bool put(CatalogObject object);
  bool remove(CatalogKind kind, const std::string& key);

  bool set_watched(CatalogKind kind, bool watched);

  // A pod that mounted this claim has left the node.
  void abandon(const std::string& node, std::string_view ns, std::string_view claim);

  // Sorted.
  [[nodiscard]] std::vector<std::string> keys_other_than(
      CatalogKind kind, const std::unordered_set<std::string>& keys) const;
  // Whether we have every object of the kind, up to date. At first no kind is watched.
  [[nodiscard]] bool watched(CatalogKind kind) const { return watched_[static_cast<size_t>(kind)]; }
  // Null if unknown.
  [[nodiscard]] const Namespace* find_namespace(const std::string& name) const;
  [[nodiscard]] const std::unordered_map<std::string, Namespace>& namespaces() const {
    return namespaces_;
  }
  [[nodiscard]] const PersistentVolumeClaim* find_claim(std::string_view ns,
                                                        std::string_view name) const;
  [[nodiscard]] const Volume* find_volume(const std::string& name) const;
  [[nodiscard]] const StorageClass* find_storage_class(const std::string& name) const;
  [[nodiscard]] const CsiNode* find_csi_node(const std::string& name) const;
  [[nodiscard]] const CsiDriver* find_csi_driver(const std::string& name) const;
  // The CSINodes and VolumeAttachments that we do not model in full: by kind and name, a text that
  // says what is unknown. Any of them can affect any pod with a volume.
  [[nodiscard]] const std::map<std::string, std::string>& unmodelled_attach_limits() const {
    return unmodelled_attach_limits_;
  }
  [[nodiscard]] const Attachment* find_attachment(const std::string& name) const;
  [[nodiscard]] const std::vector<Attachment*>& attachments_on(const std::string& node) const;

  [[nodiscard]] const DynamicSlice* find_slice(const std::string& name) const;
  [[nodiscard]] const ResourceClaim* find_resource_claim(const std::string& key) const;
  [[nodiscard]] const ResourceClaimTemplate* find_claim_template(const std::string& key) const;
  [[nodiscard]] const ResourceSlice* find_resource_slice(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, DynamicSlice>& slices() const { return slices_; }
  [[nodiscard]] const std::map<std::string, DeviceClass>& device_classes() const {
    return device_classes_;
  }
  [[nodiscard]] const std::map<std::string, DeviceTaintRule>& device_taint_rules() const {
    return device_taint_rules_;
  }

  // Changes with the objects that rules read, except attachments, which make nothing feasible or
  // infeasible.
  [[nodiscard]] uint64_t edition() const { return edition_; }

 private:
  template <typename T>
  using Table = std::unordered_map<std::string, T>;

  // Calls visit with the kind's table.
  static auto with_table(auto& self, CatalogKind kind, auto visit);
  bool note(CatalogKind kind, bool changed);
  void note_unmodelled(CatalogKind kind, const std::string& key, const std::string& text);
  bool put_attachment(VolumeAttachment attachment);

  Table<Namespace> namespaces_;
  Table<PersistentVolumeClaim> claims_;
  Table<Volume> volumes_;
  Table<StorageClass> storage_classes_;
  Table<CsiNode> csi_nodes_;
  Table<CsiDriver> csi_drivers_;
  std::map<std::string, std::string> unmodelled_attach_limits_;
  Table<Attachment> attachments_;
  Table<std::vector<Attachment*>> attachments_by_node_;
  std::map<std::string, DynamicSlice> slices_;
  Table<ResourceClaim> resource_claims_;
  Table<ResourceClaimTemplate> claim_templates_;
  Table<ResourceSlice> resource_slices_;
  std::map<std::string, DeviceClass> device_classes_;
  std::map<std::string, DeviceTaintRule> device_taint_rules_;
  std::array<bool, kCatalogResources.size()> watched_{};
  uint64_t edition_ = 0;
};

}  // namespace slicepack
