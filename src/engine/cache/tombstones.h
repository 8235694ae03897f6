#pragma once

#include <deque>
#include <string>
#include <unordered_set>

#include "model/time.h"

namespace slicepack::engine {

// The UIDs of pods that were deleted lately, so that a late call cannot bring one back.
class Tombstones {
 public:
  void add(const std::string& uid, Time now) {
    if (uids_.insert(uid).second) by_age_.emplace_back(now, uid);
  }

  void expire(Time now) {
    for (; !by_age_.empty() && by_age_.front().first + kLifetime < now; by_age_.pop_front()) {
      uids_.erase(by_age_.front().second);
    }
  }

  [[nodiscard]] bool contains(const std::string& uid) const { return uids_.contains(uid); }

 private:
  static constexpr Duration kLifetime = std::chrono::minutes(10);

  std::unordered_set<std::string> uids_;
  std::deque<std::pair<Time, std::string>> by_age_;
};

}  // namespace slicepack::engine
