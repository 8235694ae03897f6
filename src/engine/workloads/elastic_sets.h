#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/table.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"
#include "placement/reason.h"

namespace slicepack::engine {

// Why a further gang of a set that has not started may not start either.
why::SpareGang waiting_for_set(const GangGroup& extra);

// Says which gangs each elastic set can do without. A set's first gangs are one group, and each
// further gang is a group of its own. For each first gang that does not run, a further one counts
// toward the minimum, and the others are spare. This follows from the pods alone, so none of it is
// stored.
class ElasticSets {
 public:
  ElasticSets(const Facts& facts, WorkloadTable& workloads)
      : facts_(facts), workloads_(workloads) {}

  // Sets Workload::elastic for all the set's groups, and has those reviewed for which it changes.
  void review(const Workload& workload);
  void forget(GroupId group);
  // The group has got room, or let go of it. Gangs that wait for its start are reviewed.
  void note_room_of(GroupId group);

  // The other started groups of the set, which are of no use without this one. Empty for a spare
  // gang.
  [[nodiscard]] std::vector<GroupId> dependants_of(GroupId group) const;

 private:
  // As of the group's last review.
  struct Part {
    bool is_extra = false;
    bool is_started = false;
    int32_t priority = 0;
    int min = 0;
    int stopped = 0;          // Its gangs that do not run, and that others can replace.
    bool lacks_head = false;  // The same, for a gang that none can.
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
