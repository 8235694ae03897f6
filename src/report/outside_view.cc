#include "report/outside_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "model/text.h"

namespace slicepack {
namespace {

using Names = std::unordered_set<std::string>;

// Labels that name a workload above the pod's own controller, each with the workload's kind if the
// label implies a kind.
constexpr auto kWorkloadLabels = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"jobset.sigs.k8s.io/jobset-name", "JobSet"},
     {"leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"},
     {"ray.io/cluster", "RayCluster"},
     {"training.kubeflow.org/job-name", ""},
     {"kueue.x-k8s.io/pod-group-name", ""},
     {"slicepack.io/gang", ""}});

std::vector<WorkloadName> workloads_of(const Pod& pod) {
  std::vector<WorkloadName> names;
  const auto add = [&](std::string_view kind, std::string_view name) {
    if (!name.empty()) names.push_back({std::string(kind), std::string(name)});
  };
  for (const auto& [key, kind] : kWorkloadLabels) add(kind, pod.labels.get(key));
  add("", pod.annotations.get("slicepack.io/gang"));
  if (pod.controller) {
    const std::string& owner = pod.controller->name;
    add(pod.controller->kind, owner);
    if (pod.controller->kind == "ReplicaSet") add("Deployment", owner.substr(0, owner.rfind('-')));
  }
  return names;
}

KnownPod describe(const Pod& pod, const Engine& engine, const std::string& scheduler) {
  PodStatus status = engine.pod(pod.ref.uid).value_or(PodStatus{.ref = pod.ref});
  status.node = pod.node;
  status.bound = !pod.node.empty();
  if (std::string why = why_not_ours(pod, scheduler); !why.empty()) status.reason = std::move(why);
  return {.status = std::move(status), .workloads = workloads_of(pod)};
}

bool has_member_in(const GangStatus& gang, const Names& uids) {
  return std::ranges::any_of(gang.members,
                             [&](const PodStatus& pod) { return uids.contains(pod.ref.uid); });
}

std::string last_word_on(const GangStatus& gang, const std::vector<Remark>& events) {
  Names members;
  for (const PodStatus& pod : gang.members) members.insert(pod.ref.uid);
  for (const Remark& event : events | std::views::reverse) {
    if (members.contains(event.pod.uid)) return "slicepack last said: " + event.message;
  }
  return "slicepack has said nothing about it lately: is it running?";
}

void mark_not_acted_on(GangStatus& gang, const std::vector<Remark>& events) {
  if (gang.reason_code == "incomplete") {
    // Missing pods are reason enough, even after the events have expired.
    gang.state = Phase::kIncomplete;
  } else {
    gang.state = Phase::kWaiting;
    gang.reason_code = "not_acted_on";
    gang.reason = fmt::format(
        "fits now{}{}, but no member is nominated; {}", gang.slices.empty() ? "" : " on ",
        fmt::join(gang.slices | std::views::take(3), ", "), last_word_on(gang, events));
  }
  gang.slices.clear();
  for (PodStatus& pod : gang.members) {
    pod.node.clear();
    pod.slice.clear();
    pod.reason = gang.reason;
  }
}

// Counts as waiting the chips that only the local engine has reserved for the gang.
void count_as_waiting(GangStatus& gang, std::vector<ChipUsage>& usage) {
  const auto is_its = [&gang](const ChipUsage& row) {
    return row.ns == gang.ns && row.reserved > 0;
  };
  auto row = std::ranges::find_if(usage, [&](const ChipUsage& each) {
    return is_its(each) && each.accelerator == gang.accelerator;
  });
  // A team's settings may name the resource, and not the accelerator.
  if (row == usage.end()) row = std::ranges::find_if(usage, is_its);
  if (row == usage.end()) return;
  const int64_t chips = std::min(gang.chips, row->reserved);
  row->reserved -= chips;
  row->waiting += chips;
  ++row->queued;
  if (gang.standing == "borrowed") row->borrowed -= std::min(chips, row->borrowed);
  if (gang.standing == "booked") row->booked -= std::min(chips, row->booked);
  gang.standing = gang.booking = "";
}

// Takes back what only the local engine has reserved.
void release(SliceStatus& slice, const Names& gangs) {
  if (std::erase_if(slice.gangs, [&](const auto& gang) { return gangs.contains(gang); }) == 0) {
    return;
  }
  if (slice.gangs.empty() && slice.state == SliceState::kReserved) slice.state = SliceState::kFree;
  for (HostStatus& host : slice.hosts) {
    if (slice.state == SliceState::kFree || gangs.contains(host.gang)) {
      host.gang.clear();
      host.state = ChipState::kFree;
    }
  }
}

// What decides the order and the choice of hosts. The local engine must not act on the rest, such
// as by finishing an eviction.
state::State without_kept_room(const state::State& stored) {
  state::State state{
      .machines = stored.machines, .bookings = stored.bookings, .usage = stored.usage};
  for (const state::Group& group : stored.groups) {
    const state::Seniority& seniority = group.history.seniority;
    state.groups.push_back(
        {.key = group.key,
         .history = {.seniority = group.run ? seniority : seniority.without_room(),
                     .swapped_with = group.history.swapped_with},
         .pod = group.pod});
  }
  return state;
}

}  // namespace

std::string why_not_ours(const Pod& pod, std::string_view scheduler) {
  if (pod.phase == PodPhase::kSucceeded) return "has succeeded";
  if (pod.phase == PodPhase::kFailed) return "has failed";
  if (pod.terminating) return "is terminating";
  if (pod.scheduler_name != scheduler) {
    return fmt::format("belongs to the scheduler {}; set schedulerName: {} in its pod template",
                       quote(pod.scheduler_name), scheduler);
  }
  if (pod.gated) {
    return "has scheduling gates, so no scheduler looks at it until their owner (Kueue, for "
           "example) removes them";
  }
  return "";
}

Snapshot view_from_outside(Config config, std::vector<Node> nodes, const std::vector<Pod>& pods,
                           std::vector<Remark> events, Time now, CatalogSnapshot catalog,
                           const state::State* stored) {
  const std::string scheduler = config.scheduler_name;
  // Only the real scheduler knows how long things have lasted, so its events report what depends on
  // that.
  config.preemption = false;
  if (config.relocate_after) config.relocate_after = std::chrono::days(1);
  config.direct_binding = false;  // Or the engine would count waiting pods as bound.
  config.reads_holdups = true;    // Omits advice that only a controller can confirm.
  Engine engine(std::move(config));
  for (Node& node : nodes) engine.put_node(std::move(node));
  engine.load_catalog(std::move(catalog));
  for (const Pod& pod : pods) engine.put_pod(pod, now);
  if (stored != nullptr) engine.restore(without_kept_room(*stored), now);
  engine.set_mode(Mode::kActive, now);
  engine.settle(now);

  Snapshot view{.slices = engine.slices(),
                .gangs = engine.gangs(),
                .singles = engine.pending_singles(),
                .usage = engine.usage(),
                .bookings = engine.bookings(),
                .remarks = std::move(events)};
  for (StatusSummary& summary : engine.summaries()) {
    if (summary.lacks_pods()) view.incomplete.push_back(std::move(summary));
  }
  Names nominated;
  for (const Pod& pod : pods) {
    if (!pod.nominated_node.empty()) nominated.insert(pod.ref.uid);
  }
  Names not_acted_on;
  for (GangStatus& gang : view.gangs) {
    if (gang.state != Phase::kReserved || gang.reason_code == "forming" ||
        has_member_in(gang, nominated))
      continue;
    mark_not_acted_on(gang, view.remarks);
    count_as_waiting(gang, *view.usage);
    not_acted_on.insert(gang.ns + "/" + gang.name);
  }
  for (SliceStatus& slice : view.slices) release(slice, not_acted_on);
  view.teams = team_totals(engine.teams(), *view.usage);

  for (const Pod& pod : pods) {
    view.pods.push_back(describe(pod, engine, scheduler));
    // Skips a message that only repeats slicepack's reason, which the snapshot has in full.
    const std::string& verdict = pod.unschedulable_message;
    if (pod.node.empty() && !verdict.empty() && !verdict.contains(kMessagePrefix)) {
      view.remarks.push_back({pod.ref, "kube-scheduler", "Unschedulable", verdict});
    }
  }
  return view;
}

}  // namespace slicepack
