#pragma once

#include <array>
#include <string>
#include <string_view>

#include "model/pod_rules.h"

namespace slicepack {

// A type of volume that is built into Kubernetes, and that a CSI driver has taken over.
struct InTreeType {
  std::string_view field;     // In a pod's volume, or a PersistentVolume's spec.
  std::string_view id_field;  // Within that.
  std::string_view plugin;
  std::string_view driver;  // Empty if kube-scheduler counts its volumes toward no attach limit.

  [[nodiscard]] CsiVolume volume(std::string handle) const {
    return {std::string(driver), std::move(handle), /*is_in_tree=*/true};
  }
};

inline constexpr auto kInTreeTypes = std::to_array<InTreeType>({
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"azureFile", "shareName", "kubernetes.io/azure-file", ""},
    {"vsphereVolume", "volumePath", "kubernetes.io/vsphere-volume", ""},
    {"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"},
});

}  // namespace slicepack
