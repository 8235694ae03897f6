#include "engine/policy/queue.h"

#include <utility>

#include "engine/core/invariant.h"

namespace slicepack::engine {

WaitReasonPtr wait_reason(Reason reason, std::optional<why::PodInTheWay> blocker) {
  std::string text = describe(reason, Detail::kStable) + (blocker ? describe(*blocker) : "");
  return std::make_shared<const WaitReason>(std::move(reason), std::move(blocker), std::move(text));
}

QueueKey Queue::key_of(const GangGroup& group) const {
  const Waiter& waiter = of(group.id);
  const Time created = std::min(group.summary.created, waiter.queued_at.value_or(Time::max()));
  const Waiter::Place place = waiter.traded.value_or(Waiter::Place{created, group.id});
  return {group.summary.started,
          standings_.as_holder(group),
          standings_.of(group.id).borrowed,
          place.created,
          place.arrival,
          group.id};
}

Time Queue::starves_at(const GangGroup& group) const {
  const QueueKey key = key_of(group);
  return key.contender.guaranteed() ? Time() : key.created + context_.config.starvation_timeout;
}

void Queue::enqueue(const GangGroup& group) {
  Waiter& waiter = waiters_[group.id];
  waiter.group = &group;
  if (const QueueKey key = key_of(group); waiter.key != key) {
    if (waiter.key) line_.erase(*waiter.key);
    waiter.key = key;
    line_[key] = &waiter;
    waiter.needs_plan = true;
  }
  wants_round_ |= waiter.needs_plan;
}

void Queue::set_request(GroupId group, Request request) {
  std::shared_ptr<const Request> shared;
  for (const auto& [key, other] : line_) {
    if (!other->request || other->request->gangs != request.gangs) continue;
    shared = other->request;
    break;
  }
  waiters_[group].request = shared ? shared : std::make_shared<const Request>(std::move(request));
  replan(group);
}

void Queue::dequeue(GroupId group) {
  Waiter* waiter = waiters_.find(group);
  if (waiter == nullptr) return;
  if (waiter->key) line_.erase(*std::exchange(waiter->key, std::nullopt));
  waiter->request = nullptr;
}

void Queue::replan(GroupId group) {
  invalidate_plan(group);
  wants_round_ = true;
}

void Queue::invalidate_plan(GroupId group) {
  if (Waiter* waiter = waiters_.find(group)) waiter->needs_plan = true;
}

void Queue::invalidate_request(GroupId group) {
  if (Waiter* waiter = waiters_.find(group)) waiter->request = nullptr;
}

void Queue::set_reason(GroupId group, WaitReasonPtr reason) {
  waiters_[group].reason = std::move(reason);
}

void Queue::report_reason(const GangGroup& group, WaitReasonPtr reason) {
  WaitReasonPtr& known = waiters_[group.id].reason;
  if (!known || !reason || known->text != reason->text) context_.publish(ReasonChanged{&group});
  known = std::move(reason);
}

void Queue::note(const QueueNews& news) {
  news_.freed.add(news.freed);
  news_.neighbours.add(news.neighbours);
  news_.hold_ended |= news.hold_ended;
  news_.fleet_changed |= news.fleet_changed;
}

QueueNews Queue::begin_round() {
  wants_round_ = false;
  return std::exchange(news_, {});
}

void Queue::check_invariants() const {
  size_t queued = 0;
  for (const auto& [id, waiter] : waiters_) {
    invariant(waiter.key || !waiter.request, "policy: only a queued group has a request");
    if (!waiter.key) continue;
    ++queued;
    invariant(*waiter.key == key_of(*waiter.group) && line_.at(*waiter.key) == &waiter,
              "policy: a waiter is in its place");
  }
  invariant(queued == line_.size(), "policy: the queue holds only waiters");
  invariant(context_.active() || line_.empty(), "policy: nobody queues while the engine rests");
}

}  // namespace slicepack::engine
