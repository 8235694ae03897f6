#pragma once

#include <string>
#include <vector>

#include "model/config.h"
#include "simulate/scenario.h"

namespace slicepack::simulate {

// What became of one unbound pod. What does not apply is empty.
struct Placement {
  std::string ns;
  std::string name;
  std::string node;
  std::string gang;
  std::string slice;
  std::string reason;
};

struct Outcome {
  std::vector<Placement> pods;  // In input order.
  std::vector<std::string> notes;

  [[nodiscard]] size_t placed() const;
};

// Runs the engine behind a kube-scheduler that accepts every node and an API server that never
// fails. Pods arrive by priority, then age. Nothing is evicted, whatever `config` says.
Outcome run(Scenario scenario, Config config);

}  // namespace slicepack::simulate
