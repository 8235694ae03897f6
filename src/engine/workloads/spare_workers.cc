#include "engine/workloads/spare_workers.h"

#include <algorithm>

#include "engine/workloads/damage.h"

namespace slicepack::engine {
namespace {

int64_t members_not_running(const Fleet& fleet, const GangSummary& gang) {
  return gang.missing + std::ssize(gang.unbound) +
         std::ranges::count_if(gang.bound, [&fleet](const PodRecord* member) {
           return fleet.find(member->node())->is_lost();
         });
}

// A spare worker goes when its job's gang is evicted, so it must not outrank that gang.
void rank_as_spare(const Gangs& gangs, Workload& workload) {
  const GangGroup& group = *workload.group;
  if (group.summary.active.empty() || !group.summary.elastic_set.empty()) return;
  const std::string& workload_id = group.summary.active.front()->summary.lead->membership->adds_to;
  workload.elastic.is_spare = !workload_id.empty();
  if (const Gang* needed =
          workload_id.empty() ? nullptr : gangs.started_gang(group.ns, workload_id))
    workload.elastic.highest_priority = needed->group->summary.priorities.of_all();
}

}  // namespace

void SpareWorkers::review(Workload& workload) {
  rank_as_spare(facts_.gangs, workload);
  const GangGroup& group = *workload.group;
  const bool was_running =
      keys_.contains(group.id) && jobs_.at(keys_.get(group.id)).running.contains(group.id);
  const GangSummary* gang =
      group.summary.started && !group.is_set ? &group.summary.active.front()->summary : nullptr;
  const int64_t lacking = gang != nullptr ? members_not_running(facts_.fleet(), *gang) : 0;
  const bool is_spare = gang != nullptr && !gang->lead->membership->adds_to.empty();
  if (is_spare && lacking == 0 && was_running) return;
  forget(group.id);
  workload.has_spare_workers = false;
  if (gang == nullptr || is_spare == (lacking > 0)) return;

  const Membership& lead = *gang->lead->membership;
  Job& job = jobs_[keys_[group.id] = group.ns + "/" + (is_spare ? lead.adds_to : lead.workload_id)];
  (is_spare ? job.running : job.damaged).insert(group.id);
  if (is_spare) return review_damaged(job);
  workload.has_spare_workers = lacking <= std::ssize(job.running);
}

void SpareWorkers::forget(GroupId group) {
  if (!keys_.contains(group)) return;
  const auto job = jobs_.find(keys_.get(group));
  keys_.erase(group);
  job->second.damaged.erase(group);
  if (job->second.running.erase(group) > 0) review_damaged(job->second);
  if (job->second.running.empty() && job->second.damaged.empty()) jobs_.erase(job);
}

void SpareWorkers::review_damaged(const Job& job) const {
  for (const GroupId id : job.damaged) facts_.context.agenda.review(id);
}

}  // namespace slicepack::engine
