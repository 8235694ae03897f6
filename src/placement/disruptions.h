#pragma once

#include <algorithm>
#include <compare>
#include <utility>
#include <vector>

#include "model/pod.h"

namespace slicepack {

// How many pods some victims take from each disruption budget. Victims that are each within a
// budget can break it together, so violations are counted only on the sum. A Disruptions must not
// outlive the budgets.
class Disruptions {
 public:
  void add(const DisruptionBudget& budget, int pods = 1) {
    auto known = std::ranges::find(taken_, &budget, &Taken::first);
    if (known == taken_.end()) known = taken_.insert(known, {&budget, 0});
    const int allowed = std::max(budget.disruptions_allowed, 0);
    violations_ -= std::max(known->second - allowed, 0);
    known->second += pods;
    violations_ += std::max(known->second - allowed, 0);
  }
  Disruptions& operator+=(const Disruptions& other) {
    for (const auto& [budget, pods] : other.taken_) add(*budget, pods);
    return *this;
  }

  // By violations alone.
  auto operator<=>(const Disruptions& other) const { return violations_ <=> other.violations_; }
  bool operator==(const Disruptions& other) const { return violations_ == other.violations_; }

 private:
  using Taken = std::pair<const DisruptionBudget*, int>;

  std::vector<Taken> taken_;
  int violations_ = 0;
};

}  // namespace slicepack
