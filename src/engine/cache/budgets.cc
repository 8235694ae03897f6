#include "engine/cache/budgets.h"

namespace slicepack::engine {

void Budgets::put(DisruptionBudget budget) {
  DisruptionBudget& known = by_namespace_[budget.ns][budget.name];
  known = std::move(budget);
}

void Budgets::remove(const std::string& ns, const std::string& name) {
  by_namespace_[ns].erase(name);
  if (by_namespace_[ns].empty()) by_namespace_.erase(ns);
}

void Budgets::retain(const std::unordered_set<std::string>& names) {
  for (auto& [ns, budgets] : by_namespace_) {
    std::erase_if(budgets, [&](const auto& b) { return !names.contains(ns + "/" + b.first); });
  }
}

const Budgets::ByName& Budgets::in(const std::string& ns) const {
  static const ByName none;
  const auto found = by_namespace_.find(ns);
  return found == by_namespace_.end() ? none : found->second;
}

}  // namespace slicepack::engine
