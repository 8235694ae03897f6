#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/catalog_objects.h"
#include "model/node.h"
#include "model/pod.h"

namespace slicepack::simulate {

// A cluster, and the pods to place in it. Pods have distinct names and UIDs.
struct Scenario {
  std::vector<Node> nodes;
  CatalogSnapshot catalog;
  std::vector<DisruptionBudget> budgets;
  std::vector<Pod> settled;  // Bound, finished or terminating.
  // In input order. The pods of one workload arrive together.
  std::vector<std::vector<Pod>> arrivals;
  // For each arrival, the object of the input that it comes from.
  struct Origin {
    std::string kind;
    std::string name;
  };
  std::vector<Origin> origins;
  // From a follower's UID to its leader's. A follower is created only once its leader is bound.
  std::unordered_map<std::string, std::string> leaders;
  bool has_skipped_workload = false;
  std::vector<std::string> notes;  // What was skipped or assumed.
};

}  // namespace slicepack::simulate
