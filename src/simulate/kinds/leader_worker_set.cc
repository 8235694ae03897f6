#include <fmt/format.h>

#include "simulate/kinds/expansion.h"
#include "workload/kinds/labels.h"

namespace slicepack::simulate {

using document::Field;

namespace {

struct Layout {
  int size = 1;
  int subgroup_size = 0;  // 0 if there are no subgroups.
  std::string policy;
  std::string exclusive;
  std::string subgroup_exclusive;
};

Layout read_layout(const Expansion& out, const Field& group) {
  const Field annotations = out.object()["metadata"]["annotations"];
  const Field subgroups = group["subGroupPolicy"];
  subgroups.refuse_slips({"subGroupSize", "subGroupPolicyType"});
  Layout layout{.size = group["size"].integer(1, kMaxExpandedPods).value_or(1),
                .policy = subgroups["subGroupPolicyType"].text("LeaderWorker"),
                .exclusive = annotations[keys::lws::kExclusive].text(),
                .subgroup_exclusive = annotations[keys::lws::kSubgroupExclusive].text()};
  const Field size = subgroups["subGroupSize"];
  layout.subgroup_size = size.integer(1, layout.size).value_or(0);
  if (size && layout.size % layout.subgroup_size > 1) {
    size.fail(fmt::format("must divide the size, {}, or the size less 1", layout.size));
  }
  return layout;
}

void join_subgroup(Pod& pod, const Layout& layout, const std::string& leader, int index) {
  pod.annotations.set(keys::lws::kSubgroupSize, std::to_string(layout.subgroup_size));
  pod.annotations.set(keys::lws::kPolicy, layout.policy);
  if (index == 0 && layout.policy == "LeaderExcluded") return;
  // A leader that the division leaves over joins subgroup 0.
  const int extra = index > 0 ? layout.size % layout.subgroup_size : 0;
  const int subgroup = (index - extra) / layout.subgroup_size;
  pod.labels.set(keys::lws::kSubgroupIndex, std::to_string(subgroup));
  pod.labels.set(keys::lws::kSubgroupKey, fmt::format("{}.{}", leader, subgroup));
  make_exclusive(pod, keys::lws::kSubgroupKey, layout.subgroup_exclusive);
}

}  // namespace

void expand_leader_worker_set(Expansion& out) {
  const Field spec = out.spec();
  spec.refuse_slips({"replicas", "leaderWorkerTemplate"});
  const Field group = spec["leaderWorkerTemplate"].required();
  group.refuse_slips({"size", "leaderTemplate", "workerTemplate", "subGroupPolicy"});
  const Layout layout = read_layout(out, group);
  const Draft worker = out.draft(group["workerTemplate"]);
  const Draft leader = group["leaderTemplate"] ? out.draft(group["leaderTemplate"]) : worker;

  const bool leader_first =
      !layout.exclusive.empty() || spec["startupPolicy"].text() == "LeaderReady";
  const int replicas = count(spec["replicas"], 1);
  for (int replica = 0; replica < replicas; ++replica) {
    const std::string first = fmt::format("{}-{}", out.name(), replica);
    for (int i = 0; i < layout.size; ++i) {
      // All leaders belong to one StatefulSet, and each group's workers to another.
      Pod& pod =
          i == 0 ? out.add(leader, first, out.owner("StatefulSet", out.name()))
                 : out.add(worker, fmt::format("{}-{}", first, i), out.owner("StatefulSet", first));
      pod.labels.set(keys::lws::kName, out.name());
      pod.labels.set(keys::lws::kGroupIndex, std::to_string(replica));
      pod.labels.set(keys::lws::kGroupKey, first);
      pod.labels.set(keys::lws::kWorkerIndex, std::to_string(i));
      pod.annotations.set(keys::lws::kSize, std::to_string(layout.size));
      make_exclusive(pod, keys::lws::kGroupKey, layout.exclusive);
      if (layout.subgroup_size > 0) join_subgroup(pod, layout, first, i);
      if (leader_first) out.follow(i);
    }
  }
}

}  // namespace slicepack::simulate
