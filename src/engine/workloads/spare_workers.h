#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/core/table.h"
#include "engine/workloads/facts.h"
#include "engine/workloads/workload.h"

namespace slicepack::engine {

// An elastic Kubeflow job is a gang of its minimum, and a gang of one for each extra worker. The
// job trains on if those workers make up for the members that the gang has lost.
class SpareWorkers {
 public:
  explicit SpareWorkers(const Facts& facts) : facts_(facts) {}

  // Sets Workload::has_spare_workers. Has the job's gang reviewed when a worker starts or stops.
  void review(Workload& workload);
  void forget(GroupId group);

 private:
  struct Job {
    std::set<GroupId> running;  // The job's spare workers.
    std::set<GroupId> damaged;  // The job's gang, if that lacks members.
  };

  void review_damaged(const Job& job) const;

  const Facts& facts_;
  std::map<std::string, Job> jobs_;
  Table<GroupId, std::string> keys_;
};

}  // namespace slicepack::engine
