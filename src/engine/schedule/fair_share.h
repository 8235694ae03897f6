#pragma once

#include <map>
#include <string>
#include <utility>

#include "engine/schedule/queue.h"

namespace slicepack::engine {

// Orders the teams, and then the namespaces of each team, by the chip time that they have had
// lately. TPUs and GPUs are counted apart. An instance is made for one pass, once the quota has
// been counted.
class FairShare {
 public:
  FairShare(const Workloads& workloads, const Quota& quota, const Queue& queue);

  [[nodiscard]] Share of(const Team* team, const std::string& ns, const ChipCount& wish) const;
  // Changes when the order does, which time alone can bring about.
  [[nodiscard]] uint64_t digest() const;

 private:
  const Quota& quota_;
  // By resource, and then by waiting namespace.
  std::map<std::string, std::map<std::string, Share>> shares_;
};

}  // namespace slicepack::engine
