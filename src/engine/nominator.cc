#include "engine/nominator.h"

#include <fmt/format.h>

#include "model/keys.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxWrites = 32;
// A write that is refused this often is missing a permission; the gang's timeout takes over.
constexpr int kMaxFailures = 8;

// Whether the pod has a nomination that we must take away. kube-scheduler nominates single pods
// itself when they preempt, and those are ours to clear only once we have refused the node.
bool has_stale_nomination(const PodRecord& record) {
  const Nomination& nomination = record.pending->nomination;
  if (nomination.unconfirmed && nomination.unconfirmed->set_node) {
    return !nomination.unconfirmed->node.empty();
  }
  const std::string& node = record.pod.nominated_node;
  return !node.empty() && (record.membership || record.mistake || node == nomination.disowned ||
                           record.pod.annotations.get(keys::kWake).starts_with(node + "/"));
}

std::optional<Nominate> write_for(const State& s, const PodRecord& record) {
  if (!record.ours || !record.pending || record.bound()) return std::nullopt;
  const Pending& pending = *record.pending;
  const Nomination& nomination = pending.nomination;
  const bool aimed = s.config.nominate && !nomination.target.empty();
  if (!aimed && has_stale_nomination(record)) return Nominate{.pod = record.pod.ref};
  if (!nomination.nudge) return std::nullopt;
  if (aimed) return Nominate{.pod = record.pod.ref, .node = nomination.target};
  // A pod that kube-scheduler has not tried yet is awake.
  if (!pending.seen && record.pod.unschedulable_message.empty()) return std::nullopt;
  return Nominate{.pod = record.pod.ref, .set_node = false};
}

}  // namespace

void aim(State& s, PodRecord& record, const std::string& node) {
  Nomination& nomination = record.pending->nomination;
  nomination.target = node;
  nomination.nudge = !node.empty();
  nomination.failures = 0;
  s.review(record);
}

void disown(State& s, PodRecord& record, const std::string& node) {
  record.pending->nomination.disowned = node;
  s.review(record);
}

void nudge(State& s, PodRecord& record) {
  record.pending->nomination.nudge = true;
  record.pending->nomination.failures = 0;
  s.review(record);
}

void observe_nomination(PodRecord& record) {
  Nomination& nomination = record.pending->nomination;
  if (record.pod.nominated_node != nomination.disowned) nomination.disowned.clear();
  auto& written = nomination.unconfirmed;
  if (written && written->wake == record.pod.annotations.get(keys::kWake)) written.reset();
}

void review_nomination(State& s, PodRecord& record) {
  Nomination& nomination = record.pending->nomination;
  if (!s.active() || nomination.queued || nomination.writing) return;
  const auto write = write_for(s, record);
  if (!write || nomination.failures >= kMaxFailures || !s.due(record.id, nomination.retry_at)) {
    return;
  }
  nomination.queued = true;
  // The old nomination keeps its host from the next gang, so clearing goes first.
  if (write->set_node && write->node.empty()) {
    s.clearing.insert(record.id);
    s.outbox.push_front(record.id);
  } else {
    s.outbox.push_back(record.id);
  }
}

void send_nominations(State& s) {
  while (!s.outbox.empty() && (s.nominating.size() < kMaxWrites || !s.active())) {
    const OwnerId id = s.outbox.front();
    s.outbox.pop_front();
    PodRecord* record = s.find_pod(id);
    if (record == nullptr || !record->pending) continue;
    Nomination& nomination = record->pending->nomination;
    nomination.queued = false;
    auto write = s.active() ? write_for(s, *record) : std::nullopt;
    if (!write || !s.nominating.insert(record->pod.ref.uid).second) {
      s.clearing.erase(id);
      continue;
    }
    write->wake =
        fmt::format("{}/{}-{}", write->node, s.now.time_since_epoch().count(), s.new_id());

    nomination.nudge = false;
    nomination.writing = true;
    nomination.unconfirmed = write;
    s.effects.emplace_back(std::move(*write));
  }
}

void nomination_done(State& s, const std::string& uid, WriteResult result) {
  s.nominating.erase(uid);
  PodRecord* record = s.find_pod(uid);
  if (record == nullptr || !record->pending) return;
  Nomination& nomination = record->pending->nomination;
  nomination.writing = false;
  s.clearing.erase(record->id);
  s.review(*record);
  if (result == WriteResult::kDone || result == WriteResult::kGone || !nomination.unconfirmed) {
    nomination.failures = 0;
    return;
  }
  // If it lands after all, the watch will show that.
  const Nominate failed = *std::exchange(nomination.unconfirmed, std::nullopt);
  nomination.nudge |= !failed.set_node || !nomination.target.empty();
  nomination.retry_at = s.now + doubled(100ms, nomination.failures, 5s);
  nomination.failures =
      std::min(nomination.failures + 1, kMaxFailures - (result == WriteResult::kUnknown ? 1 : 0));
}

}  // namespace slicepack::engine
