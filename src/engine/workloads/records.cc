#include "engine/workloads/records.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "engine/workloads/workload.h"

namespace slicepack::engine {
namespace {

// Null unless the group is one gang of pods without ranks.
const Gang* dealt_gang_of(const GangGroup& group) {
  if (group.is_set || group.summary.active.empty()) return nullptr;
  const Gang* gang = group.summary.active.front();
  return gang->summary.lead->membership->part ? nullptr : gang;
}

class Matcher {
 public:
  explicit Matcher(const state::State& stored) {
    for (const state::Group& record : stored.groups) {
      unmatched_[record.key] = &record;
      if (record.pod != 0) by_pod_[record.pod] = &record;
    }
  }

  // A gang that ran before keeps its own record, whichever pods have been dealt to it.
  void match_by_pod(const GangGroup& group) {
    const Gang* gang = dealt_gang_of(group);
    if (gang == nullptr) return;
    const auto own = unmatched_.find(key_of(group.key));
    const bool ran = group.summary.started && own != unmatched_.end() && own->second->run;
    for (const PodRecord* pod : gang->members) {
      const auto marked = by_pod_.find(key_of(pod->pod.ref.uid));
      if (marked == by_pod_.end()) continue;
      by_workload_[gang->relatives].push_back(marked->second);
      if (!ran) match(group, marked->second);
    }
  }

  void match_by_key(const GangGroup& group) {
    const auto own = unmatched_.find(key_of(group.key));
    if (own != unmatched_.end()) match(group, own->second);
  }

  void match_by_workload(const GangGroup& group) {
    const Gang* gang = dealt_gang_of(group);
    if (gang == nullptr || group.summary.started || matches.contains(group.id)) return;
    std::vector<const state::Group*>& records = by_workload_[gang->relatives];
    std::erase_if(records,
                  [this](const auto* record) { return !unmatched_.contains(record->key); });
    const auto earliest = std::ranges::min_element(
        records, {}, [](const state::Group* record) { return record->history.seniority.place; });
    if (earliest != records.end()) match(group, *earliest);
  }

  std::map<GroupId, const state::Group*> matches;

 private:
  void match(const GangGroup& group, const state::Group* record) {
    if (matches.try_emplace(group.id, record).second) unmatched_.erase(record->key);
  }

  std::unordered_map<state::Key, const state::Group*> unmatched_;
  std::unordered_map<state::Key, const state::Group*> by_pod_;
  std::map<const WorkloadGangs*, std::vector<const state::Group*>> by_workload_;
};

}  // namespace

state::Key marker_pod_of(const GangGroup& group) {
  const Gang* gang = dealt_gang_of(group);
  return gang == nullptr ? 0 : key_of(gang->members.front()->pod.ref.uid);
}

std::map<GroupId, const state::Group*> match_records(const Gangs& gangs,
                                                     const state::State& stored) {
  Matcher matcher(stored);
  for (const auto step :
       {&Matcher::match_by_pod, &Matcher::match_by_key, &Matcher::match_by_workload}) {
    for (const auto& [id, group] : gangs.groups()) (matcher.*step)(group);
  }
  return std::move(matcher.matches);
}

}  // namespace slicepack::engine
