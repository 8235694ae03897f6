#pragma once

#include <optional>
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
  std::string unmodelled;  // Why only kube-scheduler can bind the pod, if so.
};

// A pod that had to make way.
struct Eviction {
  std::string ns;
  std::string name;
  std::string gang;  // Empty for a single pod.
  std::string cause;
};

enum class Evictions { kOff, kOn };

struct Outcome {
  std::vector<Placement> pods;                     // In input order.
  std::optional<std::vector<Eviction>> evictions;  // With Evictions::kOn, in their order.
  std::vector<std::string> notes;
  bool has_skipped_workload = false;  // Some workload's pods could not be worked out.

  [[nodiscard]] size_t placed() const;
};

// Runs the engine behind a kube-scheduler that accepts every node and an API server that never
// fails. Pods arrive by priority, then age. Victims end at once, and are not replaced. With
// Evictions::kOff nothing is evicted, whatever `config` says. Bookings and maintenance are judged
// by `clock`.
Outcome run(Scenario scenario, Config config, Evictions evictions = Evictions::kOff,
            std::optional<Time> clock = std::nullopt);

}  // namespace slicepack::simulate
