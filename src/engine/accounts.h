#pragma once

#include <map>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/usage.h"

namespace slicepack::engine {

// Adds up the chips that are in use over time: by day, and with a half-life for fair share.
class Accounts {
 public:
  using Key = std::pair<std::string, std::string>;  // A namespace and a resource.

  Accounts() = default;
  // A stored time that is far from `now` is not trusted.
  Accounts(const state::Usage& stored, Time now);

  // Counts the chips in use up to `time`. No period is counted twice.
  void count_to(Time time, Duration half_life);
  // Sets the chips that are in use from counted_to() on.
  void set_in_use(std::vector<state::ChipsInUse> in_use);
  void add_eviction(const state::ChipsInUse& victim);
  void forget_days_before(Time time);

  [[nodiscard]] Time counted_to() const { return counted_to_; }
  [[nodiscard]] const std::vector<state::ChipsInUse>& in_use() const { return in_use_; }
  // Each namespace that has used a resource lately, or does now.
  [[nodiscard]] auto users() const { return recent_ | std::views::keys; }
  // In chip-milliseconds, assuming that the chips in use do not change before `now`.
  [[nodiscard]] double recent_use(const Key& key, Time now, Duration half_life) const;
  [[nodiscard]] state::Usage stored() const;

 private:
  struct Recent {
    double time = 0;
    int64_t chips = 0;

    [[nodiscard]] double after(Duration span, Duration half_life) const;
  };
  using RowKey = std::tuple<std::string, std::string, std::string>;

  state::UsageRow& row_of(const state::ChipsInUse& use);

  Time counted_to_;
  std::vector<state::ChipsInUse> in_use_;
  std::map<Time, std::map<RowKey, state::UsageRow>> days_;
  std::map<Key, Recent> recent_;
};

// The days that are not archived, with the chips in use extrapolated toward `now`. The
// extrapolation stops a little after kUsageInterval, by when a running leader has stored a new
// count.
std::vector<state::UsageDay> days_until(const state::Usage& stored, Time now);

}  // namespace slicepack::engine
