#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/status_summary.h"

namespace slicepack {

// Decides whose controllers to read: once for a Job that waits, as it may have a deadline, and ever
// more rarely for a gang that lacks pods.
class Inquiries {
 public:
  static constexpr size_t kPerReview = 5;

  struct Inquiry {
    const StatusSummary* gang;
    bool first = false;  // No gang of its set has been asked about before.
  };

  // Takes every gang, at most once a second. The result points into `gangs`.
  std::vector<Inquiry> review(const std::vector<StatusSummary>& gangs, Time now);

 private:
  struct Entry {
    int present = -1;
    Time next;
    Duration pause{};
    bool asked = false;
  };

  std::map<std::string, Entry> entries_;  // By the first member's UID.
};

}  // namespace slicepack
