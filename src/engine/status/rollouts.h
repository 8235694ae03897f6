#pragma once

#include <map>

#include "engine/status/modules.h"

namespace slicepack::engine {

// Warns a Deployment, once for each generation, if its rollout strategy would break its gangs.
class Rollouts {
 public:
  explicit Rollouts(const StatusModules& modules) : modules_(modules) {}

  void review(const GangGroup& group);
  void on(const WorkloadChanged& event);

 private:
  const StatusModules& modules_;
  std::map<WorkloadRef, int64_t> warned_;  // The generation, by name.
};

}  // namespace slicepack::engine
