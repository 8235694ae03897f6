#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The objects, other than nodes, that say which devices and slices there are and who has them.
// Their keys are as in catalog_objects.h.

namespace slicepack {

// The name of the TPU driver, and of its DeviceClass.
inline constexpr std::string_view kTpuDriver = "tpu.google.com";

// GKE's Slice object.
struct DynamicSlice {
  std::string key;
  std::string uid;
  std::string formed_by;  // The label keys::kFormedBy.
  std::string accelerator;
  std::string topology;
  std::vector<std::string> partitions;
  bool ready = false;
  bool terminating = false;
  std::string failure;  // GKE's reason and message, if it has given up.

  bool operator==(const DynamicSlice&) const = default;
};

struct DeviceRequest {
  std::string device_class;
  std::optional<int64_t> count;  // Absent for all of a node's devices.

  bool operator==(const DeviceRequest&) const = default;
};

struct ResourceClaimTemplate {
  std::string key;
  std::vector<DeviceRequest> requests;
  bool is_selective = false;  // It has selectors, constraints or alternatives.

  bool operator==(const ResourceClaimTemplate&) const = default;
};

struct ResourceClaim : ResourceClaimTemplate {
  std::string version;  // Its resourceVersion.
  bool allocated = false;
  std::string node;                       // Where it is allocated, if that is one node.
  std::vector<std::string> reserved_for;  // UIDs.

  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceSlice {
  std::string key;
  std::string driver;
  std::string node;  // Empty for devices that are not local to one.
  std::string pool;
  int64_t generation = 0;  // Only a pool's highest counts.
  int64_t devices = 0;

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceClass {
  std::string key;
  std::string driver;             // Empty unless a selector plainly names one.
  std::string extended_resource;  // That it answers for.

  bool operator==(const DeviceClass&) const = default;
};

}  // namespace slicepack
