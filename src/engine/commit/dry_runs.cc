#include "engine/commit/dry_runs.h"

#include <algorithm>
#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPassLasts = 15s;
constexpr Duration kDenialLasts = 60s;
constexpr Duration kDenialIsQuoted = 10min;
// A webhook that is down makes the API server answer 500, for as long as it is down.
constexpr int kMaxUnanswered = 5;

}  // namespace

bool DryRuns::have_passed(const Pods& victims, std::span<const Bind> bindings) const {
  const auto can_go = [this](const PodRecord* pod) {
    return evictable_until_.get(pod->id) > context_.now();
  };
  const auto can_come = [this](const Bind& binding) {
    return bindable_until_.get(cache_.find(binding.pod.uid)->id) > context_.now();
  };
  return std::ranges::all_of(victims, can_go) && std::ranges::all_of(bindings, can_come);
}

bool DryRuns::vouch_for(const Pods& victims, std::vector<Bind> bindings, GroupId asker) {
  if (std::ranges::any_of(victims, [this](const PodRecord* pod) { return is_denied(pod->id); })) {
    return false;
  }
  if (have_passed(victims, bindings)) return true;

  Asker& state = askers_[asker];
  if (state.waiting || !context_.agenda.due(asker, state.not_before)) return false;
  state.waiting = true;
  // Tries every pod, even those that have passed lately, so that all results expire together.
  const auto id = context_.new_id<DryRunId>();
  Run& run = runs_[id] = {.asker = asker};
  for (const Bind& binding : bindings) run.members.push_back(cache_.find(binding.pod.uid)->id);
  DryRun effect{.id = std::to_underlying(id), .bindings = std::move(bindings)};
  for (const PodRecord* pod : victims) {
    run.victims.push_back(pod->id);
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
  const bool answered = result != WriteResult::kUnknown || gives_up;
  const auto pass = [&](const std::vector<PodId>& pods, Table<PodId, Time>& until) {
    for (const PodId pod : pods) {
      if (answered && cache_.find(pod) != nullptr) until[pod] = now + kPassLasts;
    }
  };
  pass(run.victims, evictable_until_);
  pass(run.members, bindable_until_);
  for (const Denial& denial : denials) {
    const PodRecord* record = cache_.find(denial.uid);
    if (record == nullptr || (!denial.definite && !gives_up)) continue;
    if (denial.of_binding) {
      bindable_until_.erase(record->id);
      context_.publish(BindingDenied{record, denial.error});
    } else {
      denied_.insert(record->id);
      last_denials_[record->id] = {denial.error, now};
      evictable_until_.erase(record->id);
      suspects_.try_emplace(record->id, now);
      context_.agenda.review(record->id);
    }
  }

  for (const PodId pod : run.victims) {
    if (!answered || is_denied(pod)) continue;
    suspects_.erase(pod);
    last_denials_.erase(pod);
  }
  context_.publish(DryRunEnded{run.asker});
  Asker* asker = askers_.find(run.asker);
  if (asker == nullptr) return;
  if (answered) {
    *asker = {};
  } else {
    *asker = {.failures = asker->failures + 1,
              .not_before = now + doubled(200ms, asker->failures, 30s)};
  }
}

void DryRuns::review(const PodRecord& record) {
  const auto denial = last_denials_.find(record.id);
  if (denial == last_denials_.end()) return;
  const auto is_over = [&](Duration time) {
    return context_.agenda.due(record.id, denial->second.at + time);
  };
  if (is_over(kDenialLasts) && denied_.erase(record.id) > 0) context_.publish(DenialEnded());
  if (!is_over(kDenialIsQuoted)) return;
  last_denials_.erase(denial);
  context_.publish(DenialEnded());
}

void DryRuns::forget(PodId pod) {
  evictable_until_.erase(pod);
  bindable_until_.erase(pod);
  suspects_.erase(pod);
  denied_.erase(pod);
  if (last_denials_.erase(pod) > 0) context_.publish(DenialEnded());
}

std::map<state::Key, Time> DryRuns::stored() const {
  std::map<state::Key, Time> stored;
  for (const auto& [pod, since] : suspects_) stored[key_of(cache_.find(pod)->pod.ref.uid)] = since;
  return stored;
}

void DryRuns::restore(const std::map<state::Key, Time>& stored) {
  if (stored.empty()) return;
  for (const auto& [id, record] : cache_.tracked()) {
    const auto denial = stored.find(key_of(record->pod.ref.uid));
    if (denial != stored.end()) suspects_.try_emplace(id, denial->second);
  }
}

void DryRuns::check_invariants() const {
  for (const auto& [pod, denial] : last_denials_) {
    invariant(cache_.find(pod) != nullptr &&
                  denial.at + (is_denied(pod) ? kDenialLasts : kDenialIsQuoted) > context_.now(),
              "commit: a denial ends with its time or its pod");
  }
}

}  // namespace slicepack::engine
