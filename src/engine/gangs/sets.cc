#include "engine/gangs/sets.h"

#include <algorithm>

#include <set>
#include <utility>
#include "model/keys.h"
#include "workload/kinds/labels.h"

namespace slicepack::engine {
namespace {

// Which gangs stay must not depend on the order in which they were seen. A gang that is in doubt
// does not take the place of a finished gang.
void drop_surplus(std::vector<const Gang*>& gangs, int size, int wanted) {
  std::ranges::sort(gangs, {}, [](const Gang* gang) {
    const Pod& oldest = gang->members.front()->pod;
    return std::tuple(!gang->started(), gang->in_doubt(), gang->summary.missing > 0, oldest.created,
                      std::string_view(oldest.ref.name));
  });
  while (!gangs.back()->started() &&
         std::ssize(gangs) > (gangs.back()->in_doubt() ? wanted : size)) {
    gangs.pop_back();
  }
}

// How many Jobs of the part have succeeded, by the JobSet's own count, which outlasts the pods.
std::optional<int> succeeded_jobs(const WorkloadObjects& objects, const PodRecord& member,
                                  std::string_view part) {
  const WorkloadObject* owner = objects.owner_of(member);
  if (owner == nullptr || owner->ref.kind != WorkloadKind::kJobSet ||
      workload::natural(member.pod.labels.get(keys::jobset::kRestart)) != owner->restarts ||
      owner->part(part) == nullptr)
    return std::nullopt;
  const auto count = owner->succeeded_jobs.find(part);
  return count != owner->succeeded_jobs.end() ? count->second : 0;
}

const std::string& role_of(const Gang* gang) {
  return (gang->members.empty() ? gang->succeeded : gang->members).front()->membership->role;
}

int fewest_gangs(const SetMembership& set, const workload::Unit* unit) {
  if (unit == nullptr) return set.min > 0 ? set.min : set.size;
  int gangs = 0;
  for (const workload::Role& role : unit->roles) gangs += role.fewest_gangs();
  return gangs;
}

bool is_live(const Gang* gang) { return !gang->members.empty(); }

bool has_wholly_succeeded(const Gang* gang) {
  return !is_live(gang) && !gang->succeeded.empty() &&
         std::ssize(gang->succeeded) >= gang->succeeded.front()->membership->size;
}

// Whether the gang is a whole Job that has work left, and only its succeeded pods remain. An
// unknown Job is assumed to have work left only if its JobSet would count it once it is done
// (`is_counted`).
bool awaits_new_pods(const WorkloadObjects& objects, const Gang& gang, bool is_counted) {
  if (is_live(&gang) || gang.succeeded.empty()) return false;
  const PodRecord& done = *gang.succeeded.front();
  // Pods that the watch has yet to sort out may turn out to be this gang's.
  const auto may_have_its_pods = [](const auto& other) {
    return is_live(&other.second) && other.second.in_doubt();
  };
  if (!has_wholly_succeeded(&gang) && std::ranges::any_of(gang.relatives->gangs, may_have_its_pods))
    return true;
  const WorkloadObject* object = objects.controller_of(done);
  if (object == nullptr) return is_counted && std::ssize(gang.succeeded) < done.membership->size;
  if (!object->job || object->job->completions != done.membership->size) return false;
  return std::max<int64_t>(object->job->succeeded, std::ssize(gang.succeeded)) <
         done.membership->size;
}

}  // namespace

void count_gangs(const WorkloadObjects& objects, const GangGroup& group, GroupSummary& summary) {
  const auto first = std::ranges::find_if(group.gangs, is_live);
  if (first == group.gangs.end()) return;
  const PodRecord& lead = *(*first)->summary.lead;
  const Membership& membership = *lead.membership;
  const workload::Unit* unit =
      lead.layout && group.is_set ? lead.layout->unit_of(membership.role) : nullptr;
  summary.size = group.is_set && membership.set ? fewest_gangs(*membership.set, unit) : 1;
  if (membership.set && summary.size < membership.set->size)
    summary.elastic_set = group.ns + "/" + membership.set->key;

  const auto count = [&](std::vector<const Gang*> gangs, const workload::Role* role) {
    const int size = role != nullptr ? role->fewest_gangs() : summary.size;
    const std::string_view part =
        role != nullptr ? role->name : lead.pod.labels.get(keys::jobset::kReplicatedJob);
    std::optional<int> succeeded = succeeded_jobs(objects, lead, part);
    // The count also covers the part's Jobs outside this group, such as an elastic set's extra
    // gangs. It then says something only if the group's own finished gangs account for all of it.
    if (succeeded && objects.owner_of(lead)->part(part)->replicas != size &&
        succeeded > std::ranges::count_if(gangs, has_wholly_succeeded))
      succeeded.reset();
    int pods_done = INT32_MAX;
    const auto unfinished = std::erase_if(gangs, [&](const Gang* gang) {
      if (!awaits_new_pods(objects, *gang, succeeded.has_value())) return false;
      pods_done = std::min(pods_done, static_cast<int>(gang->succeeded.size()));
      return true;
    });
    auto finished = static_cast<int>(std::erase_if(gangs, std::not_fn(is_live)));
    // As with members, a full set of finished gangs is an earlier run.
    if (role == nullptr && finished >= size) finished = 0;
    const int wanted = size - std::max(finished, succeeded.value_or(0));
    if (!gangs.empty() && std::ssize(gangs) > wanted) drop_surplus(gangs, size, wanted);
    summary.active.append_range(gangs);
    if (const int missing = wanted - static_cast<int>(gangs.size()); missing > 0) {
      summary.vacancies.push_back(
          {role, missing, std::cmp_less(unfinished, missing) ? 0 : pods_done});
      summary.gangs_missing += missing;
    }
  };
  if (unit == nullptr) {
    count(group.gangs, nullptr);
  } else {
    summary.layout = lead.layout;
    std::map<std::string_view, std::vector<const Gang*>> by_role;
    for (const Gang* gang : group.gangs) by_role[role_of(gang)].push_back(gang);
    for (const workload::Role& role : unit->roles)
      count(std::exchange(by_role[role.name], {}), &role);
    for (const auto& [name, others] : by_role)
      std::ranges::copy_if(others, std::back_inserter(summary.active), is_live);
  }
  // Plans and reasons must not depend on the order in which the gangs were seen. The first gang
  // represents the group, so head gangs, which have no chips, go last.
  std::ranges::stable_sort(summary.active, {}, [unit](const Gang* gang) {
    return std::tuple(unit != nullptr && !gang->summary.priorities.lowest_with_chips,
                      gang->name.size(), std::string_view(gang->name));
  });
}

std::string GangGroup::topology() const {
  std::set<std::string> named;
  for (const Gang* gang : summary.active) {
    named.insert_range(gang->summary.spec.topologies);
    // A pod on a single-host slice forms no gang by itself, so only its selector names a topology.
    const PodRecord* lead = gang->summary.lead;
    if (!gang->summary.spec.topologies.empty() || lead == nullptr || !lead->need) continue;
    for (const Selector& option : lead->need->options) {
      if (const auto listed = option.allowed_values(keys::kTpuTopology))
        named.insert_range(*listed);
    }
  }
  for (const Vacancy& vacancy : summary.vacancies) {
    if (vacancy.role != nullptr) named.insert_range(vacancy.role->intent.gang->topologies);
  }
  return named.size() == 1 ? *named.begin() : "";
}

}  // namespace slicepack::engine
