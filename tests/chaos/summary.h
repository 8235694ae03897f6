#pragma once

#include <set>
#include <string>
#include <vector>

#include "chaos/unrest.h"
#include "engine/engine.h"

namespace slicepack::chaos {

// An engine's gangs, slices and totals, to compare with those of its successor.
class Summary {
 public:
  Summary(const World& world, const Engine& engine);

  // Leaves out what the unrest lets history decide. `admitted` have had a pod bound in between.
  [[nodiscard]] std::string text(const Unrest& unrest = {},
                                 const std::set<const Workload*>& admitted = {}) const;

 private:
  // Each is upset more easily than the one before.
  enum class Topic { kHealth, kBindings, kReasons, kIdleRoom };
  struct Line {
    Topic topic = Topic::kHealth;
    Workload about;  // Only its hardware, and whether it may use any.
    std::string text;
  };

  std::vector<Line> lines_;
};

}  // namespace slicepack::chaos
