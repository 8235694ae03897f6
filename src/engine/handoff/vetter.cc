#include "engine/handoff/vetter.h"

#include <algorithm>

#include "engine/handoff/conditions.h"
#include "model/sort_unique.h"

namespace slicepack::engine {
namespace {

constexpr Duration kRefusalMemory = std::chrono::seconds(60);

}  // namespace

void Vetter::set(const PodRecord& record, bool passed, bool rejected) {
  Vetting vetting = record.vetting();
  vetting.passed = passed;
  vetting.rejected = rejected;
  modules_.cache.set_vetting(record, std::move(vetting));
}

void Vetter::set_refused(const PodRecord& record, std::vector<HostId> hosts) {
  Vetting vetting = record.vetting();
  vetting.refused_hosts = std::move(hosts);
  for (const HostId host : vetting.refused_hosts) vetting.proven_hosts.erase(host);
  modules_.cache.set_vetting(record, std::move(vetting));
}

bool Vetter::needs_proof(const PodRecord& record) const {
  const Config& config = modules_.config();
  const bool may_evict = (config.preemption && record.pod.may_preempt) || config.incomplete_timeout;
  return may_evict && !record.bound() && modules_.gangs.gang_of(record) != nullptr &&
         modules_.slot_of(record) == nullptr &&
         modules_.cache.has_unknown_host_rule(*record.footprint);
}

void Vetter::observe_candidates(const PodRecord& record,
                                std::span<const PreemptCandidate> candidates) {
  if (!needs_proof(record)) return;
  Vetting vetting = record.vetting();
  for (const PreemptCandidate& candidate : candidates) {
    const Host* host = modules_.fleet().find(candidate.node);
    std::vector<PodId> victims;
    const bool can_go = std::ranges::all_of(candidate.victim_uids, [&](const std::string& uid) {
      const PodRecord* victim = modules_.cache.find(uid);
      if (victim == nullptr) return modules_.cache.was_deleted(uid);
      victims.push_back(victim->id);
      return !victim->live() || victim->evicting || modules_.commit.evictor.can_evict(*victim);
    });
    if (host != nullptr && can_go) vetting.proven_hosts[host->id] = std::move(victims);
  }
  if (vetting.proven_hosts == record.vetting().proven_hosts) return;
  modules_.cache.set_vetting(record, std::move(vetting));
  modules_.context.agenda.review(modules_.gangs.gang_of(record)->group->id);
}

void Vetter::observe_message(const PodRecord& record, const std::string& old_message) {
  const std::string& message = record.pod.unschedulable_message;
  // We see a volume claim arrive before kube-scheduler tries the pod again.
  const bool known_better = !record.footprint->rules().claims.empty() && blames_a_claim(message) &&
                            modules_.cache.may_bind_directly(record);
  const bool rejected = rejects_outright(message) && !known_better;
  const bool first_try = !record.vetting().passed && shows_a_try(message);
  set(record, record.vetting().passed || first_try, rejected);
  const Gang* gang = modules_.gangs.gang_of(record);
  if (gang == nullptr) return;
  const GroupId group = gang->group->id;
  if (!record.membership->part && (rejected || rejects_outright(old_message))) {
    modules_.gangs.deal_again(*gang);
  }
  if (first_try || rejected || !modules_.schedule.queue().of(group).is_queued)
    modules_.context.agenda.review(group);
}

void Vetter::observe_call(const PodRecord& record) {
  const bool was_rejected = record.vetting().rejected;
  if (record.vetting().passed && !was_rejected) return;
  set(record, /*passed=*/true, /*rejected=*/false);
  const Gang* gang = modules_.gangs.gang_of(record);
  if (gang == nullptr) return;
  modules_.context.agenda.review(gang->group->id);
  if (was_rejected) modules_.gangs.deal_again(*gang);
}

void Vetter::observe_offer(const PodRecord& record, std::span<const std::string> offered) {
  if (needs_proof(record)) {
    std::vector<PreemptCandidate> without_victims;
    // A host that is reserved for a group of at least the pod's priority is offered only until the
    // group's nomination lands. A proof must not depend on who wins that race.
    const auto is_about_to_be_nominated = [&](const Load& load) {
      const GangGroup* group = modules_.gangs.find(load.owner);
      return load.kind == LoadKind::kReserved && group != nullptr &&
             group != modules_.gangs.gang_of(record)->group &&
             group->summary.priorities.lowest >= record.pod.priority;
    };
    for (const std::string& name : offered) {
      const Host* host = modules_.fleet().find(name);
      if (host != nullptr && std::ranges::none_of(host->loads, is_about_to_be_nominated))
        without_victims.push_back({name});
    }
    observe_candidates(record, without_victims);
  }
  if (record.vetting().refused_hosts.empty() || modules_.slot_of(record) != nullptr) return;
  std::vector<HostId> refused = record.vetting().refused_hosts;
  for (const std::string& name : offered) {
    const Host* host = modules_.fleet().find(name);
    if (host == nullptr) continue;
    const auto at = std::ranges::lower_bound(refused, host->id);
    if (at != refused.end() && *at == host->id) refused.erase(at);
  }
  if (refused.size() == record.vetting().refused_hosts.size()) return;
  set_refused(record, std::move(refused));
  modules_.schedule.note_acceptance(*modules_.gangs.gang_of(record)->group);
}

void Vetter::refuse(const PodRecord& record, const std::vector<HostId>& hosts) {
  std::vector<HostId> refused = record.vetting().refused_hosts;
  refused.append_range(hosts);
  sort_unique(refused);
  set_refused(record, std::move(refused));
  refused_until_[record.id] = modules_.now() + kRefusalMemory;
  modules_.context.agenda.review(record.id);
}

bool Vetter::expire_refusals(const PodRecord& record) {
  if (record.vetting().refused_hosts.empty() ||
      !modules_.context.agenda.due(record.id, refused_until_.get(record.id))) {
    return false;
  }
  set_refused(record, {});
  if (const Gang* gang = modules_.gangs.gang_of(record)) {
    modules_.schedule.note_refusals_expired(*gang->group);
    modules_.gangs.touch(*gang);
  }
  return true;
}

}  // namespace slicepack::engine
