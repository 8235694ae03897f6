#include "report/drain_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "model/text.h"
#include "report/status_text.h"
#include "report/terminal.h"
#include "selector/selector.h"
#include "workload/workload_owner.h"

namespace slicepack {
namespace {

std::vector<DrainPlan::Owner> owners_of(const DrainPlan& plan, const std::vector<Pod>& pods,
                                        std::string_view scheduler) {
  const auto refs_of = [](const Pod& pod) {
    return std::pair(owner_of(pod).and_then(&WorkloadOwner::ref),
                     controller_of(pod).and_then(&WorkloadOwner::ref));
  };
  std::map<std::string_view, const Pod*> victims;
  for (const DrainPlan::Victim& victim : plan.victims) {
    for (const Pod& pod : victim.pods) victims[pod.ref.uid] = &pod;
  }
  std::set<std::optional<WorkloadRef>> running;
  for (const Pod& pod : pods) {
    if (pod.node.empty() || pod.phase != PodPhase::kActive || pod.terminating ||
        pod.scheduler_name != scheduler || victims.contains(pod.ref.uid))
      continue;
    const auto [owner, controller] = refs_of(pod);
    // A Kubeflow job's launcher or master without chips goes with its workers.
    if (owner && is_kubeflows(owner->kind) && pod.requests.tpus() + pod.requests.get(kGpu) == 0)
      continue;
    running.insert({owner, controller});
  }
  std::map<WorkloadRef, DrainPlan::Owner> owners;
  for (const auto& [uid, pod] : victims) {
    const auto [owner, job] = refs_of(*pod);
    if (!owner || !job) continue;
    const bool is_of_job_set =
        owner->kind == WorkloadKind::kJobSet && job->kind == WorkloadKind::kJob;
    const bool can_suspend = is_of_job_set || owner->kind == WorkloadKind::kJob ||
                             (is_kubeflows(owner->kind) && pod->requests.tpus() > 0);
    const bool goes_whole = can_suspend && !running.contains(owner);
    if (!goes_whole && (!is_of_job_set || running.contains(job))) continue;
    const WorkloadRef& ref = goes_whole ? *owner : *job;
    DrainPlan::Owner& entry = owners.try_emplace(ref, ref, !goes_whole).first->second;
    entry.pods.push_back(pod->ref);
    entry.jobs.insert(*job);
  }
  return {std::from_range, owners | std::views::values};
}

}  // namespace

std::expected<DrainPlan, std::string> plan_drain(const Snapshot& view, const std::vector<Pod>& pods,
                                                 std::string_view slice,
                                                 std::string_view scheduler) {
  const auto found = std::ranges::find(view.slices, slice, &SliceStatus::name);
  if (found == view.slices.end()) {
    return std::unexpected(
        fmt::format("no slice is named {}; `slicepack slices` lists them", quote(slice)));
  }
  DrainPlan plan{.slice = *found};
  std::set<std::string_view> hosts;
  for (const HostStatus& host : found->hosts) hosts.insert(host.name);

  // Gangs may share a name, as the revisions of a Deployment do, so the key has the gang's index.
  using Key = std::pair<std::string, size_t>;
  std::unordered_map<std::string_view, Key> keys;
  for (size_t i = 0; i < view.gangs.size(); ++i) {
    const GangStatus& gang = view.gangs[i];
    const Key key = gang.set.empty() ? Key(fmt::format("gang {}/{}", gang.ns, gang.name), i)
                                     : Key(fmt::format("gang set {}/{}", gang.ns, gang.set), 0);
    for (const PodStatus& member : gang.members) keys[member.ref.uid] = key;
  }
  std::map<Key, std::vector<const Pod*>> groups;
  for (const Pod& pod : pods) {
    if (pod.phase != PodPhase::kActive || pod.terminating || pod.permanent) continue;
    if (const auto key = keys.find(pod.ref.uid); key != keys.end()) {
      groups[key->second].push_back(&pod);
    } else if (hosts.contains(pod.node) && pod.scheduler_name == scheduler) {
      groups[{fmt::format("pod {}/{}", pod.ref.ns, pod.ref.name), 0}].push_back(&pod);
    } else if (hosts.contains(pod.node)) {
      plan.strangers.push_back(pod.ref);
    }
  }
  const auto is_here = [&](const Pod* pod) { return hosts.contains(pod->node); };
  for (const auto& [key, members] : groups) {
    if (std::ranges::none_of(members, is_here)) continue;
    DrainPlan::Victim& victim = plan.victims.emplace_back(DrainPlan::Victim{.title = key.first});
    for (const Pod* pod : members) {
      victim.pods.push_back(*pod);
      victim.elsewhere += pod->node.empty() || is_here(pod) ? 0 : 1;
    }
  }
  plan.owners = owners_of(plan, pods, scheduler);
  return plan;
}

std::vector<std::string> exceeded_budgets(const DrainPlan& plan,
                                          const std::vector<DisruptionBudget>& budgets,
                                          const std::unordered_set<std::string>& ready) {
  std::vector<std::string> lines;
  for (const DisruptionBudget& budget : budgets) {
    int64_t needed = 0;
    for (const DrainPlan::Victim& victim : plan.victims) {
      needed += std::ranges::count_if(victim.pods, [&](const Pod& pod) {
        return pod.ref.ns == budget.ns && budget.selector && ready.contains(pod.ref.uid) &&
               matches(*budget.selector, pod.labels);
      });
    }
    if (needed <= budget.disruptions_allowed) continue;
    lines.push_back(fmt::format("the PodDisruptionBudget {}/{} allows {}, and this takes {}",
                                budget.ns, budget.name,
                                count_of(budget.disruptions_allowed, "disruption"), needed));
  }
  return lines;
}

std::string drain_plan_text(const DrainPlan& plan) {
  std::vector<std::string> hosts;
  hosts.reserve(plan.slice.hosts.size());
  for (const HostStatus& host : plan.slice.hosts) hosts.push_back(host.name);
  std::vector<Row> rows{
      {"cordon", fmt::format("{}: {}", count_of(std::ssize(hosts), "host"), some_of(hosts))}};
  for (const DrainPlan::Victim& victim : plan.victims) {
    std::string text =
        fmt::format("{}: {}", victim.title, count_of(std::ssize(victim.pods), "pod"));
    if (victim.elsewhere > 0) text += fmt::format(", {} of them on other nodes", victim.elsewhere);
    if (std::ranges::any_of(victim.pods, [](const Pod& pod) { return !pod.controller; })) {
      text += "; a pod without a controller does not come back";
    }
    rows.push_back({"evict", std::move(text)});
  }
  std::vector<std::string> strangers;
  strangers.reserve(plan.strangers.size());
  for (const PodRef& pod : plan.strangers) strangers.push_back(pod.ns + "/" + pod.name);
  if (!strangers.empty()) {
    rows.push_back({"leave", fmt::format("other schedulers' pods, for `kubectl drain`: {}",
                                         some_of(strangers))});
  }
  return fmt::format("To drain slice {}:\n{}", printable(plan.slice.name),
                     format_table(std::move(rows), "  "));
}

}  // namespace slicepack
