#include "engine/workloads/elastic_sets.h"

#include <algorithm>
#include <utility>

#include <set>
#include "engine/workloads/damage.h"
#include "workload/layout.h"

namespace slicepack::engine {

why::SpareGang waiting_for_set(const GangGroup& extra) {
  const SetMembership& set = *extra.summary.active.front()->summary.lead->membership->set;
  return {set.name, set.min};
}

ElasticSets::Part ElasticSets::part_of(const Workload& workload) const {
  const GangGroup& group = *workload.group;
  const GroupSummary& summary = group.summary;
  Part part{.is_extra = group.is_extra,
            .is_started = summary.started,
            .priority = workload.priority(),
            .name = group.name};
  const auto count = [&part](bool is_elastic, int gangs) {
    part.stopped += is_elastic ? gangs : 0;
    part.lacks_head |= !is_elastic;
  };
  for (const Gang* gang : summary.active) {
    const auto& set = gang->summary.lead->membership->set;
    const int min = set ? set->min : 0;
    part.min = std::max(part.min, min);
    if (!gang->started() || gang->summary.lacks_members() || gang->summary.evicting ||
        find_lost_member(facts_.fleet(), *gang) != nullptr)
      count(min > 0, 1);
  }
  for (const Vacancy& vacancy : summary.vacancies)
    count(vacancy.role == nullptr || vacancy.role->is_elastic(), vacancy.gangs);
  return part;
}

void ElasticSets::review(const Workload& workload) {
  const GangGroup& group = *workload.group;
  const std::string& key = group.summary.elastic_set;
  if (keys_.get(group.id) != key) forget(group.id);
  if (key.empty()) return;
  keys_[group.id] = key;
  Parts& parts = sets_[key];
  parts[group.id] = part_of(workload);
  assign(parts);
}

void ElasticSets::forget(GroupId group) {
  const auto set = sets_.find(keys_.get(group));
  if (set == sets_.end()) return;
  keys_.erase(group);
  workloads_[group].elastic = {};
  set->second.erase(group);
  assign(set->second);
  if (set->second.empty()) sets_.erase(set);
}

void ElasticSets::note_room_of(GroupId group) {
  const auto set = sets_.find(keys_.get(group));
  if (set == sets_.end() || set->second.at(group).is_extra) return;
  for (const auto& [id, part] : set->second) {
    if (workloads_.get(id).elastic.awaits_set) facts_.context.agenda.review(id);
  }
}

void ElasticSets::assign(const Parts& parts) {
  std::optional<GroupId> first;
  std::vector<const Parts::value_type*> running;
  bool has_started = false;
  int lacking = 0;
  for (const auto& entry : parts) {
    const auto& [id, part] = entry;
    if (!part.is_extra) first = id;
    if (part.is_extra && part.stopped == 0) running.push_back(&entry);
    has_started |= part.is_started;
    lacking = std::max(lacking, part.min);
  }
  if (first) lacking = parts.at(*first).stopped;
  const bool lacks_head = first && parts.at(*first).lacks_head;
  const bool has_minimum = lacking <= std::ssize(running) && !lacks_head;
  const bool needs_more_than_one = lacking > std::ssize(running) + 1 || lacks_head;
  std::ranges::sort(running, {}, [](const auto* entry) {
    return std::pair(entry->second.name.size(), std::string_view(entry->second.name));
  });
  running.resize(std::min<size_t>(running.size(), lacking));
  std::set<GroupId> needed;
  for (const auto* entry : running) needed.insert(entry->first);

  for (const auto& [id, part] : parts) {
    Elasticity standing{.is_covered = has_minimum, .stood_in_for = static_cast<int>(needed.size())};
    if (part.is_extra) {
      standing = {.is_spare = !needed.contains(id),
                  .is_in_vain = !has_minimum && part.stopped == 0,
                  .is_too_little = needs_more_than_one && !part.is_started,
                  .awaits_set = !has_started,
                  .first = first,
                  .highest_priority = first ? parts.at(*first).priority : INT32_MAX};
    }
    if (std::exchange(workloads_[id].elastic, standing) != standing)
      facts_.context.agenda.review(id);
  }
}

std::vector<GroupId> ElasticSets::dependants_of(GroupId group) const {
  std::vector<GroupId> others;
  const auto set = sets_.find(keys_.get(group));
  if (set == sets_.end() || workloads_.get(group).elastic.is_spare ||
      !set->second.at(group).is_started)
    return others;
  const Elasticity& standing = workloads_.get(group).elastic;
  if (standing.is_covered && standing.stood_in_for >= facts_.gangs.find(group)->summary.size)
    return others;
  for (const auto& [id, part] : set->second) {
    if (id != group && part.is_started) others.push_back(id);
  }
  return others;
}

}  // namespace slicepack::engine
