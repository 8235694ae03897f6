#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "workload/kinds/kind.h"
#include "workload/kinds/labels.h"

namespace slicepack::workload {

namespace {

constexpr std::string_view kKind = "LeaderWorkerSet";

std::optional<std::string_view> subgroup_size_of(const Pod& pod) {
  return pod.annotations.find(keys::lws::kSubgroupSize).or_else([&pod] {
    return pod.annotations.find(keys::lws::kSubgroupSizeBefore06);
  });
}

// Narrows a group to the pod's subgroup. The group's subgroups are a set.
void enter_subgroup(const Pod& pod, std::string_view key, Workload& workload) {
  const std::string group = std::exchange(workload.workload_id, workload_id_of(kKind, key));
  const int total = std::exchange(workload.count, std::nullopt).value_or(0);
  const int size = subgroup_size_of(pod).and_then(natural).value_or(0);
  workload.siblings.reset();
  workload.gangs_in_sequence = true;
  workload.advice =
      "set subGroupSize to {}, and size to a multiple of it (plus 1 for a CPU leader)";
  if (size == 0 || total == 0 || !workload.index) return;

  const bool excluded = pod.annotations.get(keys::lws::kPolicy) == keys::lws::kLeaderExcluded;
  // Before LeaderWorkerSet 0.10, the first worker has its leader's key even where each pod is a
  // subgroup.
  if (size == 1 && !excluded && workload.index == 1 &&
      pod.labels.get(keys::lws::kSubgroupIndex) == "0")
    workload.workload_id += "/1";
  const int extra = excluded || (size > 1 && total % size == 1) ? 1 : 0;
  const int position = std::max(*workload.index - extra, 0);
  const int subgroup = position / size;
  // Where each pod is a subgroup, one subgroup may be a leader that needs no TPU and so never joins
  // the set.
  const int set_size = size == 1 && !excluded ? 1 : (total - extra) / size;
  workload.siblings = {
      .key = group, .name = workload.name, .index = subgroup, .set_size = set_size};
  workload.name += fmt::format("-subgroup-{}", subgroup);
  workload.has_leader = subgroup == 0 && !excluded;
  workload.count = workload.has_leader ? std::min(size, total - extra) + extra : size;
  if (!workload.has_leader) workload.index = position % size;
}

}  // namespace

std::optional<Workload> leader_worker_set(const Pod& pod) {
  const std::string_view group_key = pod.labels.get(keys::lws::kGroupKey);
  if (group_key.empty()) return std::nullopt;
  const std::string_view name = pod.labels.find(keys::lws::kName).value_or(group_key);
  const auto group = natural(pod.labels.get(keys::lws::kGroupIndex));
  Workload workload{
      .workload_id = workload_id_of(kKind, group_key),
      .name = group ? fmt::format("{}-{}", name, *group) : std::string(name),
      .index = natural(pod.labels.get(keys::lws::kWorkerIndex)),
      .division = Division::kNever,
      // Workers may wait for the leader to be bound or ready, and the pod does not always show it.
      .start = Start::kAsCreated,
      .count = natural(pod.annotations.get(keys::lws::kSize)),
      .has_leader = true,
      .has_roles = true,
      .siblings = Siblings{workload_id_of("LeaderWorkerSets", name), std::string(name), group},
      .advice = "set the LeaderWorkerSet's size to {}, or to one more if its leader needs no TPU"};

  if (const std::string_view key = pod.labels.get(keys::lws::kSubgroupKey); !key.empty()) {
    enter_subgroup(pod, key, workload);
  } else if (subgroup_size_of(pod)) {
    // A leader that is excluded from the subgroups stands alone.
    workload.count = 1;
    workload.has_leader = false;
    workload.advice = "request no TPU in a leader that is excluded from the subgroups";
  }
  return workload;
}

}  // namespace slicepack::workload
