#include "engine/binder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/cluster.h"
#include "engine/lifecycle.h"
#include "engine/reservations.h"
#include "engine/roster.h"
#include "engine/singles.h"
#include "model/text.h"
#include "placement/scores.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr OwnerId kAnswerAlarm = 0;
constexpr Duration kLongestAnswerDelay = 1s;

Answer failure(CallId call, std::string_view code, std::string_view error) {
  return {call, fmt::format("{}{}", kMessagePrefix, error), std::string(code)};
}

std::optional<CallId> take_call(State& s, PodRecord& record) {
  const auto call = std::exchange(record.pending->call, std::nullopt);
  if (call) s.calls.erase(*call);
  return call;
}

void succeed(State& s, PodRecord& record) {
  if (const auto call = take_call(s, record)) s.effects.emplace_back(Answer{*call, "", "bound"});
}

void write(State& s, PodRecord& record) {
  record.pending->binding = Binding::kWriting;
  s.effects.emplace_back(Bind{.pod = record.pod.ref,
                              .node = record.node(),
                              .gang = record.gang != nullptr ? record.gang->id : "",
                              .slice = record.slice});
}

// From here on the pod counts as bound, until we know that it is not.
void begin(State& s, PodRecord& record, const Host& host) {
  Pending& pending = *record.pending;
  pending.binding_node = host.name();
  pending.binding_failures = 0;
  pending.allowed = {};
  pending.planned.reset();
  pending.strikes = {};
  pending.nomination.target.clear();
  if (pending.seat != nullptr) {
    record.slice = slice_of_seat(s, record);
    use_seat(s, record);
    touch(s, *record.gang);
  }
  forget_single(s, record);
  charge(s, record);
  ++s.bindings;
  write(s, record);
}

void end(State& s, PodRecord& record, Binding outcome) {
  const Binding before = std::exchange(record.pending->binding, outcome);
  if (before != Binding::kWriting && before != Binding::kRetrying) return;
  --s.bindings;
  // Only now can the pod be a victim, so whoever outranks it must look again.
  if (record.load && s.priorities.upper_bound(record.pod.priority) != s.priorities.end()) {
    s.freed.add(record.load->host);
  }
}

void undo(State& s, PodRecord& record, std::string_view code, const std::string& error) {
  end(s, record, Binding::kNone);
  record.pending->binding_node.clear();
  record.slice.clear();
  charge(s, record);
  fail_call(s, record, code, error);
  s.review(record);
  if (record.gang != nullptr) {
    record.gang->moved = true;
    touch(s, *record.gang);
  }
}

void count_scarce_placement(State& s, const PodRecord& record) {
  const Host* host = s.fleet.find(record.node());
  if (host == nullptr) return;
  const Scoring& scoring = s.config.scoring;
  const uint32_t unused = host->scarce & ~scarce_in(scoring, record.pod.requests);
  for (size_t i = 0; i < scoring.scarce.size(); ++i) {
    if ((unused >> i & 1U) != 0) s.effects.emplace_back(ScarcePlacement{scoring.scarce[i].name});
  }
}

bool is_ready(const PodRecord* record) {
  const Pending& pending = *record->pending;
  return pending.call && pending.seat != nullptr && !pending.seat->draining &&
         std::ranges::contains(pending.allowed, pending.seat->host);
}

// A call can be ahead of the watch. A pod that was dealt into a further gang may then be the
// replacement for a member whose end we have yet to see.
bool may_be_replacement(const PodRecord* record) {
  return record->gang->part > 0 && !record->membership->part && !record->pending->confirmed;
}

// Nothing if the call may go on.
std::optional<Answer> screen(State& s, CallId call, const BindRequest& request,
                             const PodRecord* record) {
  if (record == nullptr || record->pod.ref != request.pod) {
    return failure(
        call, "unknown_pod",
        fmt::format("no filter reply allowed a pod {} with UID {}",
                    quote(request.pod.ns + "/" + request.pod.name), quote(request.pod.uid)));
  }
  if (record->bound()) {
    if (record->node() != request.node) {
      return failure(call, "bound_elsewhere", "the pod is bound to " + record->node());
    }
    if (record->pending && record->pending->binding != Binding::kDone) return std::nullopt;
    return Answer{call, "", "bound"};
  }
  if (!s.active())
    return failure(call, "inactive", describe(why_inactive(s.mode), Detail::kStable));
  const Host* host = s.fleet.find(request.node);
  if (!record->pending || host == nullptr ||
      !std::ranges::contains(record->pending->allowed, host->id)) {
    return failure(call, "not_allowed",
                   fmt::format("no filter reply that still holds allowed node {} for this pod",
                               quote(request.node)));
  }
  if (record->ours && record->gang == nullptr) {
    if (const auto unfit = recheck_single(s, *record, *host)) {
      return failure(call, code_of(*unfit), describe(*unfit, Detail::kStable));
    }
  }
  return std::nullopt;
}

}  // namespace

bool in_doubt(const Gang* gang) {
  return gang->part > 0 && !gang->started() &&
         std::ranges::any_of(gang->roll.unbound, may_be_replacement);
}

void take_bind_call(State& s, CallId call, const BindRequest& request) {
  PodRecord* record = s.find_pod(request.pod.uid);
  if (auto answer = screen(s, call, request, record)) {
    s.effects.emplace_back(std::move(*answer));
    return;
  }
  Pending& pending = *record->pending;
  fail_call(s, *record, "superseded", "a later bind call for the pod has taken this one's place");
  pending.call = call;
  pending.call_since = s.now;
  s.calls[call] = record->id;
  s.review(*record);
  if (record->bound()) return;
  if (record->gang == nullptr) {
    begin(s, *record, *s.fleet.find(request.node));
    return;
  }
  Unit& unit = *record->gang->unit;
  if (!std::exchange(pending.has_arrived, true)) unit.progress_at = s.now;
  s.review(unit);
}

void abandon_call(State& s, CallId call) {
  if (const auto known = s.calls.find(call); known != s.calls.end()) {
    take_call(s, *s.find_pod(known->second));
  }
  std::erase_if(s.held_answers, [call](const Answer& answer) { return answer.call == call; });
}

bool open_barrier(State& s, Unit& unit) {
  const Muster& muster = unit.muster;
  if (unit.berths.empty()) return false;
  if (!muster.started && muster.together) {
    // Members tend to come in order, so the last is the quickest to rule it out.
    const auto all_ready = [](const Gang* gang) {
      return std::ranges::all_of(gang->roll.unbound | std::views::reverse, is_ready);
    };
    if (muster.incomplete || !std::ranges::all_of(muster.active | std::views::reverse, all_ready)) {
      return false;
    }
  }
  if (!muster.started && std::ranges::any_of(muster.active, in_doubt)) return false;
  bool bound = false;
  for (const Gang* gang : muster.active) {
    if (gang->berth == nullptr || in_doubt(gang)) continue;
    for (PodRecord* record : gang->roll.unbound) {
      if (!is_ready(record)) continue;
      begin(s, *record, *s.fleet.find(record->pending->seat->host));
      bound = true;
    }
  }
  return bound;
}

void binding_done(State& s, const std::string& uid, WriteResult result, const std::string& error) {
  PodRecord* record = s.find_pod(uid);
  if (record == nullptr || !record->pending || record->pending->binding != Binding::kWriting)
    return;
  Pending& pending = *record->pending;
  switch (result) {
    case WriteResult::kDone:
      end(s, *record, Binding::kDone);
      count_scarce_placement(s, *record);
      succeed(s, *record);
      break;
    case WriteResult::kGone:
      remove_pod(s, *record, /*bury=*/true);
      break;
    case WriteResult::kRefused:
      undo(s, *record, "api_refused", "the API server refused the binding: " + error);
      if (record->gang != nullptr) {
        note_failed_binding(s, *record->gang->unit, {record->pod.ref.name, error});
      }
      break;
    case WriteResult::kUnknown:
      pending.binding = Binding::kRetrying;
      pending.binding_retry_at = s.now + doubled(100ms, pending.binding_failures++, 5s);
      s.review(*record);
      break;
  }
}

void close_binding(State& s, PodRecord& record, const std::string& bound_to) {
  Pending& pending = *record.pending;
  if (!bound_to.empty() && bound_to == pending.binding_node) {
    if (pending.binding != Binding::kDone) count_scarce_placement(s, record);
    succeed(s, record);
  }
  fail_call(
      s, record, "pod_gone",
      bound_to.empty() ? "the pod is deleted or finished" : "the pod is bound to " + bound_to);
  end(s, record, Binding::kNone);
}

void fail_call(State& s, PodRecord& record, std::string_view code, const std::string& error) {
  const auto call = take_call(s, record);
  if (!call) return;
  if (s.held_answers.empty()) s.held_since = s.now;
  s.held_answers.push_back(failure(*call, code, error));
}

void review_binding(State& s, PodRecord& record) {
  Pending& pending = *record.pending;
  if (pending.binding == Binding::kRetrying) {
    if (s.mode == Mode::kStandby) {
      undo(s, record, "inactive", describe(why_inactive(s.mode), Detail::kStable));
    } else if (s.due(record.id, pending.binding_retry_at)) {
      write(s, record);
    }
  }
  if (s.mode == Mode::kStandby) {
    fail_call(s, record, "inactive", describe(why_inactive(s.mode), Detail::kStable));
  }
  if (pending.call && s.due(record.id, pending.call_since + s.config.longest_bind())) {
    fail_call(s, record, "held_too_long", "the call has waited as long as kube-scheduler allows");
  }
}

// A failed bind makes kube-scheduler retry the pods that lacked room. They only find it if the
// dropped reservation's nominations have gone by then.
void flush_answers(State& s) {
  if (s.held_answers.empty()) return;
  if (s.active() && !s.clearing.empty() &&
      !s.due(kAnswerAlarm, s.held_since + kLongestAnswerDelay)) {
    return;
  }
  for (Answer& answer : std::exchange(s.held_answers, {}))
    s.effects.emplace_back(std::move(answer));
}

}  // namespace slicepack::engine
