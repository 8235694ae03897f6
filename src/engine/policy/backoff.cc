#include "engine/policy/backoff.h"

#include <algorithm>

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstBackoff = 10s;
constexpr Duration kLongestBackoff = 10min;
// Other places to try after a refusal, before backing off.
constexpr int kMaxRefusedPlans = 3;
// A host can be on offer only until the other members arrive, so ending a back-off for its sake
// must not go on for ever.
constexpr int kMaxCutShort = 2;

}  // namespace

bool Backoffs::count_refused_plan(GroupId group) {
  return ++groups_[group].refused_plans <= kMaxRefusedPlans;
}

void Backoffs::begin(GroupId group, bool evicted_in_vain) {
  Backoff& backoff = groups_[group];
  const Duration first = std::min(kFirstBackoff, context_.config.assemble_timeout);
  backoff.until = context_.now() + doubled(first, backoff.count++, kLongestBackoff);
  backoff.trusted_at = backoff.until + kLongestBackoff;
  backoff.evicted_in_vain = evicted_in_vain;
  backoff.refused_plans = 0;
  backoff.avoided_slices.clear();
}

void Backoffs::begin_after_refused_binding(GroupId group, why::BindingRefused cause,
                                           bool evicted_in_vain) {
  Backoff& backoff = groups_[group];
  if (backoff.until > context_.now()) return;
  backoff.cause = std::move(cause);
  backoff.until = context_.now() + doubled(1s, backoff.count++, kLongestBackoff);
  if (evicted_in_vain) note_eviction_in_vain(group);
}

void Backoffs::note_eviction_in_vain(GroupId group) {
  Backoff& backoff = groups_[group];
  backoff.evicted_in_vain = true;
  backoff.trusted_at = std::max(backoff.until, context_.now()) + kLongestBackoff;
}

void Backoffs::cut_short(GroupId group) {
  Backoff& backoff = groups_[group];
  if (backoff.count <= kMaxCutShort) backoff.until = std::min(backoff.until, context_.now());
}

void Backoffs::avoid(GroupId group, const std::string& slice_key) {
  groups_[group].avoided_slices.insert(slice_key);
}

void Backoffs::stop_avoiding(GroupId group) { groups_[group].avoided_slices.clear(); }

}  // namespace slicepack::engine
