#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "model/capacity_objects.h"

namespace slicepack {

using DeviceSelector = std::function<bool(std::string_view driver, const Device& device)>;

// Compiles the part of CEL in which DeviceClasses are written:
//
//   device.driver == "dra.net" && has(device.attributes["dra.net"].rdma) &&
//       !(device.attributes["dra.net"].ifName in ["eth0", "eth1"])
//
// The subset has strings, whole numbers and booleans; && || ! and the comparisons; has(), `in`,
// .?NAME with orValue(); and startsWith, endsWith and contains. Any other expression gives nothing.
// A device on which CEL would report an error, such as for a missing attribute, does not match.
std::optional<DeviceSelector> compile_device_selector(std::string_view expression);

}  // namespace slicepack
