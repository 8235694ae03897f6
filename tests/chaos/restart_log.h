#pragma once

#include <set>

#include "chaos/precedence.h"

namespace slicepack::chaos {

// Which workloads one engine has seen fail, and so must keep room for. Throws Violation.
class RestartLog {
 public:
  // Before the new version of a pod takes the place of `old`.
  void show(const Placed& old, const SimPod& pod);
  void judge(const Decision& decision);

 private:
  std::set<const Workload*> running_;  // As of the last settle.
  std::set<const Workload*> failed_;   // Since they were last whole.
};

}  // namespace slicepack::chaos
