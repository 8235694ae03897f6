#include "engine/schedule/quota_terms.h"

#include <algorithm>

namespace slicepack::engine {

int64_t chips_in(const Chips& chips, const std::string& name) {
  const auto found = chips.find(name);
  return found != chips.end() ? found->second : 0;
}

bool is_within_guarantee(const Team& team, const Chips& taken, const ChipCounts& chips) {
  const auto is_named = [&team](const std::string& name) { return team.guaranteed.contains(name); };
  const auto is_covered = [&](const ChipCount& count) {
    return is_named(count.resource) ||
           (!count.accelerators.empty() && std::ranges::all_of(count.accelerators, is_named));
  };
  return !chips.empty() && std::ranges::all_of(chips.all(), is_covered) &&
         std::ranges::all_of(team.guaranteed, [&](const auto& entry) {
           const int64_t wanted = chips.of(entry.first);
           return wanted == 0 || chips_in(taken, entry.first) + wanted <= entry.second;
         });
}

std::string booking_key_for(const std::string& topology, const ChipCounts& chips) {
  const auto on_tpus = std::ranges::find(chips.all(), kTpu, &ChipCount::resource);
  const bool has_one_shape = !topology.empty() && chips.all().size() == 1 &&
                             on_tpus != chips.all().end() && on_tpus->accelerators.size() == 1;
  return has_one_shape ? booking_key(on_tpus->name(), topology) : "";
}

std::string owner_path_of(const std::optional<WorkloadOwner>& owner) {
  return owner ? owner->path() : "";
}

std::string elastic_set_of(const GangGroup& group) {
  if (!group.summary.elastic_set.empty() || group.summary.active.empty())
    return group.summary.elastic_set;
  const auto owner = owner_of(group.summary.active.front()->summary.first->pod);
  const auto ref = owner.and_then(&WorkloadOwner::ref);
  return ref && is_kubeflows(ref->kind) ? owner_path_of(owner) : "";
}

std::string_view namespace_of(std::string_view name) { return name.substr(0, name.find('/')); }

}  // namespace slicepack::engine
