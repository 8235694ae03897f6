#include "engine/handoff/bind_calls.h"

#include <fmt/format.h>

#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

constexpr Duration kLongestAnswerDelay = std::chrono::seconds(1);

}  // namespace

Answer failure(CallId call, std::string_view code, std::string_view error) {
  return {call, fmt::format("{}{}", kMessagePrefix, error), std::string(code)};
}

void BindCalls::hold(PodId pod, CallId call) {
  fail(pod, "superseded", "a later bind call for the pod has taken this one's place");
  by_pod_[pod] = {call, context_.now()};
  pods_[call] = pod;
  context_.agenda.review(pod);
}

std::optional<CallId> BindCalls::take(PodId pod) {
  if (!has_call(pod)) return std::nullopt;
  const CallId call = by_pod_.get(pod).id;
  by_pod_.erase(pod);
  pods_.erase(call);
  return call;
}

void BindCalls::abandon(CallId call) {
  if (const auto known = pods_.find(call); known != pods_.end()) take(known->second);
  std::erase_if(failures_, [call](const Answer& answer) { return answer.call == call; });
}

void BindCalls::succeed(PodId pod) {
  if (const auto call = take(pod)) context_.emit(Answer{*call, "", "bound"});
}

void BindCalls::fail(PodId pod, std::string_view code, const std::string& error) {
  const auto call = take(pod);
  if (!call) return;
  if (failures_.empty()) first_failure_ = context_.now();
  failures_.push_back(failure(*call, code, error));
}

void BindCalls::fail_as_inactive(PodId pod) {
  fail(pod, "inactive", describe(context_.why_inactive(), Detail::kStable));
}

void BindCalls::review(PodId pod) {
  if (!has_call(pod)) return;
  if (context_.mode() == Mode::kStandby) {
    fail_as_inactive(pod);
  } else if (context_.agenda.due(pod, by_pod_.get(pod).since + context_.config.longest_bind())) {
    fail(pod, "held_too_long", "the call has waited as long as kube-scheduler allows");
  }
}

void BindCalls::flush(bool nominations_are_clearing) {
  if (failures_.empty()) return;
  if (context_.active() && nominations_are_clearing &&
      !context_.agenda.due(SettleDue::kAnswers, first_failure_ + kLongestAnswerDelay)) {
    return;
  }
  for (Answer& answer : std::exchange(failures_, {})) context_.emit(std::move(answer));
}

void BindCalls::check_invariants() const {
  invariant(by_pod_.size() == pods_.size(), "handoff: a bind call is for one pod");
  invariant(context_.mode() != Mode::kStandby || pods_.empty(),
            "handoff: a replica on standby holds no bind call");
}

}  // namespace slicepack::engine
