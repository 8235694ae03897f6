#pragma once

#include <vector>

#include "chaos/picture.h"

// What goes on even in a cluster without faults, and how far that reaches.
namespace slicepack::chaos {

// Whether the two can want room on one node.
bool share_nodes(const Workload& a, const Workload& b);

struct Unrest {
  // kube-scheduler refuses a pod on some nodes, so its gang keeps trying them.
  std::vector<const Workload*> refused;
  // Those of them that may evict for each try.
  std::vector<const Workload*> evicting;
  // Unstarted gangs, if the timeout is short enough for them to take turns at holding room.
  std::vector<const Workload*> starving;
  // Started gangs that lack the same room. Who gets what there is depends on who lacked it first.
  std::vector<const Workload*> competing;

  static Unrest of(const World& world);
};

bool reaches(const std::vector<const Workload*>& causes, const Workload& workload);

}  // namespace slicepack::chaos
