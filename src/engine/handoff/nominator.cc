#include "engine/handoff/nominator.h"

#include <fmt/format.h>

#include <utility>

#include "model/keys.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxWrites = 32;
// A write that is refused this often is missing a permission; the gang's timeout takes over.
constexpr int kMaxFailures = 8;

}  // namespace

void Nominator::aim(PodId pod, const std::string& node) {
  Nomination& nomination = pods_[pod];
  nomination.target = node;
  nomination.wake = !node.empty();
  nomination.failures = 0;
  context_.agenda.review(pod);
}

void Nominator::wake(PodId pod) {
  Nomination& nomination = pods_[pod];
  nomination.wake = true;
  nomination.failures = 0;
  context_.agenda.review(pod);
}

void Nominator::note_awake(PodId pod) {
  if (Nomination* nomination = pods_.find(pod)) nomination->wake = false;
}

void Nominator::note_binding(PodId pod) {
  if (Nomination* nomination = pods_.find(pod)) nomination->target.clear();
}

void Nominator::disown(PodId pod, const std::string& node) {
  pods_[pod].disowned = node;
  context_.agenda.review(pod);
}

void Nominator::stop_disowning(PodId pod) {
  if (Nomination* nomination = pods_.find(pod)) nomination->disowned.clear();
}

void Nominator::observe(const PodRecord& record) {
  Nomination* nomination = pods_.find(record.id);
  if (nomination == nullptr) return;
  if (record.pod.nominated_node != nomination->disowned) nomination->disowned.clear();
  auto& written = nomination->unconfirmed;
  if (written && written->wake == record.pod.annotations.get(keys::kWake)) written.reset();
}

// Whether the pod has a nomination that we must take away. kube-scheduler nominates single pods
// itself when they preempt, and we clear such a nomination only once we have refused the node.
bool Nominator::is_stale(const PodRecord& record) const {
  const Nomination& nomination = of(record.id);
  if (nomination.unconfirmed && nomination.unconfirmed->set_node) {
    return !nomination.unconfirmed->node.empty();
  }
  const std::string& node = record.pod.nominated_node;
  return !node.empty() && (record.membership || record.mistake || node == nomination.disowned ||
                           record.pod.annotations.get(keys::kWake).starts_with(node + "/"));
}

std::optional<Nominate> Nominator::write_for(const PodRecord& record) const {
  if (!record.ours || record.bound()) return std::nullopt;
  const Nomination& nomination = of(record.id);
  const bool aimed = context_.config.nominate && !nomination.target.empty();
  if (!aimed && is_stale(record)) return Nominate{.pod = record.pod.ref};
  if (!nomination.wake) return std::nullopt;
  if (aimed) return Nominate{.pod = record.pod.ref, .node = nomination.target};
  // A pod that kube-scheduler has not tried yet is awake.
  if (!record.vetting().passed && record.pod.unschedulable_message.empty()) return std::nullopt;
  return Nominate{.pod = record.pod.ref, .set_node = false};
}

void Nominator::review(const PodRecord& record) {
  const Nomination& known = of(record.id);
  if (!context_.active() || known.queued || known.writing) return;
  const auto write = write_for(record);
  if (!write || known.failures >= kMaxFailures || !context_.agenda.due(record.id, known.retry_at)) {
    return;
  }
  pods_[record.id].queued = true;
  // The old nomination keeps its host from the next gang, so writes that clear one go first.
  if (write->set_node && write->node.empty()) {
    clearing_.insert(record.id);
    outbox_.push_front(record.id);
  } else {
    outbox_.push_back(record.id);
  }
}

void Nominator::send() {
  while (!outbox_.empty() && (writing_.size() < kMaxWrites || !context_.active())) {
    const PodId id = outbox_.front();
    outbox_.pop_front();
    Nomination* nomination = pods_.find(id);
    if (nomination == nullptr) continue;
    nomination->queued = false;
    const PodRecord& record = *cache_.find(id);
    auto write = context_.active() ? write_for(record) : std::nullopt;
    if (!write || !writing_.insert(record.pod.ref.uid).second) {
      clearing_.erase(id);
      continue;
    }
    write->wake =
        fmt::format("{}/{}-{}", write->node, context_.now().time_since_epoch().count(), ++writes_);
    nomination->wake = false;
    nomination->writing = true;
    nomination->unconfirmed = write;
    context_.emit(std::move(*write));
  }
}

void Nominator::write_done(const std::string& uid, WriteResult result) {
  writing_.erase(uid);
  const PodRecord* record = cache_.find(uid);
  if (record == nullptr || !record->pending) return;
  Nomination& nomination = pods_[record->id];
  nomination.writing = false;
  clearing_.erase(record->id);
  context_.agenda.review(record->id);
  if (result == WriteResult::kDone || result == WriteResult::kGone || !nomination.unconfirmed) {
    nomination.failures = 0;
    return;
  }
  // If the write takes effect after all, the watch will show that.
  const Nominate failed = *std::exchange(nomination.unconfirmed, std::nullopt);
  nomination.wake |= !failed.set_node || !nomination.target.empty();
  nomination.retry_at = context_.now() + doubled(100ms, nomination.failures, 5s);
  nomination.failures =
      std::min(nomination.failures + 1, kMaxFailures - (result == WriteResult::kUnknown ? 1 : 0));
}

void Nominator::forget(PodId pod) {
  pods_.erase(pod);
  clearing_.erase(pod);
}

}  // namespace slicepack::engine
