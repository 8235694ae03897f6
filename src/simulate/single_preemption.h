#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "model/pod.h"

namespace slicepack::simulate {

// The engine evicts only for gangs. For a single pod kube-scheduler chooses the victims, and the
// engine may veto them. This plays kube-scheduler's part, without its care for disruption budgets.
class SinglePreemption {
 public:
  // Call for each bound pod.
  void add(const Pod& pod);

  // The pods of lower priority, all on one node, whose eviction makes room. Empty if there are
  // none.
  std::vector<PodRef> victims_for(const Pod& preemptor, Engine& engine, Time now);

 private:
  struct Running {
    PodRef ref;
    int32_t priority = 0;
    Time started;
  };
  using Victims = std::vector<const Running*>;

  std::map<std::string, std::vector<Running>> by_node_;
  int32_t lowest_priority_ = INT32_MAX;  // Of all the pods that have been added.
};

}  // namespace slicepack::simulate
