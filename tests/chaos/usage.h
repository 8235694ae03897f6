#pragma once

#include <map>
#include <string>

#include "chaos/replica.h"

// The usage accounts, and the fair share that follows from them.
namespace slicepack::chaos {

struct UsageReading {
  Time at;
  std::map<std::string, Duration> by_namespace;
  int evictions = 0;

  static UsageReading of(const World& world, const Replica& leader);
  bool operator==(const UsageReading&) const = default;
};

// For a time since `before` in which no pod has come or gone.
void audit_usage(const World& world, const Replica& leader, const UsageReading& before);

// Compares the workloads' teams, or their namespaces if they are teammates. Goes by the stored
// accounts, which audit_usage checks.
bool has_surely_used_less(const World& world, const Workload& one, const Workload& other);

}  // namespace slicepack::chaos
