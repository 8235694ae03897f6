#include "engine/policy/holds.h"

#include <algorithm>

#include "engine/core/invariant.h"
#include "placement/planner.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {
bool belongs_to(const Hold& hold, const GangGroup& group) {
  return hold.key.group == group.id || (outlives_group(hold.kind) && !group.summary.started &&
                                        hold.lineage == group.summary.lineage);
}

HoldId Holds::take(const GangGroup& group, HoldKind kind, const Request& request,
                   const Placement& placement) {
  Loads& loads = rooms_.ledger.loads;
  const auto id = rooms_.context.new_id<HoldId>();
  Hold made{.kind = kind,
            .key = queue_.key_of(group),
            .name = group.full_name(),
            .lineage = group.summary.lineage,
            .hosts = loads.hold(id, request, placement),
            .since = rooms_.now(),
            .pass = rooms_.context.pass()};
  for (const GangPlacement& gang : placement.gangs) {
    for (const Slice* slice : gang.slices) made.slices.push_back(slice->name);
  }
  if (kind != HoldKind::kStarvation) ++edition_;
  if (!outlives_group(kind)) {
    if (const HoldId* old = by_group_.find(group.id)) {
      if (holds_.at(*old).kind != HoldKind::kStarvation) {
        ++edition_;
      } else if (holds_.at(*old).hosts != made.hosts || kind != HoldKind::kStarvation) {
        queue_.note({.hold_ended = true});
      }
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
  return id;
}

HoldId Holds::take_tentatively(const GangGroup& group, const Request& request,
                               const Placement& placement) {
  const HoldId id = take(group, HoldKind::kRelocation, request, placement);
  holds_.at(id).tentative = true;
  return id;
}

HoldId Holds::take_for_restart(const GangGroup& group, std::string lineage, QueueKey key,
                               const HeldRoom& room) {
  const auto id = rooms_.context.new_id<HoldId>();
  Hold made{.kind = HoldKind::kRestart,
            .key = key,
            .name = group.full_name(),
            .lineage = std::move(lineage),
            .hosts = rooms_.ledger.loads.hold(id, room),
            .since = rooms_.now()};
  ++edition_;
  if (!made.hosts.empty()) holds_.emplace(id, std::move(made));
  return id;
}

void Holds::drop(HoldId id) {
  const auto dropped = holds_.extract(id);
  if (dropped.empty()) return;
  rooms_.ledger.loads.end_hold(id);
  if (dropped.mapped().kind == HoldKind::kStarvation) {
    queue_.note({.hold_ended = true});
  } else {
    ++edition_;
  }
  if (!outlives_group(dropped.mapped().kind)) by_group_.erase(dropped.mapped().key.group);
}

void Holds::drop(GroupId group) {
  if (const HoldId* id = by_group_.find(group)) drop(HoldId{*id});
}

void Holds::drop_all(const GangGroup& group) {
  for (auto next = holds_.begin(); next != holds_.end();) {
    const auto& [id, hold] = *next++;
    if (belongs_to(hold, group) && hold.kind != HoldKind::kRestart &&
        !(hold.kind == HoldKind::kRelocation && group.evicting())) {
      drop(HoldId{id});
    }
  }
}

void Holds::drop_restarts(const GangGroup& group) {
  std::set<HostId> reserved;
  for (const Reservation& reservation : rooms_.ledger.reservations.of(group.id)) {
    for (const Slot& slot : reservation.slots) reserved.insert(slot.host);
  }
  const auto is_reserved = [&reserved](HostId host) { return reserved.contains(host); };
  for (auto next = holds_.begin(); next != holds_.end();) {
    const auto& [id, hold] = *next++;
    if (hold.kind == HoldKind::kRestart && belongs_to(hold, group) &&
        std::ranges::any_of(hold.hosts, is_reserved)) {
      drop(HoldId{id});
    }
  }
}

void Holds::disturb(GroupId group) {
  if (const HoldId* id = by_group_.find(group)) holds_.at(*id).disturbed = true;
}

void Holds::open_to_guests(HoldId id, std::vector<OwnerId> waits_for) {
  Hold& hold = holds_.at(id);
  hold.lends = true;
  hold.waits_for = std::move(waits_for);
}

void Holds::follow(const GangGroup& group) {
  const HoldId* id = by_group_.find(group.id);
  if (id == nullptr) return;
  Hold& hold = holds_.at(*id);
  const QueueKey key = queue_.key_of(group);
  if (std::exchange(hold.key, key) == key) return;
  // Others may be ahead of it now.
  for (const HostId host : hold.hosts) queue_.note_freed(host);
  queue_.note({.hold_ended = true});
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
  Owners passed = passed_by(standings_.as_holder(group));
  // kube-scheduler weighs each member by itself.
  for (const auto& [id, priority] : rooms_.ledger.loads.nominees()) {
    if (!may_displace(weakest(group), {priority})) passed.erase(id);
  }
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
  for (const auto& [id, priority] : rooms_.ledger.loads.nominees()) {
    if (may_displace(pod, {priority})) passed.insert(id);
  }
  for (const auto& [id, hold] : holds_) {
    if (!hold.key.started && may_displace(pod, hold.key.contender)) passed.insert(id);
  }
  return passed;
}

std::optional<Placement> Holds::plan_return(const GangGroup& group, const Request& request) const {
  const Fleet& fleet = rooms_.fleet();
  std::set<const Host*, ByName> own;
  Owners passed = passed_by(group);
  for (const auto& [id, hold] : holds_) {
    if (outlives_group(hold.kind) && belongs_to(hold, group)) {
      for (const HostId host : hold.hosts) own.insert(fleet.find(host));
    } else if (hold.kind == HoldKind::kStarvation &&
               !may_displace(hold.key.contender, standings_.as_holder(group))) {
      passed.insert(id);
    }
  }
  return plan_within(request, std::move(own), passed);
}

std::optional<Placement> Holds::plan_again(const Request& request,
                                           const std::set<HostId>& room) const {
  const auto is_in_room = [&room](HostId host) { return room.contains(host); };
  Owners passed;
  for (const auto& [id, hold] : holds_) {
    if (std::ranges::any_of(hold.hosts, is_in_room)) passed.insert(id);
  }
  std::set<const Host*, ByName> own;
  for (const HostId id : room) {
    if (const Host* host = rooms_.fleet().find(id)) own.insert(host);
  }
  auto placement = plan_within(request, std::move(own), passed);
  const auto stays = [&](const GangPlacement& gang) {
    return std::ranges::all_of(gang.hosts, is_in_room, &Host::id);
  };
  return placement && std::ranges::all_of(placement->gangs, stays) ? placement : std::nullopt;
}

std::optional<Placement> Holds::plan_within(const Request& request,
                                            std::set<const Host*, ByName> own,
                                            const Owners& passed) const {
  std::erase_if(own, [](const Host* host) { return !host->present; });
  if (own.empty()) return std::nullopt;

  View view(rooms_.fleet(), Horizon::kNow, &passed);
  const auto is_own = [&](const Host* host) { return own.contains(host); };
  const GangRequest* last = nullptr;
  for (const GangRequest& gang : request.gangs) {
    if (!gang.slice || (last != nullptr && *last == gang)) continue;
    last = &gang;
    for (size_t option = 0; option < request.options(); ++option) {
      for (const Slice* slice : open_slices(view, gang, option)) {
        if (std::ranges::none_of(slice->hosts, is_own)) view.claim(*slice);
      }
    }
  }
  Budget budget = rooms_.fleet().budget();
  const std::vector<const Host*> among(own.begin(), own.end());
  auto placement = plan(view, request, budget, among);
  return placement ? std::optional(std::move(*placement)) : std::nullopt;
}

void Holds::check_invariants() const {
  size_t own = 0;
  for (const auto& [id, hold] : holds_) {
    invariant(!hold.hosts.empty(), "policy: a hold keeps some room");
    if (outlives_group(hold.kind)) continue;
    ++own;
    invariant(of(hold.key.group) == &hold, "policy: a group has one hold");
    invariant(queue_.of(hold.key.group).key.has_value(), "policy: only a waiter has a hold");
  }
  invariant(own == by_group_.size(), "policy: its index of holds is exact");
}

}  // namespace slicepack::engine
