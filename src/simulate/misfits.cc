#include "simulate/misfits.h"

#include <algorithm>
#include <tuple>

#include "placement/scores.h"

namespace slicepack::simulate {
namespace {

constexpr size_t kMostMisfits = 64;

}  // namespace

bool Misfits::is_no_easier(const Wish& wish, const Wish& than) const {
  const auto rest = [](const Wish& each) {
    return std::tie(each.priority, each.may_preempt, each.ns, each.demand.tolerations,
                    each.demand.options, each.rules, each.labels);
  };
  const Resources& more = wish.demand.requests;
  const Resources& less = than.demand.requests;
  // More chips can suit a host better, and asking for a scarce resource opens the room kept for it.
  return more.covers(less) && more.tpus() == less.tpus() &&
         scarce_in(scoring_, more) == scarce_in(scoring_, less) && rest(wish) == rest(than);
}

void Misfits::add(Wish wish) {
  std::erase_if(wishes_, [&](const Wish& known) { return is_no_easier(known, wish); });
  if (wishes_.size() == kMostMisfits) wishes_.erase(wishes_.begin());
  wishes_.push_back(std::move(wish));
}

bool Misfits::rule_out(const Wish& wish) const {
  return std::ranges::any_of(wishes_, [&](const Wish& known) { return is_no_easier(wish, known); });
}

void Misfits::forget_those_with_rules() {
  std::erase_if(wishes_, [](const Wish& wish) { return *wish.rules != PodRules(); });
}

}  // namespace slicepack::simulate
