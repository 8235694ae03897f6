#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/config.h"
#include "model/pod.h"
#include "workload/intent.h"

namespace slicepack::simulate {

// Single pods that have found no node. Finding that out takes a look at the whole cluster, which a
// pod that asks for the same, or for more, is spared.
class Misfits {
 public:
  // All that decides whether a single pod finds a node.
  struct Wish {
    int32_t priority = 0;
    bool may_preempt = true;
    std::string ns;
    Demand demand;
    CopyOnWrite<PodRules> rules;
    Labels labels;  // Only those that a rule may read.
  };

  explicit Misfits(Scoring scoring) : scoring_(std::move(scoring)) {}

  void add(Wish wish);
  [[nodiscard]] bool empty() const { return wishes_.empty(); }
  [[nodiscard]] bool rule_out(const Wish& wish) const;

  // Room may have come free.
  void clear() { wishes_.clear(); }
  // A pod has been bound, and may be the one that affinity or spread was waiting for.
  void forget_those_with_rules();

 private:
  [[nodiscard]] bool is_no_easier(const Wish& wish, const Wish& than) const;

  const Scoring scoring_;
  std::vector<Wish> wishes_;  // Oldest first.
};

}  // namespace slicepack::simulate
