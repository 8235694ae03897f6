#pragma once

#include <span>
#include <string_view>

namespace slicepack::fuzz {

// Feeds any bytes to one parser, and throws if its result breaks a promise.
struct Target {
  std::string_view name;  // Also its folder under corpus/.
  void (*run)(std::string_view input);
};

std::span<const Target> targets();

}  // namespace slicepack::fuzz
