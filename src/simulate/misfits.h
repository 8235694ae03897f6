#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/config.h"
#include "model/pod.h"
#include "workload/intent.h"

namespace slicepack::simulate {

// Remembers the single pods that fit no node. Finding that out costs a scan of the cluster, which
// is skipped for a later pod that asks for the same or more.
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

  // Call when room may have come free.
  void clear() { wishes_.clear(); }
  // Call after a binding: affinity or spread may have been waiting for the bound pod.
  void forget_those_with_rules();

 private:
  [[nodiscard]] bool is_no_easier(const Wish& wish, const Wish& than) const;

  const Scoring scoring_;
  std::vector<Wish> wishes_;  // Oldest first.
};

}  // namespace slicepack::simulate
