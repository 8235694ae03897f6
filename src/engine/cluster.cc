#include "engine/cluster.h"

#include "engine/binder.h"
#include "engine/nominator.h"
#include "engine/refusals.h"
#include "engine/reservations.h"
#include "engine/roster.h"
#include "engine/singles.h"
#include "model/keys.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBurialTime = 10min;

// Tells everyone who has a stake in the host, or in a slice that it is part of.
void note_change(State& s, const Host& host) {
  std::set<OwnerId> owners;
  for (const Load& load : host.loads) owners.insert(load.owner);
  for (const Host::Link link : host.links) {
    if (link.slice->taken_hosts == 0) continue;
    for (const Host* other : link.slice->hosts) {
      for (const Load& load : other->loads) {
        if (load.kind == LoadKind::kClaim && owners.insert(load.owner).second) {
          disturb(s, load.owner, other->id);
        }
      }
    }
  }
  for (const OwnerId owner : owners) {
    disturb(s, owner, host.id);
    if (Unit* unit = s.find_unit(owner)) {
      for (Gang* gang : unit->gangs) {
        gang->roll_stale = true;
        gang->claimed.clear();
      }
    }
  }
  s.free_up(host.id);
  // A waiter's reason counts hosts that it no longer selects, too.
  s.freed.all = true;
}

void count(State& s, const PodRecord& record, int change) {
  const Pod& pod = record.pod;
  if (pod.phase != PodPhase::kActive) return;
  if (record.ours) {
    if (pod.node.empty() && !pod.gated && !pod.terminating) s.pending_pods += change;
    s.priorities[pod.priority] += change;
    if (s.priorities[pod.priority] == 0) s.priorities.erase(pod.priority);
  }
  if (!pod.terminating || pod.node.empty()) return;
  auto& leaving = s.leaving[pod.ref.ns];
  if (change > 0) {
    leaving.insert(&record);
    return;
  }
  leaving.erase(&record);
  if (leaving.empty()) s.leaving.erase(pod.ref.ns);
  for (const OwnerId id : s.behind_predecessors) s.units_to_review.insert(id);
}

// Returns whether the pod now asks for something else.
bool read_intent(State& s, PodRecord& record, const Pod& pod) {
  std::expected<Intent, Mistake> intent = s.classifier.classify(pod);
  if (!pod.decode_fault.empty()) intent = std::unexpected(Mistake{.fault = pod.decode_fault});
  if (!intent) {
    // An edit cannot take a running pod out of its gang.
    if (!pod.node.empty() || record.bound()) return false;
    const bool same = record.mistake && *record.mistake == intent.error();
    record.mistake = std::make_unique<Mistake>(intent.error());
    record.membership = nullptr;
    record.need = record.base_need = nullptr;
    return !same;
  }
  const std::optional<Membership>& gang = intent->gang;
  const Selector::Term* bundle = nullptr;
  if (gang && gang->bundles && gang->rank && std::cmp_less(*gang->rank, gang->bundles->size())) {
    bundle = &(*gang->bundles)[*gang->rank];
  }
  const NeedPtr base = s.needs.intern(intent->demand, nullptr);
  const NeedPtr need = bundle != nullptr ? s.needs.intern(intent->demand, bundle) : base;
  const bool same_gang = gang ? record.membership && *record.membership == *gang
                              : !record.membership || record.bound();
  const bool changed = !same_gang || need != record.need;
  if (!same_gang) record.membership = gang ? std::make_shared<const Membership>(*gang) : nullptr;
  record.need = need;
  record.base_need = base;
  record.mistake = nullptr;
  return changed;
}

// Most pods of a cluster are bound, and then little of them matters.
Pod trimmed(Pod pod, bool ours) {
  Pod kept{.ref = std::move(pod.ref),
           .created = pod.created,
           .requests = std::move(pod.requests),
           .priority = pod.priority,
           .may_preempt = pod.may_preempt,
           .gated = pod.gated,
           .permanent = pod.permanent,
           .node = std::move(pod.node),
           .phase = pod.phase,
           .terminating = pod.terminating,
           .marked_for_eviction = pod.marked_for_eviction};
  if (ours || pod.terminating) kept.labels = std::move(pod.labels);
  if (!ours) return kept;
  if (pod.controller) kept.controller = Controller{};
  if (!kept.node.empty()) return kept;
  kept.annotations.set(keys::kWake, pod.annotations.get(keys::kWake));
  kept.pod_affinity = std::move(pod.pod_affinity);
  kept.pod_anti_affinity = std::move(pod.pod_anti_affinity);
  kept.nominated_node = std::move(pod.nominated_node);
  kept.unschedulable_message = std::move(pod.unschedulable_message);
  return kept;
}

// The pod is bound, finished or gone: nothing is left to schedule.
void end_pending(State& s, PodRecord& record, const std::string& bound_to) {
  if (!record.pending) return;
  close_binding(s, record, bound_to);
  forget_single(s, record);
  leave_seat(record);
  s.clearing.erase(record.id);
  s.alarms.cancel(record.id);
  record.pending = nullptr;
}

void discharge(State& s, PodRecord& record) {
  if (!record.load) return;
  s.free_up(record.load->host);
  // Like a change to the node, and unlike any other pod's going, this can make a gang feasible.
  s.freed.all |= record.pod.permanent;
  s.fleet.remove_load(*std::exchange(record.load, std::nullopt));
}

}  // namespace

void put_node(State& s, Node node) {
  if (const Host* host = s.fleet.put_node(std::move(node))) note_change(s, *host);
}

void remove_node(State& s, const std::string& name) {
  if (const Host* host = s.fleet.find(name)) note_change(s, *host);
  s.fleet.remove_node(name);
}

void charge(State& s, PodRecord& record) {
  const Pod& pod = record.pod;
  if (!record.bound() || pod.phase != PodPhase::kActive) {
    discharge(s, record);
    return;
  }
  const OwnerId owner = record.gang != nullptr ? record.gang->unit->id : record.id;
  LoadKind kind = pod.permanent ? LoadKind::kPermanent : LoadKind::kRunning;
  if (pod.terminating || record.doomed) kind = LoadKind::kLeaving;
  if (record.load) {
    const Host& host = *s.fleet.find(record.load->host);
    const Load& load = *std::ranges::find(host.loads, record.load->id, &Load::id);
    if (host.name() == record.node() && load.owner == owner && load.kind == kind &&
        load.amount == pod.requests) {
      return;
    }
  }
  // Adding first keeps a vanished node's labels.
  const LoadRef load = s.fleet.add_load(record.node(), owner, kind, pod.requests);
  discharge(s, record);
  record.load = load;
  note_load(s, load);
}

PodRecord& put_pod(State& s, Pod pod, Source source) {
  const auto [at, added] = s.pods.try_emplace(pod.ref.uid);
  PodRecord& record = at->second;
  if (added) {
    record.id = s.new_id();
    record.ours = pod.scheduler_name == s.config.scheduler_name;
    if (record.ours || source == Source::kCall) s.tracked[record.id] = &record;
  } else {
    count(s, record, -1);
  }
  const bool was_member = record.live() && !record.pod.gated;
  const std::string was_on = record.node();
  const bool waits = pod.node.empty() && pod.phase == PodPhase::kActive && !pod.terminating;
  bool changed = record.ours && read_intent(s, record, pod);

  std::string assigned_gang;
  if (!pod.node.empty() && record.ours) {
    assigned_gang = pod.annotations.get(keys::kAssignedGang);
    record.slice = pod.annotations.get(keys::kAssignedSlice);
  }
  if (!waits) end_pending(s, record, pod.node);
  if (waits && !record.pending && (record.ours || source == Source::kCall)) {
    record.pending = std::make_unique<Pending>(Pending{.known_since = s.now});
  }
  const Pod before = std::exchange(record.pod, trimmed(std::move(pod), record.ours));
  count(s, record, +1);

  if (record.ours) {
    changed |=
        was_member != (record.live() && !record.pod.gated) || before.phase != record.pod.phase;
    if (record.gang != nullptr && was_on != record.node()) record.gang->moved = changed = true;
    enrol(s, record, assigned_gang, changed);
    if (record.pod.marked_for_eviction && record.live() && record.bound() && !record.doomed) {
      s.marked_pods.insert(record.id);
    }
  }
  charge(s, record);
  if (record.pending) {
    if (source == Source::kWatch && !std::exchange(record.pending->confirmed, true) &&
        record.gang != nullptr) {
      s.review(*record.gang->unit);
      // A preemption may have waited for the gang to be beyond doubt.
      if (record.gang->part > 0) s.replan(*record.gang->unit);
    }
    if (changed) reconsider_single(s, record);
    observe_nomination(record);
    if (record.ours) observe_status(s, record, before);
    s.review(record);
  }
  return record;
}

void remove_pod(State& s, PodRecord& record, bool bury) {
  end_pending(s, record, "");
  withdraw(s, record);
  discharge(s, record);
  count(s, record, -1);
  if (bury && record.ours && s.buried.insert(record.pod.ref.uid).second) {
    s.burials.emplace_back(s.now, record.pod.ref.uid);
  }
  for (; !s.burials.empty() && s.burials.front().first + kBurialTime < s.now;
       s.burials.pop_front()) {
    s.buried.erase(s.burials.front().second);
  }
  s.tracked.erase(record.id);
  s.pods.erase(s.pods.find(record.pod.ref.uid));
}

PodRecord* meet_pod(State& s, const Pod& pod) {
  if (PodRecord* known = s.find_pod(pod.ref.uid)) {
    if (!known->ours && !known->pending && known->live() && !known->bound()) {
      known->pending = std::make_unique<Pending>(Pending{.confirmed = true});
      s.tracked[known->id] = known;
    }
    return known;
  }
  // Only the watch is believed about where a pod runs.
  if (s.buried.contains(pod.ref.uid) || !pod.node.empty() || pod.terminating ||
      pod.phase != PodPhase::kActive) {
    return nullptr;
  }
  return &put_pod(s, pod, Source::kCall);
}

}  // namespace slicepack::engine
