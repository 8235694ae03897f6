#include "chaos/world.h"

#include <algorithm>
#include <utility>

namespace slicepack::chaos {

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
    : dice(seed), time(tracing), scenario(make_scenario(dice)) {
  if (seed % 4 == 1) add_contention(scenario, Dice(~seed));
  if (seed % 4 == 2) add_pins(scenario, Dice(~seed));
  if (seed % 3 == 1) add_restarts(scenario, Dice(seed << 32U));
  if (seed % 4 == 3) add_variety(scenario, Dice(~seed));
  if (seed % 3 == 0) add_hard_evictions(scenario, Dice(seed << 1U));
  if (seed % 5 != 0) add_rules(scenario, Dice(seed << 2U));
}

int World::site_named(const std::string& name) const {
  return name.empty() ? kNone : sites_by_name_.at(name);
}

void World::subscribe(std::function<void(const Change&)> listener) {
  listeners_.push_back(std::move(listener));
}

void World::put_node(int index, Health health) {
  constexpr std::array kWords{"well", "not ready", "cordoned"};
  time.trace("api: node {} (rack {}) is {}", site(index).name, site(index).rack,
             kWords[std::to_underlying(health)]);
  sites_by_name_[site(index).name] = index;
  publish({.of_node = true, .id = index, .node = make_node(site(index), health)});
}

void World::remove_node(int index) {
  time.trace("api: node {} is gone", site(index).name);
  publish({.of_node = true, .id = index});
}

int World::create_pod(SimPod pod) {
  const int id = pod.id = ++last_pod_;
  pod.clock = &time;
  write_manifest(pod, time.now());
  if (pod.site != kNone) pod.object.node = site(pod.site).name;
  time.trace("api: {} is created {}", pod.name(), pod.object.node);
  publish({.id = id, .pod = std::make_shared<const SimPod>(std::move(pod))});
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
  publish({.id = id, .pod = pod});
}

void World::delete_pod(int id) {
  const PodPtr pod = truth_.pod(id);
  if (!pod || pod->object.terminating) return;
  const auto remove = [this, pod] {
    time.trace("api: {} is gone", pod->name());
    publish({.id = pod->id});
  };
  if (pod->site == kNone || !pod->active() || pod->workload->grace == 0s) return remove();
  edit_pod(id, [this](SimPod& edited) {
    edited.object.terminating = true;
    edited.object.grace_ends = time.now() + edited.workload->grace;
  });
  time.after(dice.up_to(pod->workload->grace) + (pod->workload->lingers ? 3min : 0min), remove);
}

void World::publish(const Change& change) {
  if (const PodPtr old = change.of_node ? nullptr : truth_.pod(change.id);
      old && old->site != kNone && !(change.pod && change.pod->live())) {
    interrupted_.insert(old->workload);
  }
  change.apply_to(truth_);
  for (const auto& listener : listeners_) listener(change);
}

Watch::Watch(World& world, std::function<void(const Change&)> show) : show_(std::move(show)) {
  world.subscribe([this, &world](const Change& change) {
    auto& stream = streams_[change.of_node ? 1 : 0];
    const Time now = world.time.now();
    const Time due =
        std::max(stalled_until_, now + world.dice.up_to(world.scenario.faults.watch_lag));
    if (!stream.empty() && stream.back().first >= due) {
      stream.emplace_back(stream.back().first, change);
      return;
    }
    stream.emplace_back(due, change);
    world.time.after(due - now, [this, due] { show_until(due); });
  });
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
