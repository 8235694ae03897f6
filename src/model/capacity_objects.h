#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

// The objects, other than nodes, that say which devices and slices there are and who has them.
// Their keys are as in catalog_objects.h.

namespace slicepack {

// The name of the TPU driver, and of its DeviceClass.
inline constexpr std::string_view kTpuDriver = "tpu.google.com";

// The workload for which another controller has made a Slice. Either part may be unknown.
struct SliceOwner {
  std::string ns;
  std::string name;

  bool operator==(const SliceOwner&) const = default;
};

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
  std::string failure;    // GKE's reason and message, if it has given up.
  bool in_doubt = false;  // It is not ready only in that GKE, or we, cannot tell how it is.
  std::optional<SliceOwner> owner;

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
  // A field that decides which devices will do, and that we do not evaluate:
  // "spec.devices.constraints". Empty if there is none.
  std::string unmodelled_field;
  // It may do without the devices that `requests` lists, or share them.
  bool is_flexible = false;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

struct DeviceId {
  std::string driver;
  std::string pool;
  std::string name;

  bool operator==(const DeviceId&) const = default;
};

struct ResourceClaim : ResourceClaimTemplate {
  std::string version;  // Its resourceVersion.
  bool allocated = false;
  std::string node;                       // Where it is allocated, if that is one node.
  std::vector<std::string> reserved_for;  // UIDs.
  std::vector<DeviceId> devices;          // Those that it has been allocated.

  bool operator==(const ResourceClaim&) const = default;
};

struct Device {
  // The first character of an attribute's value.
  enum Type : char { kBool = 'b', kInt = 'i', kString = 's', kOther = '?' };

  std::string name;
  Labels attributes;     // By "DOMAIN/NAME".
  bool tainted = false;  // With an effect that keeps claims off it.

  bool operator==(const Device&) const = default;
};

// Here and below, `unmodelled` is what we do not model of an object, to follow its name: "has the
// unknown field spec.example". It is empty if there is nothing.
struct ResourceSlice {
  std::string key;
  std::string driver;
  std::string node;  // Empty for devices that are not local to one.
  std::string pool;
  int64_t generation = 0;  // Only a pool's highest counts.
  std::vector<Device> devices;
  std::string unmodelled;

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceClass {
  std::string key;
  std::string driver;                  // Empty unless a selector plainly names one.
  std::string extended_resource;       // That it answers for.
  std::vector<std::string> selectors;  // In CEL.
  std::string unmodelled;

  bool operator==(const DeviceClass&) const = default;
};

struct DeviceTaintRule {
  std::string key;
  bool bars = false;  // It has a selector, and an effect that keeps claims off a device.
  DeviceId devices;   // An empty part stands for any.
  std::string device_class;
  std::vector<std::string> selectors;
  std::string unmodelled;

  bool operator==(const DeviceTaintRule&) const = default;
};

}  // namespace slicepack
