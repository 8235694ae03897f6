#include "engine/workloads/backoff.h"

#include <algorithm>

namespace slicepack::engine::backoff {
namespace {

using namespace std::chrono_literals;
using Kind = state::Failure::Kind;

constexpr Duration kFirstBackoff = 10s;
constexpr Duration kLongestBackoff = 10min;
// Other places to try after a refusal, before backing off.
constexpr int kMaxRefusedPlans = 3;
// kube-scheduler may offer a host only until the other members arrive. So only this many back-offs
// may end early because a host is offered again.
constexpr int kMaxCutShort = 2;

void pause(const Context& context, Workload& workload, Duration first) {
  state::Backoff& backoff = workload.history.backoff;
  backoff.failed_at = context.now();
  backoff.until = context.now() + doubled(first, backoff.count++, kLongestBackoff);
  backoff.trusted_at = backoff.until + kLongestBackoff;
  backoff.evicted_in_vain = workload.history.has_evicted;
}

}  // namespace

state::Failure failure_of(const why::Refused& cause) {
  return {Kind::kRefused, cause.pod, cause.node, cause.message};
}

state::Failure failure_of(const why::BindingRefused& cause) {
  return {Kind::kBindingRefused, cause.pod, "", cause.message};
}

state::Failure failure_of(const why::TimedOut& cause) {
  return {Kind::kTimedOut, cause.pod, "", cause.message, cause.arrived, cause.expected};
}

std::optional<Reason> cause_of(const Workload& workload) {
  const auto& cause = workload.history.backoff.cause;
  if (!cause) return std::nullopt;
  if (cause->kind == Kind::kRefused) return why::Refused{cause->pod, cause->node, cause->message};
  if (cause->kind == Kind::kBindingRefused) return why::BindingRefused{cause->pod, cause->message};
  return why::TimedOut{cause->arrived, cause->expected, cause->pod, cause->message};
}

bool was_refused_a_binding(const Workload& workload) {
  const auto& cause = workload.history.backoff.cause;
  return cause && cause->kind == Kind::kBindingRefused;
}

bool has_refused_binding(const Workload& workload) {
  return was_refused_a_binding(workload) && workload.group->has_unbound();
}

bool has_refused_member(const Workload& workload) {
  const auto& cause = workload.history.backoff.cause;
  return cause && cause->kind != Kind::kTimedOut && workload.group->has_unbound();
}

bool count_refused_plan(Workload& workload) { return ++workload.refused_plans <= kMaxRefusedPlans; }

void begin(const Context& context, Workload& workload) {
  pause(context, workload, std::min(kFirstBackoff, context.config.assemble_timeout));
  workload.refused_plans = 0;
  workload.avoided_slices.clear();
}

void begin_after_refused_binding(const Context& context, Workload& workload, state::Failure cause) {
  if (workload.history.backoff.until > context.now()) return;
  workload.history.backoff.cause = std::move(cause);
  pause(context, workload, 1s);
}

void note_eviction_in_vain(const Context& context, Workload& workload) {
  state::Backoff& backoff = workload.history.backoff;
  backoff.evicted_in_vain = true;
  backoff.failed_at = context.now();
  backoff.trusted_at = std::max(backoff.until, context.now()) + kLongestBackoff;
}

void recall_refusal(const Context& context, Workload& workload, Time refused_at) {
  if (refused_at + kLongestBackoff <= context.now()) return;
  state::Backoff& backoff = workload.history.backoff;
  backoff.evicted_in_vain = true;
  backoff.trusted_at = std::max(backoff.trusted_at, refused_at + kLongestBackoff);
}

void cut_short(const Context& context, Workload& workload) {
  state::Backoff& backoff = workload.history.backoff;
  if (backoff.count <= kMaxCutShort) backoff.until = std::min(backoff.until, context.now());
}

void reset(Workload& workload) {
  workload.history.backoff = {};
  workload.history.has_evicted = false;
  workload.refused_plans = 0;
  workload.avoided_slices.clear();
}

}  // namespace slicepack::engine::backoff
