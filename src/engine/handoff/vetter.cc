#include "engine/handoff/vetter.h"

#include <algorithm>

#include "engine/handoff/conditions.h"
#include "placement/rules/modelled.h"

namespace slicepack::engine {
namespace {

constexpr Duration kRefusalMemory = std::chrono::seconds(60);

}  // namespace

void Vetter::set(const PodRecord& record, bool passed, bool rejected) {
  rooms_.cache.set_vetting(record, {passed, rejected, record.vetting().refused_hosts});
}

void Vetter::set_refused(const PodRecord& record, std::vector<HostId> hosts) {
  const Vetting& vetting = record.vetting();
  rooms_.cache.set_vetting(record, {vetting.passed, vetting.rejected, std::move(hosts)});
}

void Vetter::observe_message(const PodRecord& record, const std::string& old_message) {
  const std::string& message = record.pod.unschedulable_message;
  const bool rejected = rejects_outright(message);
  // Rules can leave kube-scheduler no node and no victim, and then it makes no call.
  const bool rules_explain = !message.empty() && !rejected && !record.footprint->inert() &&
                             !rules::why_unmodelled(rooms_.fleet(), *record.footprint);
  const bool first_try = !record.vetting().passed && (rules_explain || shows_a_try(record.pod));
  set(record, record.vetting().passed || first_try, rejected);
  const Gang* gang = rooms_.gangs.gang_of(record);
  if (gang == nullptr) return;
  const GroupId group = gang->group->id;
  if (first_try) rooms_.policy.replan(group);
  if (!record.membership->part && (rejected || rejects_outright(old_message))) {
    rooms_.gangs.deal_again(*gang);
  }
  if (rejected || !rooms_.policy.queue().of(group).key) rooms_.context.agenda.review(group);
}

void Vetter::observe_call(const PodRecord& record) {
  const bool was_rejected = record.vetting().rejected;
  if (record.vetting().passed && !was_rejected) return;
  set(record, /*passed=*/true, /*rejected=*/false);
  const Gang* gang = rooms_.gangs.gang_of(record);
  if (gang == nullptr) return;
  rooms_.policy.note_vetted(*gang->group, record);
  if (was_rejected) rooms_.gangs.deal_again(*gang);
}

void Vetter::observe_offer(const PodRecord& record, std::span<const std::string> offered) {
  if (record.vetting().refused_hosts.empty() || rooms_.slot_of(record) != nullptr) return;
  std::vector<HostId> refused = record.vetting().refused_hosts;
  for (const std::string& name : offered) {
    const Host* host = rooms_.fleet().find(name);
    if (host == nullptr) continue;
    const auto at = std::ranges::lower_bound(refused, host->id);
    if (at != refused.end() && *at == host->id) refused.erase(at);
  }
  if (refused.size() == record.vetting().refused_hosts.size()) return;
  set_refused(record, std::move(refused));
  rooms_.policy.note_acceptance(rooms_.gangs.gang_of(record)->group->id);
}

void Vetter::refuse(const PodRecord& record, const std::vector<HostId>& hosts) {
  std::vector<HostId> refused = record.vetting().refused_hosts;
  refused.append_range(hosts);
  std::ranges::sort(refused);
  refused.erase(std::unique(refused.begin(), refused.end()), refused.end());
  set_refused(record, std::move(refused));
  refused_until_[record.id] = rooms_.now() + kRefusalMemory;
  rooms_.context.agenda.review(record.id);
}

bool Vetter::expire_refusals(const PodRecord& record) {
  if (record.vetting().refused_hosts.empty() ||
      !rooms_.context.agenda.due(record.id, refused_until_.get(record.id))) {
    return false;
  }
  set_refused(record, {});
  if (const Gang* gang = rooms_.gangs.gang_of(record)) {
    rooms_.policy.note_refusals_expired(gang->group->id);
    rooms_.gangs.touch(*gang);
  }
  return true;
}

}  // namespace slicepack::engine
