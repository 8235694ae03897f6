#include "engine/direct/direct.h"

#include <algorithm>

#include "engine/core/invariant.h"
#include "engine/direct/barred_members.h"
#include "engine/direct/host_choice.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// As kube-scheduler does, we score only a sample of the feasible hosts, and each pod's sample
// begins where the last one ended.
constexpr size_t kSample = 100;
// How soon to retry a member that waits to be near another pod. That pod may be outside the group,
// and then its arrival triggers no review.
constexpr Duration kWavePause = 2s;
// Pods that a controller creates in one batch arrive less than this far apart.
constexpr Duration kCreationGap = 200ms;

size_t count_unbound(const GangGroup& group) {
  size_t count = 0;
  for (const Gang* gang : group.summary.active) count += gang->summary.unbound.size();
  return count;
}

}  // namespace

bool Direct::could_take(const GangGroup& group) const {
  const auto needs_kube_scheduler = [this](const PodRecord& member) {
    return !modules_.cache.may_bind_directly(member);
  };
  return modules_.context.config.direct_binding &&
         group.find_unbound(needs_kube_scheduler) == nullptr;
}

void Direct::choose_path(const GangGroup& group) {
  given_room_.erase(group.id);
  if (modules_.ledger.reservations.of(group.id).empty()) {
    groups_.erase(group.id);
  } else if (could_take(group) ? groups_.insert(group.id).second : groups_.erase(group.id) > 0) {
    modules_.context.publish(PathChanged{&group});
  }
}

void Direct::on(const SlotsReserved& event) {
  if (modules_.context.config.direct_binding) given_room_.insert(event.group);
}

void Direct::take_changes() {
  const GangGroup& group = *modules_.gangs.find(*given_room_.begin());
  choose_path(group);
  if (takes(group.id)) review(group);
}

// A started gang is planned again at once, so without this pause nothing would slow its retries.
void Direct::on(const BindingRefused& event) {
  const Gang* gang = modules_.gangs.gang_of(*event.pod);
  if (gang == nullptr || !modules_.context.config.direct_binding) return;
  Pause& pause = pauses_[gang->group->id];
  if (pause.until > modules_.context.now()) return;
  pause.until = modules_.context.now() + doubled(1s, pause.refusals++, 10s);
}

void Direct::forget(GroupId group) {
  groups_.erase(group);
  given_room_.erase(group);
  pauses_.erase(group);
}

Pods Direct::members_with_room(const GangGroup& group) const {
  Pods members;
  for (const Gang* gang : group.summary.active) {
    if (gang->in_doubt()) continue;
    for (const PodRecord* member : gang->summary.unbound) {
      const Slot* slot = modules_.ledger.reservations.slot_of(*member);
      if (slot != nullptr && slot->is_open() && !member->vetting().rejected) {
        members.push_back(member);
      }
    }
  }
  return members;
}

// A slot may have been planned for a stand-in, which has neither affinity nor spread, so it is
// planned again. A slot that was planned for the pod itself may count on pods that are not bound
// yet, and then the pod can only wait.
bool Direct::replan_for(const GangGroup& group, const PodRecord& barred) {
  const Slot& slot = *modules_.ledger.reservations.slot_of(barred);
  const Time fresh_from = group.summary.started ? modules_.context.now() : group.changed_at;
  if (slot.reservation->planned_at >= fresh_from) return false;
  modules_.context.publish(Displaced{group.id, slot.host});
  return true;
}

bool Direct::review(const GangGroup& group) {
  const GroupSummary& summary = group.summary;
  last_change_ = std::max(last_change_, group.changed_at);
  if (!modules_.context.agenda.due(group.id, pauses_.get(group.id).until)) return false;
  Pods ready = members_with_room(group);
  const bool all_at_once = summary.together && !summary.started;
  bool may_go = !(all_at_once && summary.incomplete) && (summary.started || !group.in_doubt());
  if (const Pods barred =
          may_go ? take_out_barred(modules_.fleet(), modules_.ledger.reservations, ready) : Pods();
      !barred.empty()) {
    if (replan_for(group, *barred.front())) return false;
    modules_.context.agenda.set(group.id, modules_.context.now() + kWavePause);
  }
  may_go &= !ready.empty() && (!all_at_once || ready.size() == count_unbound(group));
  if (!may_go) {
    if (!summary.started) check_timeout(group, ready.size());
    return false;
  }
  if (!modules_.ledger.reservations.confirm(group, ready)) return false;
  modules_.context.publish(MembersAccepted{&group, std::move(ready), Path::kDirect});
  return true;
}

void Direct::check_timeout(const GangGroup& group, size_t ready) {
  if (!modules_.ledger.reservations.forming(group.id).empty()) return;
  Context& context = modules_.context;
  const bool lacks_members = group.summary.together && group.summary.incomplete;
  const Time planned_at = modules_.ledger.reservations.of(group.id).begin()->planned_at;
  const Time since = lacks_members ? group.changed_at : std::max(group.changed_at, planned_at);
  if (!context.agenda.due(group.id, since + context.config.assemble_timeout)) return;
  std::optional<why::TimedOut> cause;
  if (!lacks_members) {
    cause = {.arrived = static_cast<int>(ready),
             .expected = static_cast<int>(count_unbound(group)),
             .pod = group.summary.active.front()->summary.first->pod.ref.name};
  }
  modules_.schedule.note_timeout(group, cause);
}

bool Direct::could_take(const PodRecord& single) const {
  // kube-scheduler has preempted for a pod that it has nominated, and knows why it chose that node.
  return modules_.context.config.direct_binding && modules_.context.active() && single.ours &&
         single.pending && !single.bound() && !single.membership && single.need &&
         !single.pod.gated && !single.evicting && !single.vetting().rejected &&
         single.pod.nominated_node.empty() && !single.footprint->rules().has_preferences &&
         modules_.cache.may_bind_directly(single);
}

const Host* Direct::bind(const PodRecord& single) {
  const Host* host = nullptr;
  {
    const SingleFit fit = modules_.schedule.fit_of(single);
    const std::vector<const Host*> hosts = fit.sample(kSample, last_sampled_);
    if (hosts.empty()) return nullptr;
    last_sampled_ = hosts.back()->id;
    host = &choose_host(modules_.cache, single, fit, hosts);
  }
  modules_.commit.binder.bind(single, *host, Path::kDirect);
  return host;
}

bool Direct::is_busy_with(const PodRecord& record, Time now) const {
  const Gang* gang = modules_.gangs.gang_of(record);
  if (record.path == Path::kDirect) {
    return modules_.commit.binder.in_progress() > 0 ||
           (gang != nullptr && now < last_change_ + kCreationGap);
  }
  const Slot* slot = modules_.ledger.reservations.slot_of(record);
  if (slot != nullptr && slot->reservation->unready) return false;
  return gang != nullptr && !record.bound() && takes(gang->group->id) &&
         now < gang->group->changed_at + kCreationGap;
}

void Direct::check_invariants() const {
  invariant(!has_changes(), "direct: every new reservation has been reviewed");
  for (const GroupId id : groups_) {
    invariant(modules_.context.config.direct_binding && modules_.gangs.find(id) != nullptr,
              "direct: only existing groups are bound directly, and only with directBinding on");
  }
}

}  // namespace slicepack::engine
