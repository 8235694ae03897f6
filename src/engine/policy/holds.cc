#include "engine/policy/holds.h"

#include <algorithm>

#include "engine/core/invariant.h"

namespace slicepack::engine {
namespace {

// Beyond assembleTimeout: time for the old pods to go, and for the controller to make new ones.
constexpr Duration kRelocationTime = std::chrono::minutes(2);

std::string lineage_of(const GangGroup& group) { return group.ns + "/" + group.name; }

bool belongs_to(const Hold& hold, const GangGroup& group) {
  return hold.key.group == group.id ||
         (hold.kind == HoldKind::kRelocation && hold.lineage == lineage_of(group));
}

}  // namespace

void Holds::take(const GangGroup& group, HoldKind kind, const Request& request,
                 const Placement& placement) {
  Loads& loads = rooms_.ledger.loads;
  const auto id = rooms_.context.new_id<HoldId>();
  Hold made{.kind = kind,
            .key = *queue_.of(group.id).key,
            .lineage = lineage_of(group),
            .hosts = loads.hold(id, request, placement),
            .since = rooms_.now()};
  if (kind == HoldKind::kRelocation) {
    rooms_.context.agenda.set(id,
                              rooms_.now() + rooms_.config().assemble_timeout + kRelocationTime);
  } else {
    if (const HoldId* old = by_group_.find(group.id)) {
      loads.end_hold(*old, made.hosts);
      holds_.erase(*old);
    }
    by_group_[group.id] = id;
  }
  // Holds that this group has passed, and whose room it has taken, must look elsewhere.
  const auto shared = [&](HostId host) { return std::ranges::binary_search(made.hosts, host); };
  for (auto& [other_id, other] : holds_) {
    if (other.key < made.key || std::ranges::none_of(other.hosts, shared)) continue;
    other.disturbed = true;
    queue_.replan(other.key.group);
  }
  holds_.emplace(id, std::move(made));
}

void Holds::drop(HoldId id) {
  const auto dropped = holds_.extract(id);
  if (dropped.empty()) return;
  rooms_.ledger.loads.end_hold(id);
  rooms_.context.agenda.cancel(id);
  if (dropped.mapped().kind == HoldKind::kStarvation) queue_.note({.hold_ended = true});
  if (dropped.mapped().kind != HoldKind::kRelocation) by_group_.erase(dropped.mapped().key.group);
}

void Holds::drop(GroupId group) {
  if (const HoldId* id = by_group_.find(group)) drop(HoldId{*id});
}

void Holds::drop_all(const GangGroup& group) {
  for (auto next = holds_.begin(); next != holds_.end();) {
    const auto& [id, hold] = *next++;
    if (belongs_to(hold, group) && !(hold.kind == HoldKind::kRelocation && group.evicting())) {
      drop(HoldId{id});
    }
  }
}

void Holds::disturb(GroupId group) {
  if (const HoldId* id = by_group_.find(group)) holds_.at(*id).disturbed = true;
}

void Holds::on(const Displaced& event) {
  const auto id = event.owner.as<HoldId>();
  const auto hold = id ? holds_.find(*id) : holds_.end();
  if (hold == holds_.end()) return;
  hold->second.disturbed = true;
  // A group that moves into its own held room has just been planned.
  const GroupId holder = hold->second.key.group;
  if (event.by != holder) queue_.replan(holder);
}

const Hold* Holds::of(GroupId group) const {
  return by_group_.contains(group) ? &holds_.at(by_group_.get(group)) : nullptr;
}

bool Holds::has_any(const GangGroup& group) const {
  return std::ranges::any_of(holds_, [&](const auto& e) { return belongs_to(e.second, group); });
}

Owners Holds::passed_by(const GangGroup& group) const {
  Owners passed = passed_by(strongest(group));
  const QueueKey& key = *queue_.of(group.id).key;
  for (const auto& [id, hold] : holds_) {
    if (belongs_to(hold, group) || (hold.kind == HoldKind::kStarvation && key < hold.key)) {
      passed.insert(id);
    }
  }
  return passed;
}

Owners Holds::passed_by(Contender pod) const {
  Owners passed;
  for (const auto& [id, hold] : holds_) {
    if (!hold.key.started && may_displace(pod, hold.key.contender)) passed.insert(id);
  }
  return passed;
}

void Holds::check_invariants() const {
  size_t own = 0;
  for (const auto& [id, hold] : holds_) {
    invariant(!hold.hosts.empty(), "policy: a hold keeps some room");
    if (hold.kind == HoldKind::kRelocation) continue;
    ++own;
    invariant(of(hold.key.group) == &hold, "policy: a group has one hold");
    invariant(queue_.of(hold.key.group).key.has_value(), "policy: only a waiter has a hold");
  }
  invariant(own == by_group_.size(), "policy: its index of holds is exact");
}

}  // namespace slicepack::engine
