#include "chaos/world.h"
#include "model/keys.h"

#include <algorithm>
#include <utility>

namespace slicepack::chaos {

namespace {

size_t stream_of(const Change& change) {
  if (change.owner) return 3 + std::to_underlying(change.owner->ref.kind);
  if (change.other) return 2;
  return change.of_node ? 1 : 0;
}

}  // namespace

PodPtr Cluster::pod(int id) const {
  const auto found = pods.find(id);
  return found == pods.end() ? nullptr : found->second;
}

bool Cluster::usable(int site) const {
  const auto found = nodes.find(site);
  return found != nodes.end() && found->second->health == Health::kWell;
}

void Change::apply_to(Cluster& cluster) const {
  if (node) {
    cluster.nodes[id] = node;
  } else if (pod) {
    cluster.pods[id] = pod;
  } else if (of_node) {
    cluster.nodes.erase(id);
  } else {
    cluster.pods.erase(id);
  }
}

World::World(uint64_t seed, bool tracing)
    : dice(seed), time(tracing), scenario(make_scenario(dice)) {}

int World::site_named(const std::string& name) const {
  return name.empty() ? kNone : sites_by_name_.at(name);
}

void World::subscribe(std::function<void(const Change&)> listener) {
  listeners_.push_back(std::move(listener));
}

void World::subscribe_to_objects(std::function<void(const Change&)> listener) {
  object_listeners_.push_back(std::move(listener));
}

void World::publish(ObjectChange change) {
  const Change wrapped{.other = std::move(change)};
  for (const auto& listener : object_listeners_) listener(wrapped);
}

void World::put_slice(const DynamicSlice& slice) {
  time.trace("api: slice {} of {}{}{}{} {}", slice.key, slice.partitions[0],
             slice.in_doubt ? " is in doubt" : "", slice.ready ? " is ready" : "",
             slice.terminating ? " terminating" : "", slice.failure);
  publish(ObjectChange{CatalogKind::kSlice, slice.key, slices_[slice.key] = slice});
}

void World::remove_slice(const std::string& name) {
  time.trace("api: slice {} is gone", name);
  slices_.erase(name);
  publish(ObjectChange{CatalogKind::kSlice, name});
}

void World::put_owner(WorkloadObject object) {
  const auto old = owners_.find(object.ref.name);
  const bool is_new = old == owners_.end() || old->second.ref != object.ref;
  if (!is_new && old->second == object) return;
  if (is_new) object.created = std::chrono::floor<std::chrono::seconds>(time.now());
  if (is_new || old->second.suspended != object.suspended) ++object.generation;
  time.trace("api: owner {}{} {}", object.ref.uid, object.suspended ? " is suspended" : "",
             object.mark);
  const Change change{.owner = {{object.ref, owners_[object.ref.name] = object}}};
  for (const auto& listener : object_listeners_) listener(change);
}

void World::remove_owner(const std::string& name) {
  const auto old = owners_.extract(name);
  if (!old) return;
  ended_at[name] = time.now();
  time.trace("api: owner {} has ended", old.mapped().ref.uid);
  const Change change{.owner = {{old.mapped().ref}}};
  for (const auto& listener : object_listeners_) listener(change);
}

void World::edit_claim(int pod, const std::function<void(ResourceClaim&)>& edit) {
  const auto found = claims_.find(pod);
  if (found == claims_.end()) return;
  ResourceClaim& claim = found->second;
  edit(claim);
  claim.version = std::to_string(++last_version_);
  time.trace("api: claim {} on [{}]{}", pod, claim.node,
             claim.reserved_for.empty() ? "" : " reserved");
  publish(ObjectChange{CatalogKind::kResourceClaim, claim.key, claim});
}

void World::refresh_node(int site) {
  if (const auto node = truth_.nodes.find(site); node != truth_.nodes.end())
    put_node(site, node->second->health);
}

void World::put_node(int index, Health health) {
  constexpr std::array kWords{"well", "not ready", "cordoned", "in maintenance"};
  time.trace("api: node {} (rack {}) is {}{}{} {}", site(index).name, site(index).rack,
             kWords[std::to_underlying(health)], site(index).stranded ? ", tainted" : "",
             site(index).kept ? ", kept" : "", site(index).formed);
  sites_by_name_[site(index).name] = index;
  publish(Change{.of_node = true, .id = index, .node = make_node(site(index), health)});
}

void World::remove_node(int index) {
  time.trace("api: node {} is gone", site(index).name);
  publish(Change{.of_node = true, .id = index});
}

void World::collect_orphans(int site) {
  time.after(dice.up_to(40s), [this, site] {
    if (truth_.nodes.contains(site)) return;
    for (const auto& [id, pod] : std::map(truth_.pods)) {
      if (pod->site == site && pod->active()) delete_pod(id);
    }
  });
}

int World::create_pod(SimPod pod) {
  const int id = pod.id = ++last_pod_;
  pod.clock = &time;
  write_manifest(pod, time.now());
  first_created_.try_emplace(pod.workload, pod.object.created);
  if (pod.site != kNone) pod.object.node = site(pod.site).name;
  if (pod.workload->forged)
    pod.object.annotations.set(keys::kAssignedSlice, fmt::format("pool{}", site(pod.site).pool));
  if (pod.workload->by_claim) {
    ResourceClaim& claim = claims_[id];
    claim.key = fmt::format("{}/{}", pod.object.ref.ns, id);
    claim.requests = {{std::string(pod.workload->claims_nics ? kNicClass : kTpuDriver)}};
    publish(ObjectChange{CatalogKind::kResourceClaim, claim.key, claim});
  }
  time.trace("api: {} is created {}", pod.name(), pod.object.node);
  publish(Change{.id = id, .pod = std::make_shared<const SimPod>(std::move(pod))});
  return id;
}

void World::edit_pod(int id, const std::function<void(SimPod&)>& edit) {
  const PodPtr old = truth_.pod(id);
  if (!old) return;
  const auto pod = std::make_shared<SimPod>(*old);
  edit(*pod);
  Pod& object = pod->object;
  object.node = pod->site == kNone ? "" : site(pod->site).name;
  object.nominated_node = pod->nominated == kNone ? "" : site(pod->nominated).name;
  constexpr std::array kPhases{"", " succeeded", " failed"};
  time.trace("api: {} on [{}] nominated [{}]{}{}{} {}", pod->name(), object.node,
             object.nominated_node, kPhases[std::to_underlying(object.phase)],
             object.terminating ? " terminating" : "", object.marked_for_eviction ? " marked" : "",
             object.unschedulable_message);
  publish(Change{.id = id, .pod = pod});
}

void World::delete_pod(int id, std::optional<Duration> grace) {
  const PodPtr pod = truth_.pod(id);
  if (!pod || (pod->object.terminating && !grace)) return;
  const auto remove = [this, pod] {
    if (!truth_.pod(pod->id)) return;
    time.trace("api: {} is gone", pod->name());
    publish(Change{.id = pod->id});
  };
  const Duration period = grace.value_or(pod->workload->grace);
  if (pod->site == kNone || !pod->active() || period == 0s) return remove();
  edit_pod(id, [&](SimPod& edited) {
    edited.object.terminating = true;
    edited.object.grace_ends = time.now() + period;
  });
  // The same pod takes as long in a twin, whatever else has happened there.
  Dice own((pod->workload->index * 64) + pod->slot + salt_);
  // A dead kubelet ends no pod, until someone deletes it by force.
  const auto node = truth_.nodes.find(pod->site);
  const bool is_unattended =
      node != truth_.nodes.end() && node->second->health == Health::kNotReady;
  time.after(own.up_to(period) + (pod->workload->lingers || is_unattended ? 3min : 0min), remove);
}

void World::publish(const Change& change) {
  if (const PodPtr old = change.of_node ? nullptr : truth_.pod(change.id);
      old && !(change.pod && change.pod->live())) {
    bereft_.insert(old->workload);
    if (old->site != kNone) interrupted_.insert(old->workload);
  }
  change.apply_to(truth_);
  // As the claim controller and the garbage collector do.
  if (const auto claim = !change.of_node && !(change.pod && change.pod->active())
                             ? claims_.extract(change.id)
                             : decltype(claims_)::node_type()) {
    publish(ObjectChange{CatalogKind::kResourceClaim, claim.mapped().key});
  }
  for (const auto& listener : listeners_) listener(change);
}

Watch::Watch(World& world, std::function<void(const Change&)> show) : show_(std::move(show)) {
  const auto delay = [this, &world](const Change& change) {
    // The checker takes a pod for a member from the start, so its claim must not be late.
    const auto* claim = change.other && change.other->object
                            ? std::get_if<ResourceClaim>(&*change.other->object)
                            : nullptr;
    if (claim != nullptr && claim->version.empty()) return show_(change);
    auto& stream = streams_[stream_of(change)];
    const Time now = world.time.now();
    const Time due =
        std::max(stalled_until_, now + world.dice.up_to(world.scenario.faults.watch_lag));
    if (!stream.empty() && stream.back().first >= due) {
      stream.emplace_back(stream.back().first, change);
      return;
    }
    stream.emplace_back(due, change);
    world.time.after(due - now, [this, due] { show_until(due); });
  };
  world.subscribe(delay);
  world.subscribe_to_objects(delay);
}

void Watch::show_until(Time end) {
  for (auto& stream : streams_) {
    while (!stream.empty() && stream.front().first <= end) {
      const Change change = std::move(stream.front().second);
      stream.pop_front();
      show_(change);
    }
  }
}

}  // namespace slicepack::chaos
