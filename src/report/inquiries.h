#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/status_summary.h"

namespace slicepack {

// Decides which gangs' controllers to read: once for a waiting Job, which may have a deadline, and
// with back-off for a gang that lacks pods.
class Inquiries {
 public:
  static constexpr size_t kPerReview = 5;

  struct Inquiry {
    const StatusSummary* gang;
    // The first inquiry about the gang, and the gang speaks for its set, if any.
    bool first = false;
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
