#include "chaos/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace slicepack::chaos {

Scheduler::Scheduler(World& world)
    : world_(world), watch_(world, [this](const Change& change) { show(change); }) {}

void Scheduler::restart(Replica* extender) {
  world_.time.trace("scheduler: {}", extender != nullptr ? "starts" : "stops");
  ++life_;
  for (const auto& [id, entry] : std::exchange(pending_, {})) {
    if (entry.call != 0) extender_->abandon(entry.call);
  }
  extender_ = extender;
  watch_.skip();
  ready_.clear();
  busy_ = false;
  cache_ = {.nodes = world_.truth().nodes};
  for (const auto& [id, pod] : world_.truth().pods) show({.id = id, .pod = pod});
}

void Scheduler::retry_sleepers() { wake_all(/*room_has_changed=*/true); }

void Scheduler::show(const Change& change) {
  if (extender_ == nullptr) return;
  if (change.other) {
    const auto* claim =
        change.other->object ? std::get_if<ResourceClaim>(&*change.other->object) : nullptr;
    if (change.other->kind == CatalogKind::kResourceClaim &&
        (claim == nullptr || !claim->allocated))
      wake_all(/*room_has_changed=*/true);
    return;
  }
  const PodPtr old = change.of_node ? nullptr : cache_.pod(change.id);
  change.apply_to(cache_);
  if (change.of_node) return wake_all(/*room_has_changed=*/true);

  const PodPtr& pod = change.pod;
  const auto takes_room = [](const PodPtr& p) { return p && p->site != kNone && p->active(); };
  if (!pod || pod->site != kNone) {
    const bool was_pending = pending_.erase(change.id) > 0;
    if (was_pending || takes_room(old) != takes_room(pod)) wake_all(!takes_room(pod));
  } else if (pod->object.gated) {
    return;
  } else if (const auto [entry, added] = pending_.try_emplace(pod->id); added) {
    enqueue(pod->id, 0ms);
  } else if (old->object.annotations != pod->object.annotations &&
             (entry->second.rejected_by_extender || entry->second.stage == Stage::kTrying)) {
    wake(pod->id);
  }
}

void Scheduler::wake(int id) {
  Entry& entry = pending_.at(id);
  entry.woken = true;
  if (entry.stage == Stage::kAsleep)
    enqueue(id, std::max(0ms, entry.not_before - world_.time.now()));
}

// Any event wakes the pods that the extender rejected. The others wait for room.
void Scheduler::wake_all(bool room_has_changed) {
  for (const auto& [id, entry] : pending_) {
    if (entry.rejected_by_extender || room_has_changed) wake(id);
  }
}

void Scheduler::enqueue(int id, Duration delay) {
  pending_.at(id).stage = Stage::kQueued;
  later(delay, [this, id] {
    if (!pending_.contains(id)) return;
    ready_.emplace(-cache_.pod(id)->workload->priority, id);
    if (!busy_) next_cycle();
  });
}

void Scheduler::later(Duration delay, std::function<void()> step) {
  world_.time.after(delay, [this, life = life_, step = std::move(step)] {
    if (life == life_) step();
  });
}

int Scheduler::site_of(const SimPod& pod) const {
  if (pod.site != kNone) return pod.active() ? pod.site : kNone;
  const auto entry = pending_.find(pod.id);
  return entry == pending_.end() ? kNone : entry->second.assumed;
}

// A claim that a pending pod has been allocated pins that pod, and keeps others off. The real one
// sometimes frees such a claim by itself; this one never does.
bool Scheduler::can_allocate(const SimPod& pod, const Site& site) const {
  if (!pod.workload->by_claim) return true;
  return std::ranges::none_of(world_.claims(), [&](const auto& entry) {
    const auto& [id, claim] = entry;
    if (!claim.allocated) return false;
    return id == pod.id ? claim.node != site.name
                        : claim.node == site.name && world_.truth().pod(id)->site == kNone;
  });
}

bool Scheduler::admits(const SimPod& pod, int index) const {
  const Site& site = world_.site(index);
  if (!cache_.usable(index)) return false;
  const Node& node = cache_.nodes.at(index)->object;
  const auto topology = pod.object.node_selector.find(keys::kTpuTopology);
  if ((topology && node.labels.get(keys::kTpuTopology) != *topology) ||
      std::ranges::contains(node.taints, keys::kStrandedTaint, &Taint::key) ||
      !can_allocate(pod, site))
    return false;
  return pod.part().accepts(site) &&
         (pod.workload->pins.empty() || pod.workload->pins[pod.slot] == &site) &&
         (pod.pinned_pool == kNone || pod.pinned_pool == site.pool) &&
         !(pod.last() && (pod.workload->refused_racks >> site.rack & 1) != 0);
}

// Nominated pods keep their room from pods of no higher priority.
std::vector<Amount> Scheduler::room_for(const SimPod& pod) const {
  std::vector<Amount> room;
  room.reserve(world_.scenario.sites.size());
  for (const Site& site : world_.scenario.sites) room.push_back(site.capacity);
  for (const auto& [id, other] : cache_.pods) {
    int site = site_of(*other);
    if (site == kNone && other->workload->priority >= pod.workload->priority)
      site = other->nominated;
    if (site != kNone && id != pod.id) room[site] = room[site] - other->part().request;
  }
  return room;
}

bool Scheduler::sees_nominee_beside(const SimPod& pod) const {
  return std::ranges::any_of(cache_.pods, [&pod](const auto& other) {
    return other.first != pod.id && other.second->nominated != kNone;
  });
}

std::vector<int> Scheduler::sample(const SimPod& pod) {
  const std::vector<Amount> room = room_for(pod);
  std::vector<int> found;
  for (size_t seen = 0; seen < room.size() && found.size() < world_.scenario.sample; ++seen) {
    const int site = next_site_ = (next_site_ + 1) % static_cast<int>(room.size());
    if (room[site].times(pod.part().request) > 0 && admits(pod, site)) found.push_back(site);
  }
  return found;
}

void Scheduler::next_cycle() {
  busy_ = false;
  while (!busy_ && !ready_.empty()) {
    const int id = ready_.extract(ready_.begin()).value().second;
    const auto entry = pending_.find(id);
    if (entry == pending_.end()) continue;
    entry->second.stage = Stage::kTrying;
    entry->second.woken = false;
    busy_ = true;
    const PodPtr pod = cache_.pod(id);
    const int site = pod->nominated;
    if (site != kNone && admits(*pod, site) &&
        room_for(*pod)[site].times(pod->part().request) > 0) {
      offer({.pod = pod, .offered = {site}, .nominated_only = true});
    } else {
      offer({.pod = pod, .offered = sample(*pod)});
    }
  }
}

// A late call carries a copy of the pod that may be out of date, or deleted.
void Scheduler::offer(Attempt attempt) {
  attempt.met_nominee |= sees_nominee_beside(*attempt.pod);
  const bool late = world_.dice.percent(world_.scenario.faults.odd_calls);
  later(1ms + world_.dice.up_to(late ? 1s : 5ms),
        [this, attempt = std::move(attempt)]() mutable { filter(std::move(attempt)); });
}

void Scheduler::filter(Attempt attempt) {
  const PodPtr pod = attempt.pod;
  if (pod->last() && pod->workload->lacks_volume) {
    report(pod->id, "0/9 nodes are available: persistentvolumeclaim \"data\" not found.", kNone);
    if (pending_.contains(pod->id)) pending_[pod->id].rejected_by_extender = false;
    return next_cycle();
  }
  if (!extender_->up() && !attempt.offered.empty()) {
    fail(pod->id);
    return next_cycle();
  }
  std::vector<int> allowed;
  if (!attempt.offered.empty()) {
    const FilterResult result = extender_->filter(pod, attempt.offered);
    for (const size_t index : result.allowed) allowed.push_back(attempt.offered[index]);
    for (const Rejection& rejection : result.rejected) {
      if (rejection.unresolvable) attempt.unresolvable.insert(attempt.offered[rejection.node]);
    }
    if (!result.rejected.empty()) attempt.rejection = result.rejected.front().text;
  }
  if (allowed.empty() && attempt.nominated_only) {
    attempt.nominated_only = false;
    attempt.offered = sample(*pod);
    return offer(std::move(attempt));
  }
  if (allowed.empty()) {
    give_up(attempt);
  } else if (allowed.size() == 1) {
    assume(pod, allowed[0]);
  } else {
    const std::vector<int> scores = extender_->prioritize(pod, allowed);
    assume(pod, allowed[std::ranges::max_element(scores) - scores.begin()]);
  }
  next_cycle();
}

void Scheduler::assume(const PodPtr& pod, int site) {
  if (const auto entry = pending_.find(pod->id); entry != pending_.end()) {
    entry->second.stage = Stage::kAssumed;
    entry->second.assumed = site;
  }
  const bool late = world_.dice.percent(world_.scenario.faults.odd_calls);
  later(late ? world_.dice.up_to(8s) : world_.latency(), [=, this] { call_bind(pod, site); });
}

void Scheduler::call_bind(const PodPtr& pod, int site) {
  if (!can_allocate(*pod, world_.site(site))) return fail(pod->id);
  world_.edit_claim(pod->id, [&](ResourceClaim& claim) {
    claim.allocated = true;
    claim.node = world_.site(site).name;
    claim.reserved_for = {pod->object.ref.uid};
  });
  if (!extender_->up()) return fail(pod->id);
  const auto answered = std::make_shared<bool>(false);
  const auto reply = [this, id = pod->id, answered, life = life_](bool bound) {
    if (std::exchange(*answered, true) || bound || life != life_) return;
    later(1ms, [this, id] { fail(id); });
  };
  const CallId call = extender_->bind(pod, site, reply);
  if (pending_.contains(pod->id)) pending_[pod->id].call = call;
  if (!world_.dice.percent(world_.scenario.faults.odd_calls)) return;
  // The call times out. The extender may not notice, and then gets a second one for the pod.
  later(world_.dice.up_to(3s), [=, this] {
    if (*answered) return;
    ++world_.tally["bind calls that timed out"];
    if (world_.dice.percent(50)) extender_->abandon(call);
    reply(false);
  });
}

void Scheduler::give_up(const Attempt& attempt) {
  const auto entry = pending_.find(attempt.pod->id);
  if (entry == pending_.end()) return;
  entry->second.rejected_by_extender = !attempt.rejection.empty() || !attempt.offered.empty();
  // The end of another pod's nomination wakes nobody, and slicepack cannot wake a pod that it has
  // not rejected. Only the retry after five minutes does.
  if (!entry->second.rejected_by_extender &&
      (attempt.met_nominee || sees_nominee_beside(*attempt.pod))) {
    if (const PodPtr pod = world_.truth().pod(attempt.pod->id); pod && pod->nominated != kNone)
      world_.last_refusal = world_.time.now();
    later(5min, [this, id = attempt.pod->id] {
      if (pending_.contains(id) && !pending_[id].rejected_by_extender) wake(id);
    });
  }
  const int nominated =
      attempt.pod->workload->may_preempt ? preempt(attempt) : attempt.pod->nominated;
  report(attempt.pod->id,
         fmt::format("0/9 nodes are available: 1 {}.",
                     attempt.rejection.empty() ? "Insufficient cpu" : attempt.rejection),
         nominated);
}

// Returns what the pod's nomination should become.
int Scheduler::preempt(const Attempt& attempt) {
  const SimPod& pod = *attempt.pod;
  if (pod.workload->priority == 0) return kNone;
  std::vector<Amount> room = room_for(pod);
  std::map<int, std::vector<std::string>> victims;
  for (const auto& [id, other] : cache_.pods) {
    const int site = other->site;
    if (site == kNone || !other->active() || other->workload->priority >= pod.workload->priority) {
      continue;
    }
    if (site == pod.nominated && other->object.terminating) return site;
    if (room[site].times(pod.part().request) > 0) continue;
    room[site] += other->part().request;
    victims[site].push_back(other->object.ref.uid);
  }
  std::vector<PreemptCandidate> candidates;
  for (auto& [site, uids] : victims) {
    if (admits(pod, site) && !attempt.unresolvable.contains(site) &&
        room[site].times(pod.part().request) > 0) {
      candidates.push_back({world_.site(site).name, std::move(uids)});
    }
  }
  if (candidates.empty()) return kNone;
  if (!extender_->up()) return pod.nominated;
  const std::vector<size_t> kept = extender_->preempt(attempt.pod, candidates);
  if (kept.empty()) return pod.nominated;
  ++world_.tally["preemptions by kube-scheduler"];
  for (const std::string& uid : candidates[kept[0]].victim_uids) world_.delete_pod(id_of(uid));
  return world_.site_named(candidates[kept[0]].node);
}

// Puts the pod to sleep, and patches what differs from the cached copy.
void Scheduler::report(int id, const std::string& message, int nominated) {
  const auto found = pending_.find(id);
  if (found == pending_.end()) return;
  Entry& entry = found->second;
  entry.stage = Stage::kAsleep;
  entry.not_before = world_.time.now() + std::min(10s, 1s * (1 << std::min(entry.failures++, 4)));
  if (entry.woken) wake(id);

  const PodPtr cached = cache_.pod(id);
  const bool moves = cached->nominated != nominated;
  if (!moves && cached->object.unschedulable_message == message) return;
  if (moves && nominated != kNone) {
    // Its own nomination counts at once.
    const auto copy = std::make_shared<SimPod>(*cached);
    copy->nominated = nominated;
    cache_.pods[id] = copy;
  }
  const PodPtr now = world_.truth().pod(id);
  if (!now) return;
  if (now->site != kNone) {
    ++world_.tally["bound pods that kube-scheduler called unschedulable"];
    return world_.edit_pod(id, [](SimPod& pod) { pod.object.said_unscheduled = true; });
  }
  world_.edit_pod(id, [&](SimPod& pod) {
    pod.object.unschedulable_message = message;
    if (moves) pod.nominated = nominated;
  });
}

// An error is no verdict: the pod is tried again after its back-off.
void Scheduler::fail(int id) {
  const auto entry = pending_.find(id);
  if (entry == pending_.end()) return;
  const bool assumed = std::exchange(entry->second.assumed, kNone) != kNone;
  if (assumed) wake_all(/*room_has_changed=*/true);
  if (assumed) world_.edit_claim(id, [](ResourceClaim& claim) { claim.reserved_for.clear(); });
  entry->second.woken = true;
  report(id, "", assumed ? kNone : cache_.pod(id)->nominated);
}

}  // namespace slicepack::chaos
