#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

namespace slicepack {

// On what terms a team has some chips.
enum class Entitlement { kBorrowed, kGuaranteed, kBooked };

constexpr std::string_view name_of(Entitlement entitlement) {
  constexpr std::array<std::string_view, 3> kNames{"borrowed", "guaranteed", "booked"};
  return kNames[std::to_underlying(entitlement)];
}

// A group takes room only from a strictly lower tier. Tiers are totally ordered, so evictions
// cannot go in a circle.
struct Tier {
  bool guaranteed = false;  // Also true if `booked`.
  int32_t priority = 0;

  bool is_spare = false;  // A guaranteed spare gang ranks below every other guaranteed gang.
  bool booked = false;

  [[nodiscard]] Entitlement entitlement() const {
    if (booked) return Entitlement::kBooked;
    return guaranteed ? Entitlement::kGuaranteed : Entitlement::kBorrowed;
  }
  std::strong_ordering operator<=>(const Tier& other) const {
    return std::tie(booked, guaranteed, other.is_spare, priority) <=>
           std::tie(other.booked, other.guaranteed, is_spare, other.priority);
  }
  bool operator==(const Tier&) const = default;
};

inline Tier tier_of(Entitlement entitlement, int32_t priority, bool is_spare) {
  const bool guaranteed = entitlement != Entitlement::kBorrowed;
  return {guaranteed, priority, guaranteed && is_spare, entitlement == Entitlement::kBooked};
}

}  // namespace slicepack
