#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace slicepack {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kPods = "pods";
inline constexpr std::string_view kTpu = "google.com/tpu";
inline constexpr std::string_view kGpu = "nvidia.com/gpu";
// Every DeviceClass provides an extended resource, named by this prefix and the class's name.
inline constexpr std::string_view kClassPrefix = "deviceclass.resource.kubernetes.io/";
// The suffix of a synthetic resource, which keeps a claim for all of a node's devices of one class
// apart from other claims for that class. See engine::Inventory.
inline constexpr std::string_view kWholeSuffix = " (all its devices)";

// Amounts by resource name, in the units of parse_amount. An absent name is zero.
class Resources {
 public:
  Resources() = default;
  Resources(std::initializer_list<std::pair<std::string_view, int64_t>> amounts);

  [[nodiscard]] int64_t get(std::string_view name) const;
  [[nodiscard]] int64_t tpus() const { return common_[kTpuSlot]; }
  void set(std::string_view name, int64_t amount);

  // Calls visit(name, amount) for each amount that is not zero, in a fixed order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0; i < kCommon.size(); ++i) {
      if (common_[i] != 0) visit(kCommon[i], common_[i]);
    }
    for (const auto& [name, amount] : other_) visit(std::string_view(name), amount);
  }

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  // Each amount becomes the larger of the two (raise_to), or the smaller (lower_to).
  void raise_to(const Resources& other);
  void lower_to(const Resources& other);

  // How many times `request` fits. As in kube-scheduler, only the requested resources count.
  [[nodiscard]] int64_t times_fitting(const Resources& request) const;
  [[nodiscard]] bool covers(const Resources& request) const { return !shortage(request); }
  // The first resource of `request` that does not fit.
  [[nodiscard]] std::optional<std::string_view> shortage(const Resources& request) const;

  bool operator==(const Resources&) const = default;

 private:
  // Kept inline, so that the usual pod and node need no allocation.
  static constexpr std::array<std::string_view, 5> kCommon{kTpu, kCpu, kMemory, "ephemeral-storage",
                                                           kPods};
  static constexpr size_t kTpuSlot = 0;

  std::array<int64_t, kCommon.size()> common_{};
  std::vector<std::pair<std::string, int64_t>> other_;  // Sorted by name, without zeros.
};

// "4 google.com/tpu, 500m cpu", leaving out the pod slot.
std::string describe(const Resources& resources);

}  // namespace slicepack
