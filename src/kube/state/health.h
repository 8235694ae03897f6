#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "kube/waiting.h"

namespace slicepack::state {

enum class Problem {
  // History was lost. These are shown for Health::kLossShownFor.
  kMissing,
  kDamaged,
  kUnread,
  // These are shown while they last.
  kNewer,
  kForbidden,
  kFailing,
  kTooLarge,
  kNotArchived,
};

inline constexpr std::array kProblems{Problem::kMissing,  Problem::kDamaged,    Problem::kUnread,
                                      Problem::kNewer,    Problem::kForbidden,  Problem::kFailing,
                                      Problem::kTooLarge, Problem::kNotArchived};

// A short fixed word, for metrics.
std::string_view name_of(Problem problem);

// What is wrong with the stored state. Logs each loss, and the start and end of each problem that
// lasts. Not thread-safe.
class Health {
 public:
  static constexpr std::chrono::minutes kLossShownFor{15};

  explicit Health(std::string config_map) : config_map_(std::move(config_map)) {}

  void raise(Problem problem, std::string_view detail, Clock::time_point now);
  void clear(Problem problem);
  void set_stored_bytes(size_t bytes) { stored_bytes_ = bytes; }
  // A standby stores nothing, so it has no problem that lasts.
  void stand_by();

  [[nodiscard]] bool has(Problem problem, Clock::time_point now) const;
  [[nodiscard]] size_t stored_bytes() const { return stored_bytes_; }

 private:
  std::string config_map_;
  std::array<Clock::time_point, kProblems.size()> shown_until_{};
  size_t stored_bytes_ = 0;
};

}  // namespace slicepack::state
