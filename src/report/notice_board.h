#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/effects.h"
#include "engine/status_summary.h"

namespace slicepack {

// Decides which events keep workloads' owners informed of their waiting gangs. Each gang or gang
// set has one event, which is rewritten as its reason, place in line or start time changes.
class NoticeBoard {
 public:
  // Limits on the writes: for one gang, and for all gangs together.
  static constexpr Duration kRewriteTime = std::chrono::seconds(10);
  static constexpr size_t kEventsPerReview = 10;

  // `assembly_time` is how long a started gang may lack pods before an event says so.
  explicit NoticeBoard(Duration assembly_time) : assembly_time_(assembly_time) {}

  // Takes every gang, at most once a second.
  std::vector<AnnounceWorkload> review(const std::vector<StatusSummary>& gangs, Time now);

 private:
  struct Entry {
    std::string reason;  // The event reason that the gang's state calls for.
    int present = 0;
    Time since;
    std::optional<AnnounceWorkload> written;
    Time written_at;
  };

  [[nodiscard]] bool is_due(const Entry& entry, const StatusSummary& gang, Time now) const;

  const Duration assembly_time_;
  std::map<std::string, Entry> entries_;
  uint64_t last_series_ = 0;
};

}  // namespace slicepack
