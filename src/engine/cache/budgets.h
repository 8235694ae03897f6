#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "model/pod.h"

namespace slicepack::engine {

// PodDisruptionBudgets.
class Budgets {
 public:
  using ByName = std::map<std::string, DisruptionBudget>;

  void put(DisruptionBudget budget);
  void remove(const std::string& ns, const std::string& name);
  // The names are "NAMESPACE/NAME".
  void retain(const std::unordered_set<std::string>& names);

  [[nodiscard]] const ByName& in(const std::string& ns) const;

 private:
  std::map<std::string, ByName> by_namespace_;
};

}  // namespace slicepack::engine
