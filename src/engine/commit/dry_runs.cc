#include "engine/commit/dry_runs.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPassLasts = 15s;
constexpr Duration kDenialLasts = 60s;
// A webhook that is down makes the API server answer 500, for as long as it is down.
constexpr int kMaxUnanswered = 5;

}  // namespace

bool DryRuns::vouch_for(const Pods& pods, GroupId asker) {
  if (std::ranges::any_of(pods, [this](const PodRecord* pod) { return is_denied(pod->id); })) {
    return false;
  }
  const auto has_passed = [this](const PodRecord* pod) {
    return allowed_until_.get(pod->id) > context_.now();
  };
  if (std::ranges::all_of(pods, has_passed)) return true;
  Asker& state = askers_[asker];
  if (state.waiting || !context_.agenda.due(asker, state.not_before)) return false;
  state.waiting = true;
  // All of them, so that their passes end together.
  const auto id = context_.new_id<DryRunId>();
  Run& run = runs_[id] = {asker};
  DryRun effect{.id = std::to_underlying(id)};
  for (const PodRecord* pod : pods) {
    run.pods.push_back(pod->id);
    effect.pods.push_back(pod->pod.ref);
  }
  context_.emit(std::move(effect));
  return false;
}

void DryRuns::done(DryRunId id, WriteResult result, std::span<const Denial> denials) {
  const auto ended = runs_.extract(id);
  if (ended.empty()) return;
  const Run& run = ended.mapped();
  const Time now = context_.now();
  const bool gives_up = askers_.get(run.asker).failures >= kMaxUnanswered && !denials.empty();
  for (const Denial& denial : denials) {
    const PodRecord* record = cache_.find(denial.uid);
    if (record == nullptr || (!denial.definite && !gives_up)) continue;
    denied_[record->id] = {denial.error, now + kDenialLasts};
    context_.agenda.review(record->id);
  }
  const bool answered = result != WriteResult::kUnknown || gives_up;
  for (const PodId pod : run.pods) {
    if (answered && cache_.find(pod) != nullptr) allowed_until_[pod] = now + kPassLasts;
  }
  Asker* asker = askers_.find(run.asker);
  if (asker == nullptr) return;
  if (answered) {
    *asker = {};
  } else {
    *asker = {.failures = asker->failures + 1,
              .not_before = now + doubled(200ms, asker->failures, 30s)};
  }
  context_.publish(DryRunEnded{run.asker});
}

void DryRuns::review(const PodRecord& record) {
  const auto denial = denied_.find(record.id);
  if (denial == denied_.end() || !context_.agenda.due(record.id, denial->second.until)) return;
  denied_.erase(denial);
  context_.publish(DenialEnded());
}

void DryRuns::forget(PodId pod) {
  allowed_until_.erase(pod);
  if (denied_.erase(pod) > 0) context_.publish(DenialEnded());
}

void DryRuns::check_invariants() const {
  for (const auto& [pod, denial] : denied_) {
    invariant(cache_.find(pod) != nullptr && denial.until > context_.now(),
              "commit: a denial ends with its time or its pod");
  }
}

}  // namespace slicepack::engine
