#include "placement/scores.h"

#include <algorithm>
#include <cmath>

#include "model/keys.h"
#include "model/quantity.h"

namespace slicepack {
namespace {

// An exact name wins, then the longest prefix.
const FitResource* rule_for(const Scoring& scoring, std::string_view name) {
  const FitResource* best = nullptr;
  for (const FitResource& rule : scoring.fit) {
    const std::string_view pattern = rule.pattern;
    if (pattern == name) return &rule;
    if (pattern.ends_with('*') && name.starts_with(pattern.substr(0, pattern.size() - 1)) &&
        (best == nullptr || pattern.size() > best->pattern.size())) {
      best = &rule;
    }
  }
  return best;
}

}  // namespace

uint32_t scarce_in(const Scoring& scoring, const Resources& request) {
  uint32_t bits = 0;
  for (size_t i = 0; i < scoring.scarce.size(); ++i) {
    if (request.get(scoring.scarce[i].name) > 0) bits |= 1U << i;
  }
  return bits;
}

uint32_t scarce_on(const Scoring& scoring, const Node& node) {
  Resources has = node.allocatable;
  if (node.labels.contains(keys::kTpuAccelerator)) has.set(kTpu, 1);
  if (node.labels.contains(keys::kGpuAccelerator)) has.set(kGpu, 1);
  return scarce_in(scoring, has);
}

double avoidance(const Scoring& scoring, uint32_t unused) {
  double wasted = 0;
  double total = 0;
  for (size_t i = 0; i < scoring.scarce.size(); ++i) {
    total += scoring.scarce[i].weight;
    if ((unused >> i & 1U) != 0) wasted += scoring.scarce[i].weight;
  }
  return total > 0 ? 1 - (wasted / total) : 1;
}

double fit(const Scoring& scoring, const Resources& request, const Resources& allocatable,
           const Resources& free) {
  double sum = 0;
  double weights = 0;
  bool overflows = false;
  request.for_each([&](std::string_view name, int64_t amount) {
    const FitResource* rule = rule_for(scoring, name);
    // The pod slot is not something that the pod asked for, so no wildcard pattern matches it.
    if (rule == nullptr || (name == kPods && rule->pattern != kPods)) return;
    weights += rule->weight;
    const int64_t capacity = allocatable.get(name);
    if (capacity <= 0) return;
    overflows |= amount > free.get(name);
    const double left =
        static_cast<double>(free.get(name) - amount) / static_cast<double>(capacity);
    sum += rule->weight * (rule->strategy == FitStrategy::kMostAllocated ? 1 - left : left);
  });
  return overflows || weights <= 0 ? 0 : sum / weights;
}

int score(const Scoring& scoring, double avoidance, double fit) {
  const double weights = scoring.avoidance_weight + scoring.fit_weight;
  if (weights <= 0) return 0;
  const double mean =
      ((scoring.avoidance_weight * avoidance) + (scoring.fit_weight * fit)) / weights;
  // The small addend keeps an exact half from rounding down after a binary rounding error.
  return static_cast<int>(std::lround((kMaxScore * mean) + 1e-9));
}

int64_t room_for(const Scoring& scoring, const Resources& request, const Resources& free) {
  const auto reserves = [](const ScarceResource& r) { return r.reserve_per_unit != Resources(); };
  if (std::ranges::none_of(scoring.scarce, reserves) || scarce_in(scoring, request) != 0) {
    return free.times_fitting(request);
  }
  Resources left = free;
  bool short_of_reserve = false;
  for (const ScarceResource& resource : scoring.scarce) {
    const int64_t idle = free.get(resource.name);
    if (idle <= 0) continue;
    resource.reserve_per_unit.for_each([&](std::string_view name, int64_t each) {
      left.set(name, left.get(name) - (each > kMaxAmount / idle ? kMaxAmount : each * idle));
      short_of_reserve |= left.get(name) < 0;
    });
  }
  return short_of_reserve ? 0 : left.times_fitting(request);
}

}  // namespace slicepack
