#pragma once

#include <map>

#include "engine/status/rooms.h"

namespace slicepack::engine {

// Warns a Deployment, once for each version of its spec, if its strategy would break its gangs.
class Rollouts {
 public:
  explicit Rollouts(const StatusRooms& rooms) : rooms_(rooms) {}

  void review(const GangGroup& group);
  void on(const WorkloadChanged& event);

 private:
  const StatusRooms& rooms_;
  std::map<WorkloadRef, int64_t> warned_;  // The generation, by name.
};

}  // namespace slicepack::engine
