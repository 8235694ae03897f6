#include "engine/cache/cache.h"

#include <algorithm>
#include <utility>

#include "engine/cache/other_schedulers.h"
#include "engine/core/invariant.h"
#include "model/keys.h"
#include "model/text.h"
#include "model/topology.h"
#include "placement/rules/modelled.h"
#include "workload/kinds/kind.h"
#include "workload/membership.h"
#include "workload/running_pod.h"

namespace slicepack::engine {
namespace {

// A pod that came in a call is forgotten if the watch does not show it within this time.
constexpr Duration kUnconfirmedTime = std::chrono::minutes(2);

// Other code gets const references, so that the cache stays the only writer.
PodRecord& edit(const PodRecord& record) { return const_cast<PodRecord&>(record); }

bool waits(const Pod& pod) {
  return pod.node.empty() && pod.phase == PodPhase::kActive && !pod.terminating;
}

bool counts_as_member(const PodRecord& record) { return record.live() && !record.pod.gated; }

std::optional<Path> path_named(std::string_view name) {
  for (const Path path : {Path::kExtender, Path::kDirect}) {
    if (name == name_of(path)) return path;
  }
  return std::nullopt;
}

// Drops the fields that nothing will read. Most pods of a cluster are bound, and few fields of a
// bound pod matter.
Pod trimmed(Pod pod, bool ours) {
  // Any tenant can name a DaemonSet as a pod's owner, which must not put it beyond eviction.
  const bool permanent = pod.permanent && (!ours || pod.ref.ns == "kube-system");
  Pod kept{.ref = std::move(pod.ref),
           .created = pod.created,
           .requests = std::move(pod.requests),
           .priority = pod.priority,
           .may_preempt = pod.may_preempt,
           .gated = pod.gated,
           .permanent = permanent,
           .grace_period = pod.grace_period,
           .node = std::move(pod.node),
           .phase = pod.phase,
           .terminating = pod.terminating,
           .grace_ends = pod.grace_ends,
           .said_unscheduled = pod.said_unscheduled,
           .marked_for_eviction = pod.marked_for_eviction,
           .eviction_message = std::move(pod.eviction_message)};
  if (!ours) return kept;
  kept.labels = std::move(pod.labels);
  kept.controller = std::move(pod.controller);
  if (!kept.node.empty()) return kept;
  kept.annotations.set(keys::kWake, pod.annotations.get(keys::kWake));
  kept.rules = std::move(pod.rules);
  kept.nominated_node = std::move(pod.nominated_node);
  kept.unschedulable_message = std::move(pod.unschedulable_message);
  return kept;
}

// For a bound pod that no longer shows its gang, other than by the annotation that we gave it.
std::shared_ptr<const Membership> assigned_membership(const Pod& pod, const std::string& gang,
                                                      bool on_tpu) {
  const std::string workload_id = gang.substr(0, gang.find('#'));
  Membership membership{.workload_id = workload_id, .name = workload_id, .on_tpu = on_tpu};
  // The pod's owner may just not be known yet, and the gang must keep its name once it is.
  if (const auto source = workload::workload_of(pod);
      source && source->workload_id == workload_id) {
    membership.name = source->name;
    membership.workload_key = source->workload_key;
    if (gang == workload_id && source->division == workload::Division::kNever) membership.part = 0;
  }
  return std::make_shared<const Membership>(std::move(membership));
}

}  // namespace

bool is_leaving(const Pod& pod) {
  return pod.phase == PodPhase::kActive && pod.terminating && !pod.node.empty();
}

std::vector<std::string> Cache::chip_resources_of(const Config& config) {
  std::vector<std::string> names{std::string(kTpu), std::string(kGpu)};
  for (const Team& team : config.teams) {
    for (const Chips* chips : {&team.guaranteed, &team.limit}) {
      for (const auto& [name, count] : *chips) {
        if (name.contains('/') && !std::ranges::contains(names, name)) names.push_back(name);
      }
    }
  }
  return names;
}

PodUpdate Cache::put_pod(Pod pod, Source source) {
  const auto [at, added] = pods_.try_emplace(pod.ref.uid);
  PodRecord& record = at->second;
  if (added) {
    record.id = context_.new_id<PodId>();
    by_id_[record.id] = &record;
    record.ours = pod.scheduler_name == context_.config.scheduler_name;
    if (record.ours || source == Source::kCall) tracked_[record.id] = &record;
    if (pod.node.empty()) {
      record.arrival = Arrival::kScheduled;
    } else if (context_.active()) {
      record.arrival = Arrival::kWithNodeName;
    }
  } else {
    count(record, -1);
  }
  if (source == Source::kWatch) {
    newest_shown_ = std::max(newest_shown_, pod.created);
    unconfirmed_.erase(record.id);
  } else if (added) {
    unconfirmed_.insert(record.id);
  }
  PodUpdate update{.record = &record, .was_leaving = is_leaving(record.pod)};
  if (record.ours) {
    const auto layout = layouts.read(record, pod, source, *classifier_);
    update.restated = std::exchange(record.layout, layout) != layout;
  }
  devices.translate(pod, record.ours, source, record.pending ? record.node() : "");
  pod.gated |= layouts.awaits_owner(record.id);
  const bool was_member = counts_as_member(record);
  const std::string was_on = record.node();
  const Terms terms_before = record.terms();
  const Time started_before = record.started;
  record.has_chips = has_chips(pod);
  update.changed = record.ours && read_intent(record, pod);
  update.changed |= read_footprint(record, pod) && record.ours && waits(pod) && !record.bound();

  if (!pod.node.empty() && record.ours) {
    update.assigned_gang = pod.annotations.get(keys::kAssignedGang);
    record.slice = pod.annotations.get(keys::kAssignedSlice);
    record.path = path_named(pod.annotations.get(keys::kPath));
    record.unmodelled = pod.annotations.get(keys::kNotModelled);
    record.lenders = pod.annotations.get(keys::kLenders);
    if (!update.assigned_gang.empty() && !record.membership) {
      record.membership = assigned_membership(pod, update.assigned_gang, !record.slice.empty());
    }
  }
  update.ended_doubt = source == Source::kWatch && record.pending && !record.pending->confirmed;
  if (!waits(pod)) {
    update.ended_pending = std::exchange(record.pending, nullptr) != nullptr;
  } else if (!record.pending && (record.ours || source == Source::kCall)) {
    record.pending = std::make_unique<Pending>(Pending{.known_since = context_.now()});
  }
  record.ordinary = !record.ours && is_ordinary(pod, context_.config.scoring);
  if (pod.started) {
    record.started = *pod.started;
  } else if (was_on.empty()) {
    record.started = added ? pod.created : context_.now();
  }
  Pod before = std::exchange(record.pod, trimmed(std::move(pod), record.ours));
  count(record, +1);
  if (record.ours &&
      (added || before.labels != record.pod.labels || before.controller != record.pod.controller)) {
    workloads.file(record);
    update.restated = true;
  }

  update.changed |=
      record.ours && (was_member != counts_as_member(record) || before.phase != record.pod.phase);
  update.moved = was_on != record.node();
  update.restated |=
      terms_before != record.terms() ||
      (started_before != record.started && record.bound() && !context_.config.teams.empty());
  update.newly_confirmed =
      record.pending && source == Source::kWatch && !std::exchange(record.pending->confirmed, true);
  update.old_message = std::move(before.unschedulable_message);
  update.old_nominated_node = std::move(before.nominated_node);
  return update;
}

// Only a gang has a place in the queue, has a slice formed, is safe from kube-scheduler's
// preemption, and can preempt for a resource claim, which kube-scheduler never does. Returns a gang
// of one for a single pod that needs any of that.
std::optional<Membership> Cache::gang_of_one(const PodRecord& record, const Pod& pod) const {
  if (!record.has_chips) return std::nullopt;
  const Config& config = context_.config;
  const std::string_view topology = trim(pod.annotations.get(keys::kSliceTopology));
  const bool needs_slice = config.form_slices && topology_chips(topology) == pod.requests.tpus();
  Membership gang = workload::gang_of_one(pod);
  const bool was_one =
      record.has_queued || pod.annotations.get(keys::kAssignedGang) == gang.workload_id;
  if (!needs_slice && !was_one && config.teams.empty() &&
      pod.tpu_source != TpuSource::kResourceClaim)
    return std::nullopt;
  if (needs_slice) gang.topologies.emplace_back(topology);
  return gang;
}

bool Cache::has_chips(const Pod& pod) const {
  return std::ranges::any_of(
      chip_resources_, [&pod](const std::string& name) { return pod.requests.get(name) > 0; });
}

PodUpdate Cache::make_gang_of_one(const PodRecord& record) {
  edit(record).has_queued = true;
  edit(record).membership = std::make_shared<const Membership>(workload::gang_of_one(record.pod));
  return {.record = &record,
          .changed = true,
          .old_message = record.pod.unschedulable_message,
          .old_nominated_node = record.pod.nominated_node};
}

void Cache::note_new_teams() {
  chip_resources_ = chip_resources_of(context_.config);
  for (const auto& [id, record] : tracked_) edit(*record).has_chips = has_chips(record->pod);
}

// Returns whether the pod now asks for something else.
bool Cache::read_intent(PodRecord& record, const Pod& pod) {
  std::expected<Intent, Mistake> intent = classifier_->classify(pod, record.layout.get());
  if (!pod.decode_fault.empty()) intent = std::unexpected(Mistake{.fault = pod.decode_fault});
  if (!intent && !record.membership && !pod.node.empty() &&
      pod.annotations.contains(keys::kAssignedGang)) {
    intent = classify_as_placed(*classifier_, pod, intent.error());
  }
  if (!intent) {
    // An edit cannot take a running pod out of its gang.
    if (!pod.node.empty() || record.bound()) return false;
    const bool same = record.mistake && *record.mistake == intent.error();
    record.mistake = std::make_unique<Mistake>(intent.error());
    record.membership = nullptr;
    record.need = record.base_need = nullptr;
    return !same;
  }
  if (record.terms() != intent->terms) record.stated_terms = std::make_unique<Terms>(intent->terms);
  if (!intent->gang) intent->gang = gang_of_one(record, pod);
  const std::optional<Membership>& gang = intent->gang;
  const Selector::Term* bundle = nullptr;
  if (gang && gang->bundles && gang->rank && std::cmp_less(*gang->rank, gang->bundles->size())) {
    bundle = &(*gang->bundles)[*gang->rank];
  }
  const NeedPtr base = needs_.intern(intent->demand, nullptr);
  const NeedPtr need = bundle != nullptr ? needs_.intern(intent->demand, bundle) : base;
  const bool same_gang = gang ? record.membership && *record.membership == *gang
                              : !record.membership || record.bound();
  const bool changed = !same_gang || need != record.need;
  if (!same_gang) record.membership = gang ? std::make_shared<const Membership>(*gang) : nullptr;
  record.need = need;
  record.base_need = base;
  record.mistake = nullptr;
  return changed;
}

// Returns whether the footprint has changed.
bool Cache::read_footprint(PodRecord& record, const Pod& pod) {
  FootprintIndex& index = fleet_.footprints();
  const uint64_t edition = index.edition();
  FootprintPtr footprint =
      record.ours || pod.phase == PodPhase::kActive ? index.intern(pod) : nullptr;
  if (index.edition() != edition) context_.publish(LikenessChanged());
  return std::exchange(record.footprint, footprint) != footprint;
}

void Cache::count(const PodRecord& record, int change) {
  const Pod& pod = record.pod;
  const auto tally = [&](std::map<int32_t, int>& counts) {
    counts[pod.priority] += change;
    if (counts[pod.priority] == 0) counts.erase(pod.priority);
  };
  if (record.ours && pod.phase == PodPhase::kActive) {
    if (waits(pod) && !pod.gated) queued_pods_ += change;
    tally(priorities_);
  } else if (!record.ours && !pod.node.empty() && record.live()) {
    if (record.ordinary) tally(others_priorities_);
    if (pod.requests.tpus() > 0) others_with_tpus_ += change;
  }
  if (!is_leaving(pod)) return;
  auto& leaving = leaving_[pod.ref.ns];
  if (change > 0) {
    leaving.insert(&record);
  } else if (leaving.erase(&record); leaving.empty()) {
    leaving_.erase(pod.ref.ns);
  }
}

bool Cache::is_change(const Pod& pod) const {
  return !pods_.contains(pod.ref.uid) && !tombstones_.contains(pod.ref.uid) && waits(pod) &&
         !is_passed_over(pod);
}

// The watch shows pods in the order in which they were stored. So a pod that it has not shown, and
// that is much older than the newest one shown, has been deleted.
bool Cache::is_passed_over(const Pod& pod) const {
  return pod.created != Time() && pod.created + kUnconfirmedTime < newest_shown_;
}

Pods Cache::passed_over() const {
  Pods pods;
  for (const PodId id : unconfirmed_) {
    const PodRecord* record = find(id);
    if (!record->bound() && is_passed_over(record->pod)) pods.push_back(record);
  }
  return pods;
}

void Cache::note_call(const PodRecord& record) {
  if (record.ours || record.pending || !waits(record.pod)) return;
  edit(record).pending = std::make_unique<Pending>(Pending{.confirmed = true});
  tracked_[record.id] = &record;
}

void Cache::erase_pod(const PodRecord& record, bool tombstone) {
  count(record, -1);
  if (tombstone && record.ours) tombstones_.add(record.pod.ref.uid, context_.now());
  tombstones_.expire(context_.now());
  by_id_.erase(record.id);
  tracked_.erase(record.id);
  stuck_.erase(record.id);
  unconfirmed_.erase(record.id);
  workloads.forget(record);
  layouts.forget(record.id);
  devices.forget(record.pod.ref.uid);
  pods_.erase(pods_.find(record.pod.ref.uid));
}

bool Cache::has_expired(const PodRecord& record) {
  return !record.pending->confirmed && !record.bound() &&
         context_.agenda.due(record.id, record.pending->known_since + kUnconfirmedTime);
}

void Cache::assume(const PodRecord& record, std::string node, std::string slice, Path path,
                   std::string lenders) {
  record.pending->assumed_node = std::move(node);
  PodRecord& edited = edit(record);
  edited.slice = std::move(slice);
  edited.started = context_.now();
  edited.path = path;
  edited.lenders = std::move(lenders);
  edited.unmodelled = why_unmodelled(record).value_or(Unmodelled()).text;
}

void Cache::end_assumption(const PodRecord& record) {
  record.pending->assumed_node.clear();
  devices.note_failed_binding(record.pod.ref.uid);
  PodRecord& edited = edit(record);
  edited.slice.clear();
  edited.path.reset();
  edited.unmodelled.clear();
  edited.lenders.clear();
}

std::optional<Unmodelled> Cache::why_unmodelled(const PodRecord& record) const {
  if (!record.ours) return std::nullopt;
  return rules::why_unmodelled(fleet_, *record.footprint).or_else([&] {
    return devices.why_unmodelled(record.pod.requests);
  });
}

bool Cache::has_unknown_host_rule(const Footprint& pod) const {
  const auto unmodelled = rules::why_unmodelled(fleet_, pod);
  return unmodelled && unmodelled->depends_on_host;
}

bool Cache::may_bind_directly(const PodRecord& record) const {
  return context_.config.direct_binding && record.ours && !why_unmodelled(record);
}

void Cache::set_evicting(const PodRecord& record, bool evicting) {
  edit(record).evicting = evicting;
}

void Cache::set_stuck(const PodRecord& record, bool stuck) {
  edit(record).stuck = stuck;
  if (stuck) {
    stuck_[record.id] = &record;
  } else {
    stuck_.erase(record.id);
  }
}

void Cache::set_vetting(const PodRecord& record, Vetting vetting) {
  record.pending->vetting = std::move(vetting);
}

const PodRecord* Cache::find(const std::string& uid) const {
  const auto found = pods_.find(uid);
  return found == pods_.end() ? nullptr : &found->second;
}

const PodRecord* Cache::find(PodId id) const { return by_id_.get(id); }

Pods Cache::pods_other_than(const std::unordered_set<std::string>& uids) const {
  Pods others;
  for (const auto& [uid, record] : pods_) {
    if (!uids.contains(uid)) others.push_back(&record);
  }
  std::ranges::sort(others, {}, &PodRecord::id);
  return others;
}

const std::set<const PodRecord*>& Cache::leaving(const std::string& ns) const {
  static const std::set<const PodRecord*> none;
  const auto found = leaving_.find(ns);
  return found == leaving_.end() ? none : found->second;
}

int32_t Cache::lowest_of_others() const {
  return others_priorities_.empty() ? INT32_MAX : others_priorities_.begin()->first;
}

void Cache::check_invariants() const {
  size_t queued = 0;
  std::map<int32_t, int> priorities;
  for (const auto& [uid, record] : pods_) {
    const Pod& pod = record.pod;
    invariant(!record.pending || waits(pod), "cache: only a waiting pod is pending");
    invariant(!record.ours || !waits(pod) || record.pending, "cache: our waiting pods are pending");
    invariant(!(record.ours || record.pending) || tracked_.contains(record.id),
              "cache: our pods and pending pods are tracked");
    invariant(is_leaving(pod) == leaving(pod.ref.ns).contains(&record),
              "cache: the index of terminating pods is exact");
    invariant(!record.pending || std::ranges::is_sorted(record.vetting().refused_hosts),
              "cache: refused hosts are sorted");
    invariant(find(record.id) == &record && record.stuck == stuck_.contains(record.id),
              "cache: the indexes by id are exact");
    if (!record.ours || pod.phase != PodPhase::kActive) continue;
    ++priorities[pod.priority];
    queued += waits(pod) && !pod.gated ? 1 : 0;
  }
  invariant(std::max(workloads.filed_pods(), layouts.size()) <= tracked_.size(),
            "cache: only pods that exist are indexed by owner");
  invariant(devices.size() <= pods_.size(),
            "cache: the resource claims of deleted pods are forgotten");
  invariant(queued == queued_pods_ && priorities == priorities_,
            "cache: the counts of queued pods and of priorities are exact");
}

}  // namespace slicepack::engine
