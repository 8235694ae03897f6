#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "engine/tier.h"
#include "model/time.h"

// Who has used how much chip time. A Duration here is that of one chip.
namespace slicepack::state {

// While any chip is in use, the accounts are stored at least this often.
inline constexpr Duration kUsageInterval = std::chrono::minutes(1);

// Keeps sums of chip time far from overflow.
inline constexpr int kMostChips = 10'000'000;

// Stands for the namespaces whose own rows did not fit.
inline constexpr std::string_view kOtherNamespaces = "(other)";

struct UsageRow {
  std::string team;  // Empty if there were no teams.
  std::string ns;
  std::string accelerator;
  Duration guaranteed{};
  Duration borrowed{};
  Duration booked{};
  int evictions = 0;

  [[nodiscard]] Duration total() const { return guaranteed + borrowed + booked; }
  void add(const UsageRow& other) {
    guaranteed += other.guaranteed;
    borrowed += other.borrowed;
    booked += other.booked;
    evictions += other.evictions;
  }
  bool operator==(const UsageRow&) const = default;
};

struct UsageDay {
  Time start;  // Midnight in UTC.
  std::vector<UsageRow> rows;

  [[nodiscard]] Time end() const { return start + std::chrono::days(1); }
  bool operator==(const UsageDay&) const = default;
};

struct ChipsInUse {
  std::string team;
  std::string ns;
  std::string accelerator;
  std::string resource;
  Entitlement entitlement = Entitlement::kBorrowed;
  int chips = 0;

  auto operator<=>(const ChipsInUse&) const = default;
};

// For fair share: chip time, halved in weight every half-life.
struct RecentUse {
  std::string ns;
  std::string resource;
  Duration time{};

  bool operator==(const RecentUse&) const = default;
};

struct Usage {
  Time counted_to;  // All below is as of then. Storing them together counts nothing twice.
  std::vector<ChipsInUse> in_use;
  std::vector<UsageDay> days;  // Oldest first: those that are not archived yet.
  std::vector<RecentUse> recent;

  bool operator==(const Usage&) const = default;
};

}  // namespace slicepack::state
