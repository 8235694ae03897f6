#pragma once

#include <set>
#include <string>
#include <string_view>

#include "engine/workloads/facts.h"

namespace slicepack::engine {

// The fleet's accelerator that `name` is most likely a typo for. Empty if the fleet has none.
std::string nearest_accelerator(const Fleet& fleet, std::string_view name);

// Warns, once for each cause, of teams' settings that the fleet does not bear out.
class QuotaCheck {
 public:
  void run(const Facts& facts);
  // By how much the guarantees exceed the fleet, for each accelerator that is guaranteed.
  [[nodiscard]] const Chips& overcommitted() const { return overcommitted_; }

 private:
  Chips overcommitted_;
  std::set<std::pair<std::string, std::string>> unknown_;  // Team and accelerator.
};

}  // namespace slicepack::engine
