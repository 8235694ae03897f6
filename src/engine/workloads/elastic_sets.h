#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/table.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"
#include "placement/reason.h"

namespace slicepack::engine {

// The reason for an extra gang to wait while its elastic set has not started.
why::SpareGang waiting_for_set(const GangGroup& extra);

// Says which gangs each elastic set can do without. A set's first gangs are one group, and each
// extra gang is a group of its own. For each first gang that does not run, one extra gang counts
// toward the minimum. The other extra gangs are spare. This follows from the pods alone, so none of
// it is stored.
class ElasticSets {
 public:
  ElasticSets(const Facts& facts, WorkloadTable& workloads)
      : facts_(facts), workloads_(workloads) {}

  // Sets Workload::elastic for all the set's groups, and has each changed group reviewed.
  void review(const Workload& workload);
  void forget(GroupId group);
  // The group has got or released room. The extra gangs that wait for it to start are reviewed.
  void note_room_of(GroupId group);

  // The other started groups of the set, which are of no use without `group`. Empty for a spare
  // gang.
  [[nodiscard]] std::vector<GroupId> dependants_of(GroupId group) const;

 private:
  // One group of a set, as of that group's last review.
  struct Part {
    bool is_extra = false;
    bool is_started = false;
    int32_t priority = 0;
    int min = 0;
    int stopped = 0;          // Gangs that do not run, and that extra gangs can replace.
    bool lacks_head = false;  // A gang that no extra gang can replace does not run.
    std::string name;
  };
  using Parts = std::map<GroupId, Part>;

  [[nodiscard]] Part part_of(const Workload& workload) const;
  void assign(const Parts& parts);

  const Facts& facts_;
  WorkloadTable& workloads_;
  std::map<std::string, Parts> sets_;
  Table<GroupId, std::string> keys_;
};

}  // namespace slicepack::engine
