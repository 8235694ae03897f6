#include "engine/workloads/incomplete.h"

#include <algorithm>

#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"

namespace slicepack::engine {
namespace {

// Most gangs lack pods for a moment as they start and end. That is not worth a change of reason.
constexpr Duration kShortLack = std::chrono::seconds(3);
constexpr Duration kDistrust = std::chrono::days(1);

// Whether the workload cannot run, even if all its members are bound.
bool is_stopped(const Facts& facts, const Workload& workload) {
  return workload.elastic.is_in_vain || has_lost_member(facts.fleet(), *workload.group);
}

}  // namespace

void Incomplete::review(Workload& workload) {
  const GangGroup& group = *workload.group;
  std::optional<Time>& since = workload.history.incomplete_since;
  forget(group.id);
  if (const auto refusal = refused_at.find(key_of(group.summary.workload_key));
      refusal != refused_at.end())
    backoff::recall_refusal(facts_.context, workload, refusal->second);
  // The group looks whole while a refused binding is retried. That does not reset incomplete_since.
  const auto is_being_bound = [this](const Gang* gang) {
    return std::ranges::any_of(gang->summary.bound, [this](const PodRecord* member) {
      return facts_.commit.binder.in_doubt(member->id);
    });
  };
  if (group.is_whole() && backoff::was_refused_a_binding(workload) &&
      std::ranges::any_of(group.summary.active, is_being_bound))
    return;
  const bool is_made_up_for = workload.elastic.is_covered || workload.has_spare_workers;
  if (!group.summary.started || (is_made_up_for && group.summary.gangs_missing == 0) ||
      (group.is_whole() && !is_stopped(facts_, workload))) {
    facts_.ledger.reservations.give_up_vacancies(group.id, false);
    return since.reset();
  }
  if (!since) since = facts_.now();
  // A binding that is still in doubt may yet be refused, and then brings no new member.
  for (const Gang* gang : group.summary.active) {
    for (const PodRecord* member : gang->summary.bound) {
      if (!member->pending) since = std::max(*since, std::min(member->started, facts_.now()));
    }
  }
  if (!is_made_up_for && facts_.due(group, *since + kShortLack) &&
      (group.lacks_pods() || backoff::has_refused_binding(workload)))
    named_.insert(group.id);
  const Config& config = facts_.config();
  const bool is_kueues = group.summary.terms.by_kueue && !config.sets_incomplete_timeout;
  // kube-scheduler may have accepted the member just before the last leader stopped, and that is
  // not stored at once. So a new leader tries once more.
  const bool is_on_trial = backoff::has_refused_member(workload) &&
                           !backoff::was_refused_a_binding(workload) &&
                           !facts_.due(group, restored_at + config.assemble_timeout);
  const bool is_late = config.incomplete_timeout && !is_kueues && !is_on_trial &&
                       facts_.due(group, *since + *config.incomplete_timeout);
  // An elastic set that has its minimum runs on, and loses only the room that it leaves empty.
  facts_.ledger.reservations.give_up_vacancies(group.id, is_late && is_made_up_for);
  if (is_late && !is_made_up_for) past_timeout_.insert(group.id);
}

void Incomplete::forget(GroupId group) {
  named_.erase(group);
  past_timeout_.erase(group);
}

bool Incomplete::is_overdue(const GangGroup& group) const {
  // Vacated room stays the group's until its turn, as after a restart of the scheduler.
  const auto is_stranded = [&](const PodRecord& member) {
    return member.vetting().rejected || (facts_.ledger.reservations.slot_of(member) == nullptr &&
                                         facts_.ledger.holds.vacated_by(group.id).loads.empty());
  };
  return past_timeout_.contains(group.id) &&
         (group.lacks_pods() || backoff::has_refused_member(workloads_.get(group.id)) ||
          group.find_unbound(is_stranded) != nullptr ||
          is_stopped(facts_, workloads_.get(group.id)));
}

void Incomplete::note_eviction(const GangGroup& group) {
  // A lost host is no fault of the workload's.
  if (has_lost_member(facts_.fleet(), group)) return;
  const Duration memory = kDistrust + *facts_.config().incomplete_timeout;
  std::erase_if(evicted_at,
                [&](const auto& entry) { return entry.second + memory <= facts_.now(); });
  const state::Key key = key_of(group.summary.workload_key);
  evicted_at[key] = facts_.now();
  std::erase_if(refused_at,
                [this](const auto& entry) { return !evicted_at.contains(entry.first); });
  const state::Backoff& backoff = workloads_.get(group.id).history.backoff;
  if (backoff.cause && group.has_unbound()) refused_at[key] = backoff.failed_at;
}

bool Incomplete::is_within(const GangGroup& group, Duration beyond_timeout) const {
  const auto& timeout = facts_.config().incomplete_timeout;
  if (evicted_at.empty() || !timeout) return false;
  const auto found = evicted_at.find(key_of(group.summary.workload_key));
  return found != evicted_at.end() && !facts_.due(group, found->second + *timeout + beyond_timeout);
}

bool Incomplete::must_rest(const GangGroup& group) const {
  return group.lacks_pods() && is_within(group, Duration(0));
}

bool Incomplete::was_evicted(const GangGroup& group) const { return is_within(group, kDistrust); }

bool Incomplete::is_distrusted(const GangGroup& group) const {
  const bool would_be_incomplete =
      group.lacks_pods() || workloads_.get(group.id).elastic.is_too_little;
  return past_timeout_.contains(group.id) || (would_be_incomplete && was_evicted(group));
}

}  // namespace slicepack::engine
