#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/capacity_objects.h"
#include "model/labels.h"
#include "model/pod_rules.h"
#include "model/requirement.h"
#include "model/workload_object.h"

// The objects, other than nodes and pods, that kube-scheduler's rules look up. A `key` is the
// object's name, after "NAMESPACE/" if it has one. `unmodelled` is as in capacity_objects.h.
namespace slicepack {

struct Namespace {
  std::string key;
  Labels labels;

  bool operator==(const Namespace&) const = default;
};

struct PersistentVolumeClaim {
  std::string key;
  std::string volume;  // May be set before the claim is bound.
  std::string storage_class;
  std::string controller_uid;
  bool bound = false;
  bool lost = false;
  bool terminating = false;
  bool read_write_once_pod = false;
  // The claim selects among existing volumes, or a volume is being provisioned for it on some node.
  bool is_particular = false;
  std::string unmodelled;

  bool operator==(const PersistentVolumeClaim&) const = default;
};

struct PersistentVolume {
  std::string key;
  std::optional<std::vector<NodeSelectorTerm>> node_affinity;
  std::vector<Requirement> zones;  // From its zone and region labels.
  std::optional<CsiVolume> csi;
  std::string unmodelled;

  bool operator==(const PersistentVolume&) const = default;
};

struct StorageClass {
  std::string key;
  CsiVolume provisioner;  // Without a handle.
  bool waits_for_first_consumer = false;
  bool provisions_anywhere = false;  // The class has a provisioner, and no allowedTopologies.
  std::string unmodelled;

  bool operator==(const StorageClass&) const = default;
};

struct CsiNode {
  std::string key;
  std::map<std::string, int32_t, std::less<>> attach_limits;  // By driver.
  std::vector<std::string> drivers;
  std::string unmodelled;

  bool operator==(const CsiNode&) const = default;
};

struct CsiDriver {
  std::string key;
  bool must_be_on_node = false;  // preventPodSchedulingIfMissing
  bool tracks_capacity = false;  // storageCapacity
  std::string unmodelled;

  bool operator==(const CsiDriver&) const = default;
};

struct VolumeAttachment {
  std::string key;
  std::string node;
  std::string attacher;
  std::string volume;
  bool terminating = false;
  std::string unmodelled;

  bool operator==(const VolumeAttachment&) const = default;
};

using CatalogObject =
    std::variant<Namespace, PersistentVolumeClaim, PersistentVolume, StorageClass, CsiNode,
                 CsiDriver, VolumeAttachment, DynamicSlice, ResourceClaim, ResourceClaimTemplate,
                 ResourceSlice, DeviceClass, DeviceTaintRule>;

// In the order of CatalogObject's alternatives.
enum class CatalogKind {
  kNamespace,
  kClaim,
  kVolume,
  kStorageClass,
  kCsiNode,
  kCsiDriver,
  kAttachment,
  kSlice,
  kResourceClaim,
  kClaimTemplate,
  kResourceSlice,
  kDeviceClass,
  kDeviceTaintRule
};

inline constexpr std::string_view kDevicesGroup = "resource.k8s.io";

struct CatalogResource {
  CatalogKind id;
  std::string_view group;
  std::string_view kind;
  std::string_view plural;
  bool namespaced = false;

  // Whether the kind belongs to dynamic resource allocation, which older clusters do not serve.
  [[nodiscard]] bool is_for_devices() const { return group == kDevicesGroup; }
};

inline constexpr auto kCatalogResources = std::to_array<CatalogResource>({
    {CatalogKind::kNamespace, "", "Namespace", "namespaces"},
    {CatalogKind::kClaim, "", "PersistentVolumeClaim", "persistentvolumeclaims", true},
    {CatalogKind::kVolume, "", "PersistentVolume", "persistentvolumes"},
    {CatalogKind::kStorageClass, "storage.k8s.io", "StorageClass", "storageclasses"},
    {CatalogKind::kCsiNode, "storage.k8s.io", "CSINode", "csinodes"},
    {CatalogKind::kCsiDriver, "storage.k8s.io", "CSIDriver", "csidrivers"},
    {CatalogKind::kAttachment, "storage.k8s.io", "VolumeAttachment", "volumeattachments"},
    {CatalogKind::kSlice, "accelerator.gke.io", "Slice", "slices"},
    {CatalogKind::kResourceClaim, kDevicesGroup, "ResourceClaim", "resourceclaims", true},
    {CatalogKind::kClaimTemplate, kDevicesGroup, "ResourceClaimTemplate", "resourceclaimtemplates",
     true},
    {CatalogKind::kResourceSlice, kDevicesGroup, "ResourceSlice", "resourceslices"},
    {CatalogKind::kDeviceClass, kDevicesGroup, "DeviceClass", "deviceclasses"},
    {CatalogKind::kDeviceTaintRule, kDevicesGroup, "DeviceTaintRule", "devicetaintrules"},
});

inline const CatalogResource& resource_of(CatalogKind kind) {
  return kCatalogResources[static_cast<size_t>(kind)];
}

// Objects that were read once, from files or from list requests, and are not watched.
struct CatalogSnapshot {
  std::vector<CatalogObject> objects;
  std::vector<CatalogKind> complete;  // The kinds for which `objects` has every object.
  std::vector<WorkloadObject> workloads;
  std::vector<WorkloadKind> complete_workloads;
};

inline const std::string& key_of(const CatalogObject& object) {
  return std::visit([](const auto& each) -> const std::string& { return each.key; }, object);
}

}  // namespace slicepack
