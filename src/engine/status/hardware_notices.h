#pragma once

#include <set>
#include <utility>

#include "engine/core/events.h"
#include "engine/core/table.h"
#include "engine/status/modules.h"

namespace slicepack::engine {

// Warns running gangs of the maintenance that will stop them, and logs each suspect host.
class HardwareNotices {
 public:
  explicit HardwareNotices(const StatusModules& modules) : modules_(modules) {}

  // Writes an event a day ahead, and another an hour ahead, as events expire.
  void review(const GangGroup& group);
  void forget(GroupId group) { told_.erase(group); }
  void on(const HostHistoryChanged& event);

 private:
  const StatusModules& modules_;
  Table<GroupId, std::pair<Time, Duration>> told_;  // The date, and how long ahead.
  std::set<HostId> suspects_;
};

}  // namespace slicepack::engine
