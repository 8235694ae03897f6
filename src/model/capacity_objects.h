#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/labels.h"

// The objects, other than nodes, that say which devices and slices exist and who has them. Each
// `key` has the form that catalog_objects.h describes.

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
  bool in_doubt = false;  // Not ready only because GKE, or we, cannot tell the Slice's health.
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
  // A field that decides which devices match, and that we do not evaluate, such as
  // "spec.devices.constraints". Empty if there is none.
  std::string unmodelled_field;
  // The claim may do without the devices that `requests` lists, or share them.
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
  std::string node;                       // Where the claim is allocated, if that is one node.
  std::vector<std::string> reserved_for;  // UIDs.
  std::vector<DeviceId> devices;          // The devices allocated to the claim.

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

// Here and below, `unmodelled` says what we do not model of an object. It is worded to follow the
// object's name: "has the unknown field spec.example". Empty if everything is modelled.
struct ResourceSlice {
  std::string key;
  std::string driver;
  std::string node;  // Empty for devices that are not local to one node.
  std::string pool;
  int64_t generation = 0;  // Only the slices of a pool's highest generation count.
  std::vector<Device> devices;
  std::string unmodelled;

  bool operator==(const ResourceSlice&) const = default;
};

struct DeviceClass {
  std::string key;
  std::string driver;                  // Empty unless a selector plainly names one.
  std::string extended_resource;       // The extended resource that the class provides.
  std::vector<std::string> selectors;  // In CEL.
  std::string unmodelled;

  bool operator==(const DeviceClass&) const = default;
};

struct DeviceTaintRule {
  std::string key;
  bool bars = false;  // The rule has a selector, and an effect that keeps claims off a device.
  DeviceId devices;   // An empty part stands for any.
  std::string device_class;
  std::vector<std::string> selectors;
  std::string unmodelled;

  bool operator==(const DeviceTaintRule&) const = default;
};

}  // namespace slicepack
