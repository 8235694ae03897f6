#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/effects.h"
#include "engine/status_summary.h"
#include "report/tenant_report.h"

namespace slicepack {

struct FleetFacts {
  std::vector<Team> teams;
  std::vector<std::string> namespaces;  // All that exist. Empty if that is not known.
  std::vector<ChipUsage> usage;
  std::vector<ShapeTotal> shapes;
};

// Decides which events keep each tenant's report fresh. A namespace has one report event if a team
// lists the namespace, or if the namespace has had a gang or used chips within a day.
class TenantBoard {
 public:
  // Limits on the writes: for a namespace with gangs, for an idle namespace, and for all together.
  static constexpr Duration kRewriteTime = std::chrono::seconds(10);
  static constexpr Duration kIdleRewriteTime = std::chrono::minutes(1);
  static constexpr size_t kEventsPerReview = 10;

  explicit TenantBoard(std::string scheduler) : scheduler_(std::move(scheduler)) {}

  std::vector<AnnounceWorkload> review(const FleetFacts& facts,
                                       const std::vector<StatusSummary>& gangs, Time now);

 private:
  struct Entry {
    Time active_at;  // When the namespace last had a gang or used chips.
    Time written_at;
    uint64_t written = 0;  // A digest of the report.
    int count = 1;
  };

  const std::string scheduler_;
  std::map<std::string, Entry> entries_;  // By namespace.
};

}  // namespace slicepack
