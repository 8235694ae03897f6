#include "chaos/summary.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace slicepack::chaos {

Summary::Summary(const World& world, const Engine& engine) {
  const Workload everything{.tolerant = true};
  for (const GangStatus& gang : engine.gangs()) {
    std::vector<std::string> members;
    for (const PodStatus& pod : gang.members) {
      if (pod.bound) members.push_back(fmt::format("{}@{}", pod.ref.name, pod.node));
    }
    std::ranges::sort(members);
    const PodPtr pod = world.truth().pod(id_of(gang.members.front().ref.uid));
    const Workload& about = pod ? *pod->workload : everything;
    // A Deployment's waiting gangs have no lasting number. The counts in a reason are as of the
    // last time that room appeared, so only its cause is compared.
    const std::string name = gang.bound > 0 ? gang.name : gang.name.substr(0, gang.name.find('#'));
    lines_.emplace_back(Topic::kBindings, about,
                        fmt::format("gang {} of set [{}] {}: {}/{}/{} {} in {}", name, gang.set,
                                    gang.bound > 0 ? gang.standing : "", gang.bound, gang.present,
                                    gang.size, members, gang.bound > 0 ? gang.slices.size() : 0));
    lines_.emplace_back(
        Topic::kReasons, about,
        fmt::format("gang {} is {}: {}", name, name_of(gang.state), gang.reason_code));
  }
  for (const SliceStatus& slice : engine.slices()) {
    // A slice that we have formed exists only while room is kept in it, or used.
    const bool is_idle = !std::ranges::contains(slice.hosts, ChipState::kUsed, &HostStatus::state);
    const bool is_passing = world.scenario.config.form_slices && is_idle && !slice.hosts.empty();
    lines_.emplace_back(
        is_passing ? Topic::kIdleRoom : Topic::kHealth,
        is_passing
            ? Workload{.hardware = world.site(world.site_named(slice.hosts[0].name)).hardware}
            : everything,
        fmt::format("slice {}: {} usable", slice.name, slice.usable_hosts));
    for (const HostStatus& host : slice.hosts) {
      const bool used = host.state == ChipState::kUsed;
      lines_.emplace_back(
          used ? Topic::kBindings : Topic::kIdleRoom,
          Workload{.hardware = world.site(world.site_named(host.name)).hardware},
          fmt::format("host {}: {} [{}]", used ? host.name : "", name_of(host.state), host.gang));
    }
  }
  const Totals totals = engine.totals();
  for (const auto& [state, count] : totals.gangs) {
    lines_.emplace_back(Topic::kReasons, everything,
                        fmt::format("total: {} gangs {}", count, name_of(state)));
  }
  for (const auto& [key, count] : totals.slices) {
    const auto& [accelerator, topology, state] = key;
    lines_.emplace_back(Topic::kIdleRoom, everything,
                        fmt::format("total: {} {} slices {}", count, topology, name_of(state)));
  }
  for (const auto& [key, count] : totals.chips) {
    lines_.emplace_back(
        key.second == ChipState::kUsed ? Topic::kBindings : Topic::kIdleRoom, everything,
        fmt::format("total: {} {} chips {}", count, key.first, name_of(key.second)));
  }
  std::ranges::sort(lines_, {}, &Line::text);
}

std::string Summary::text(const Unrest& unrest, const std::set<const Workload*>& admitted) const {
  // A new leader forgets refusals, and whose turn it is to hold room. Either can let a gang in.
  std::vector<const Workload*> upsetting = unrest.competing;
  upsetting.append_range(unrest.evicting);
  for (const Workload* w : admitted) {
    if (std::ranges::contains(unrest.refused, w) || reaches(unrest.starving, *w)) {
      upsetting.push_back(w);
    }
  }
  std::string text;
  for (const auto& [topic, about, line] : lines_) {
    if ((topic >= Topic::kBindings && reaches(upsetting, about)) ||
        (topic >= Topic::kReasons && reaches(unrest.refused, about)) ||
        (topic >= Topic::kIdleRoom && reaches(unrest.starving, about))) {
      continue;
    }
    text += line + '\n';
  }
  return text;
}

}  // namespace slicepack::chaos
