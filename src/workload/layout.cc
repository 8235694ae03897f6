#include "workload/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/text.h"
#include "workload/gpu_gangs.h"
#include "workload/kinds/labels.h"
#include "workload/shape.h"
#include "workload/workload_owner.h"

namespace slicepack::workload {
namespace {

using Part = WorkloadObject::Part;
using Names = std::set<std::string>;

// Limits the work that one JobSet can cause.
constexpr size_t kMostParts = 64;

// For each replicated job, those that must be complete before it starts. A replicated job can
// depend only on earlier ones.
std::map<std::string, Names> awaited_completions(const std::vector<Part>& parts) {
  std::map<std::string, Names> awaited;
  for (const Part& part : parts) {
    Names all;
    for (const WorkloadObject::Dependency& other : part.after) {
      all.insert_range(awaited[other.part]);
      if (other.is_on_completion) all.insert(other.part);
    }
    awaited[part.name] = std::move(all);
  }
  return awaited;
}

// The user's annotations outweigh the JobSet's spec.
bool is_grouped_by_user(const Part& part) {
  const auto number = [&](std::string_view key) { return natural(trim(tag(*part.pod, key))); };
  const auto set_size = number(kSetSizeKey);
  return !tag(*part.pod, kGangKey).empty() || !tag(*part.pod, kSetKey).empty() ||
         number(kGangSizeKey) == 1 || set_size == 1 ||
         set_size.value_or(part.replicas) != part.replicas;
}

// A pod of the replicated job, as if it had only one Job. Rules about other pods are left out, as
// they may name labels that only the real pods will have.
Pod first_pod_of(const WorkloadObject& job_set, const Part& part) {
  Pod pod = *part.pod;
  pod.ref = {job_set.ref.ns, fmt::format("{}-{}", job_set.ref.name, part.name)};
  pod.labels.set(keys::jobset::kName, job_set.ref.name);
  pod.labels.set(keys::jobset::kReplicatedJob, part.name);
  pod.labels.set(keys::job::kUid, pod.ref.name);
  pod.labels.set(keys::job::kIndex, "0");
  PodRules& rules = pod.rules.edit();
  rules.affinity.clear();
  rules.anti_affinity.clear();
  rules.spread.clear();
  return pod;
}

// Before LeaderWorkerSet 0.10, only the leader shows whether it is excluded from the subgroups.
bool lacks_subgroup_policy(const Pod& pod) {
  return pod.labels.contains(keys::lws::kSubgroupKey) &&
         !pod.annotations.contains(keys::lws::kPolicy);
}

// Whether the pod requests TPUs but selects no topology. As a gang, it could take a slice of any
// size.
bool has_tpus_of_any_shape(const Pod& pod, const Intent& intent) {
  const auto shape = read_shape(pod, intent.demand.options);
  return shape && shape->chips > 0 && shape->topologies.empty();
}

bool has_chips(const Role& role) {
  return role.pod.requests.tpus() + role.pod.requests.get(kGpu) > 0;
}

// A unit's priority is that of its pods with chips, and only an existing pod shows a priority
// class's value. So if every role with chips is created later, a head (a role without chips) stays
// in the unit only if it has the priority class of one of them.
void drop_heads_of_another_class(const WorkloadObject& job_set, std::vector<Role>& roles) {
  std::set<std::string_view> classes;
  for (const Role& role : roles | std::views::filter(has_chips)) {
    if (!role.follows) return;
    classes.insert(job_set.part(role.name)->priority_class);
  }
  std::erase_if(roles, [&](const Role& role) {
    return !has_chips(role) && !classes.empty() &&
           !classes.contains(job_set.part(role.name)->priority_class);
  });
}

}  // namespace

Layout::Layout(WorkloadObject object, const Classify& classify) : object_(std::move(object)) {
  const size_t parts = object_.parts.size();
  if (object_.ref.kind == WorkloadKind::kJobSet && parts > 1 && parts <= kMostParts)
    find_units(classify);
}

std::optional<WorkloadRef> Layout::owner_for(const Pod& pod) {
  if (pod.requests.get(kGpu) == 0 && !pod.labels.contains(keys::jobset::kName) &&
      !lacks_subgroup_policy(pod))
    return std::nullopt;
  auto ref = owner_of(pod).and_then(&WorkloadOwner::ref);
  return ref && can_have_gpu_gangs(ref->kind) ? ref : std::nullopt;
}

bool Layout::holds_for(const WorkloadObject& object) const {
  return object.ref == object_.ref && object.parts == object_.parts &&
         object.spare_workers == object_.spare_workers && object.leader == object_.leader &&
         object.splits_gpu_pods == object_.splits_gpu_pods;
}

void Layout::find_units(const Classify& classify) {
  struct Candidate {
    Unit unit;
    bool has_gang = false;
  };
  // Keyed by scheduler name, as another scheduler's pods never come to us, and by the replicated
  // jobs that must complete first.
  std::map<std::pair<std::string, Names>, Candidate> candidates;
  const auto awaited = awaited_completions(object_.parts);
  for (const Part& part : object_.parts) {
    if (part.replicas == 0 || part.pods == 0 || part.is_work_queue || is_grouped_by_user(part))
      continue;
    Pod pod = first_pod_of(object_, part);
    Pod unelastic = pod;
    unelastic.annotations.erase(kSetMinKey);
    const auto alone = classify(unelastic, this);
    if (!alone || (!alone->gang && has_tpus_of_any_shape(pod, *alone))) continue;
    Candidate& candidate = candidates[{pod.scheduler_name, awaited.at(part.name)}];
    candidate.has_gang |= alone->gang.has_value();
    const bool follows =
        std::ranges::contains(part.after, false, &WorkloadObject::Dependency::is_on_completion);
    candidate.unit.roles.push_back({part.name, part.replicas, part.pods, follows, std::move(pod)});
  }
  for (Candidate& candidate : candidates | std::views::values) {
    drop_heads_of_another_class(object_, candidate.unit.roles);
    if (candidate.has_gang && candidate.unit.roles.size() > 1)
      units_.push_back(std::move(candidate.unit));
  }
  for (Unit& unit : units_) {
    unit.name = units_.size() == 1 ? object_.ref.name : unit.roles.front().pod.ref.name;
    for (Role& role : unit.roles) role.intent = classify(role.pod, this).value_or(Intent());
  }
  // A unit over the limits of a gang set is dropped, and its replicated jobs are scheduled
  // separately.
  std::erase_if(units_, [](const Unit& unit) {
    return std::ranges::any_of(unit.roles, [](const Role& role) {
      return !role.intent.gang || role.intent.gang->role.empty();
    });
  });
}

const Unit* Layout::unit_of(std::string_view role) const {
  const auto found = std::ranges::find_if(units_, [role](const Unit& unit) {
    return std::ranges::contains(unit.roles, role, &Role::name);
  });
  return found == units_.end() ? nullptr : &*found;
}

void Layout::inform(const Pod& pod, const Annotations& said, Workload& workload) const {
  if (object_.leader.is_excluded && lacks_subgroup_policy(pod)) {
    Pod informed = pod;
    informed.annotations.set(keys::lws::kPolicy, keys::lws::kLeaderExcluded);
    workload = *workload_of(informed);
  }
  const bool is_sized_by_user = !said.gang.empty() || said.gang_size || said.bundles;
  if (!is_sized_by_user && pod.requests.get(kGpu) > 0) size_gpu_gang(object_, pod, workload);
  join_unit(pod, workload);
}

void Layout::join_unit(const Pod& pod, Workload& workload) const {
  const std::string_view name = tag(pod, keys::jobset::kReplicatedJob);
  const Unit* unit = unit_of(name);
  if (unit == nullptr || !workload.siblings) return;
  int64_t gangs = 0;
  int64_t pods = 0;
  for (const Role& role : unit->roles) {
    gangs += role.gangs;
    pods += int64_t{role.gangs} * role.pods;
  }
  if (gangs > kMaxGangSetSize || pods > kMaxSetMembers) return;
  const std::string id = fmt::format("{}/+{}/{}", object_.ref.uid, unit->roles.front().name,
                                     tag(pod, keys::jobset::kRestart));
  workload.unit = {workload_id_of("JobSet", id), unit->name, static_cast<int>(gangs)};
  workload.role = name;
  workload.size = object_.part(name)->pods;
  workload.gangs_in_sequence = std::ranges::any_of(unit->roles, &Role::follows);
}

}  // namespace slicepack::workload
