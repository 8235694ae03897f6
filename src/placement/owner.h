#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

namespace slicepack {

// Ids come from one counter, so they also tell which of two things is older. No id is used twice.
enum class PodId : uint64_t {};
enum class GroupId : uint64_t {};
enum class HoldId : uint64_t {};

// The owner of a load, whose loads are all freed together: a single pod, a gang or gang set, or a
// hold.
class OwnerId {
 public:
  OwnerId() = default;
  template <typename Id>
    requires std::is_enum_v<Id>
  constexpr OwnerId(Id id) : bits_((std::to_underlying(id) << kKindBits) | kind_of(id)) {}

  template <typename Id>
  [[nodiscard]] bool is() const {
    return (bits_ & ((1U << kKindBits) - 1)) == kind_of(Id());
  }
  template <typename Id>
  [[nodiscard]] std::optional<Id> as() const {
    return is<Id>() ? std::optional(Id(bits_ >> kKindBits)) : std::nullopt;
  }

  auto operator<=>(const OwnerId&) const = default;

 private:
  friend struct std::hash<OwnerId>;

  static constexpr unsigned kKindBits = 2;
  static constexpr uint64_t kind_of(PodId /*id*/) { return 1; }
  static constexpr uint64_t kind_of(GroupId /*id*/) { return 2; }
  static constexpr uint64_t kind_of(HoldId /*id*/) { return 3; }

  uint64_t bits_ = 0;
};

}  // namespace slicepack

template <>
struct std::hash<slicepack::OwnerId> {
  size_t operator()(slicepack::OwnerId id) const noexcept { return id.bits_; }
};
