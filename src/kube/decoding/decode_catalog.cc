#include "kube/decoding/decode_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "kube/decoding/decode_capacity.h"
#include "kube/decoding/field_reader.h"
#include "kube/decoding/in_tree.h"
#include "model/keys.h"
#include "model/text.h"

namespace slicepack {
namespace {

// The fields of a PersistentVolume's spec that we read, or that kube-scheduler does not.
constexpr auto kVolumeFields = std::to_array<std::string_view>({"accessModes",
                                                                "capacity",
                                                                "cephfs",
                                                                "claimRef",
                                                                "csi",
                                                                "fc",
                                                                "flexVolume",
                                                                "flocker",
                                                                "glusterfs",
                                                                "hostPath",
                                                                "iscsi",
                                                                "local",
                                                                "mountOptions",
                                                                "nfs",
                                                                "nodeAffinity",
                                                                "persistentVolumeReclaimPolicy",
                                                                "photonPersistentDisk",
                                                                "quobyte",
                                                                "rbd",
                                                                "scaleIO",
                                                                "storageClassName",
                                                                "storageos",
                                                                "volumeAttributesClassName",
                                                                "volumeMode"});

std::vector<std::string> split_on(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) {
    parts.emplace_back(trim(std::string_view(part)));
  }
  return parts;
}

PersistentVolumeClaim read_claim(FieldReader& read, Json object) {
  const Json metadata = object["metadata"];
  const Json spec = read.object(object, "spec");
  PersistentVolumeClaim claim{.volume = read.text(spec, "volumeName"),
                              .storage_class = read.text(spec, "storageClassName"),
                              .lost = object["status"]["phase"].text() == "Lost",
                              .terminating = !metadata["deletionTimestamp"].is_null(),
                              .read_write_once_pod = std::ranges::contains(
                                  read.texts(spec, "accessModes"), "ReadWriteOncePod")};
  claim.bound = !claim.volume.empty() &&
                !metadata["annotations"]["pv.kubernetes.io/bind-completed"].is_null();
  claim.is_particular = !spec["selector"].is_null() ||
                        !metadata["annotations"]["volume.kubernetes.io/selected-node"].is_null();
  claim.unmodelled = unknown_field_in(
      spec, "spec.",
      {"accessModes", "dataSource", "dataSourceRef", "resources", "selector", "storageClassName",
       "volumeAttributesClassName", "volumeMode", "volumeName"});
  if (const auto older =
          metadata["annotations"]["volume.beta.kubernetes.io/storage-class"].string()) {
    claim.storage_class = *older;
  }
  for (const Json owner : read.objects(metadata, "ownerReferences")) {
    if (read.flag(owner, "controller")) claim.controller_uid = read.text(owner, "uid");
  }
  return claim;
}

PersistentVolume read_persistent_volume(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  PersistentVolume volume;
  volume.node_affinity = read.node_selector(read.object(spec, "nodeAffinity"), "required");
  for (const std::string_view key : keys::kZoneLabels) {
    std::vector<std::string> values = split_on(read.text(object["metadata"]["labels"], key), "__");
    // kube-scheduler ignores a label that it cannot parse.
    if (values.empty() || std::ranges::contains(values, "")) continue;
    volume.zones.push_back({.key = std::string(key), .values = std::move(values)});
  }
  volume.unmodelled = unknown_field_in(spec["nodeAffinity"], "spec.nodeAffinity.", {"required"});
  for (const auto& [field, value] : spec.members()) {
    if (value.is_null()) continue;
    const auto* in_tree = std::ranges::find(kInTreeTypes, field, &InTreeType::field);
    if (field == "csi") {
      volume.csi = {read.text(value, "driver"), read.text(value, "volumeHandle")};
    } else if (in_tree != kInTreeTypes.end()) {
      // kube-scheduler rewrites its node affinity in a way that depends on the type and the node.
      volume.csi = in_tree->volume(read.text(value, in_tree->id_field));
      volume.unmodelled = fmt::format("is of the in-tree type {}", field);
    } else if (!std::ranges::contains(kVolumeFields, field)) {
      volume.unmodelled = "has the unknown field " + quote(fmt::format("spec.{}", field));
    }
  }
  if (!read.unknown_operators().empty()) {
    volume.unmodelled = "uses the unknown operator " + quote(read.unknown_operators().front());
  }
  return volume;
}

StorageClass read_storage_class(FieldReader& read, Json object) {
  const std::string provisioner = read.text(object, "provisioner");
  const auto* in_tree = std::ranges::find(kInTreeTypes, provisioner, &InTreeType::plugin);
  const std::string mode = read.text(object, "volumeBindingMode");
  return {.provisioner = in_tree != kInTreeTypes.end() ? in_tree->volume("")
                                                       : CsiVolume{.driver = provisioner},
          // A mode that we do not know is left to kube-scheduler too.
          .waits_for_first_consumer = !mode.empty() && mode != "Immediate",
          .provisions_anywhere = mode == "WaitForFirstConsumer" &&
                                 provisioner != "kubernetes.io/no-provisioner" &&
                                 object["allowedTopologies"].elements().empty(),
          .unmodelled = unknown_field_in(
              object, "",
              {"allowVolumeExpansion", "allowedTopologies", "apiVersion", "kind", "metadata",
               "mountOptions", "parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"})};
}

CsiNode read_csi_node(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  CsiNode node{.unmodelled = unknown_field_in(spec, "spec.", {"drivers"})};
  for (const Json driver : read.objects(spec, "drivers")) {
    const Json allocatable = read.object(driver, "allocatable");
    const std::string& name = node.drivers.emplace_back(read.text(driver, "name"));
    if (!allocatable["count"].is_null())
      node.attach_limits[name] = read.integer(allocatable, "count");
    if (node.unmodelled.empty())
      node.unmodelled = unknown_field_in(driver, "spec.drivers.",
                                         {"allocatable", "name", "nodeID", "topologyKeys"});
    if (node.unmodelled.empty())
      node.unmodelled = unknown_field_in(allocatable, "spec.drivers.allocatable.", {"count"});
  }
  return node;
}

CsiDriver read_csi_driver(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  return {.must_be_on_node = read.flag(spec, "preventPodSchedulingIfMissing"),
          .tracks_capacity = read.flag(spec, "storageCapacity"),
          .unmodelled = unknown_field_in(
              spec, "spec.",
              {"attachRequired", "fsGroupPolicy", "nodeAllocatableUpdatePeriodSeconds",
               "podInfoOnMount", "preventPodSchedulingIfMissing", "requiresRepublish",
               "seLinuxMount", "serviceAccountTokenInSecrets", "storageCapacity", "tokenRequests",
               "volumeLifecycleModes"})};
}

VolumeAttachment read_attachment(FieldReader& read, Json object) {
  const Json spec = read.object(object, "spec");
  return {.node = read.text(spec, "nodeName"),
          .attacher = read.text(spec, "attacher"),
          .volume = read.text(read.object(spec, "source"), "persistentVolumeName"),
          .terminating = !object["metadata"]["deletionTimestamp"].is_null(),
          .unmodelled = unknown_field_in(spec, "spec.", {"attacher", "nodeName", "source"})};
}

CatalogObject read_catalog_object(FieldReader& read, CatalogKind kind, Json object) {
  switch (kind) {
    case CatalogKind::kNamespace:
      break;
    case CatalogKind::kClaim:
      return read_claim(read, object);
    case CatalogKind::kVolume:
      return read_persistent_volume(read, object);
    case CatalogKind::kStorageClass:
      return read_storage_class(read, object);
    case CatalogKind::kCsiNode:
      return read_csi_node(read, object);
    case CatalogKind::kCsiDriver:
      return read_csi_driver(read, object);
    case CatalogKind::kAttachment:
      return read_attachment(read, object);
    case CatalogKind::kSlice:
      return read_dynamic_slice(object);
    case CatalogKind::kResourceClaim:
      return read_resource_claim(read, object);
    case CatalogKind::kClaimTemplate:
      return read_claim_template(read, object);
    case CatalogKind::kResourceSlice:
      return read_resource_slice(read, object);
    case CatalogKind::kDeviceClass:
      return read_device_class(read, object);
    case CatalogKind::kDeviceTaintRule:
      return read_device_taint_rule(read, object);
  }
  Namespace ns{.labels = read.labels(object["metadata"], "labels")};
  ns.labels.set(keys::kNamespaceName, object["metadata"]["name"].text());
  return ns;
}

}  // namespace

std::vector<std::string> paths_of(const CatalogResource& resource, std::string_view ns) {
  const std::string rest = ns.empty() ? std::string(resource.plural)
                                      : fmt::format("namespaces/{}/{}", ns, resource.plural);
  if (resource.group.empty()) return {"/api/v1/" + rest};
  const auto in = [&](std::string_view version) {
    return fmt::format("/apis/{}/{}/{}", resource.group, version, rest);
  };
  if (resource.id == CatalogKind::kDeviceTaintRule)
    return {in("v1"), in("v1beta2"), in("v1alpha3")};
  if (resource.is_for_devices()) return {in("v1"), in("v1beta2"), in("v1beta1")};
  return {in(resource.id == CatalogKind::kSlice ? "v1beta1" : "v1")};
}

std::string catalog_key(CatalogKind kind, Json object) {
  const Json metadata = object["metadata"];
  if (!resource_of(kind).namespaced) return std::string(metadata["name"].text());
  return fmt::format("{}/{}", metadata["namespace"].text(), metadata["name"].text());
}

std::expected<CatalogObject, std::string> decode_catalog_object(CatalogKind kind, Json object) {
  if (object["metadata"]["name"].text().empty()) return std::unexpected("metadata.name is missing");
  FieldReader read;
  CatalogObject decoded = read_catalog_object(read, kind, object);
  if (!read.fault().empty()) return std::unexpected(read.fault());
  std::visit([&](auto& each) { each.key = catalog_key(kind, object); }, decoded);
  return decoded;
}

}  // namespace slicepack
