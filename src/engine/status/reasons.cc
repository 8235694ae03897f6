#include "engine/status/reasons.h"

#include <fmt/format.h>
#include <algorithm>
#include <ranges>

#include "engine/gangs/summary.h"
#include "engine/status/booking_survey.h"
#include "engine/workloads/backoff.h"
#include "engine/workloads/damage.h"
#include "model/keys.h"
#include "workload/workload_owner.h"

namespace slicepack::engine {
namespace {

template <typename... Kinds>
bool is_any(const Reason& reason) {
  return (std::holds_alternative<Kinds>(reason) || ...);
}

// A StatefulSet makes no pod while the previous pod of that name exists, and some Jobs wait
// likewise.
std::optional<why::PodInTheWay> predecessor_on_lost_node(const StatusModules& modules,
                                                         const GangGroup& group) {
  for (const auto& [id, record] : modules.cache.stuck()) {
    const Pod& pod = record->pod;
    const Host* host = modules.fleet().find(pod.node);
    if (record->live() || pod.ref.ns != group.ns || host == nullptr || !host->is_lost()) continue;
    const auto owner = owner_of(pod);
    const auto own = owner_of(group.summary.active.front()->summary.first->pod);
    if (owner && own && owner->kind == own->kind && owner->name == own->name)
      return why::PodInTheWay{why::PodInTheWay::kOnLostNode, pod.ref.ns + "/" + pod.ref.name,
                              pod.node};
  }
  return std::nullopt;
}

// A gang's size follows from its pods' chips, so advice on the size is wrong if the chips are.
std::optional<Reason> wrong_chips(const Fleet& fleet, const GangSummary& gang) {
  const PodRecord& lead = *gang.lead;
  const int64_t chips = lead.pod.requests.tpus();
  if (chips == 0 || gang.spec.size_stated || !lead.need || lead.need->options.size() != 1)
    return std::nullopt;
  const auto accelerators = lead.need->selector(0).allowed_values(keys::kTpuAccelerator);
  std::optional<Reason> reason;
  for (const Shape& shape : fleet.shapes() | std::views::keys) {
    if (!std::ranges::contains(gang.spec.topologies, shape.topology) ||
        (accelerators && !std::ranges::contains(*accelerators, shape.accelerator)))
      continue;
    if (shape.chips_per_host == chips) return std::nullopt;
    reason = why::WrongChips{.pod_chips = chips, .host_chips = shape.chips_per_host};
  }
  return reason;
}

}  // namespace

bool is_incomplete(const Reason& reason) {
  return is_any<why::MembersMissing, why::GangsMissing>(reason);
}

// Adds the pod in the way, the team's numbers, and that members are missing if the reason does not
// say so itself.
std::string Reasons::with_remarks(const GangGroup& group, const Reason& reason,
                                  Detail detail) const {
  std::string words = describe(reason, detail);
  const Waiter& waiter = modules_.schedule.queue().of(group.id);
  const WaitReasonPtr& wait = waiter.reason;
  if (wait && wait->blocker && wait->reason.index() == reason.index()) {
    words += "; " + describe(*wait->blocker);
  }
  const GroupSummary& summary = group.summary;
  if (const auto stuck = summary.incomplete || is_any<why::Predecessors>(reason)
                             ? predecessor_on_lost_node(modules_, group)
                             : std::nullopt)
    return words + "; " + describe(*stuck);
  if (summary.incomplete && summary.together && !summary.started && !is_incomplete(reason) &&
      !is_any<why::BeingEvicted, why::WrongChips>(reason)) {
    words += "; also, " + describe(*summary.incomplete, Detail::kStable);
  } else if (summary.incomplete && !is_infeasible(reason) && !summary.started &&
             waiter.ask.request && !waiter.ask.is_backed) {
    words += fmt::format("; also, {}; {}", describe(*summary.incomplete, Detail::kStable),
                         describe(why::Unbacked()));
  }
  if (is_any<why::TeamLimit>(reason))
    words += remark_on_booking(modules_, waiter, Entitlement::kBorrowed);
  if (!summary.started && is_any<why::SliceShortage, why::NodeShortage>(reason) &&
      !is_infeasible(reason)) {
    const Entitlement entitlement =
        waiter.ask.bids.empty() ? Entitlement::kBorrowed : waiter.ask.bids.front().entitlement;
    words += remark_on_booking(modules_, waiter, entitlement);
    if (entitlement == Entitlement::kBooked) return words;
    if (auto share = modules_.schedule.quota().share_of(group.id, waiter.ask.wish,
                                                        entitlement == Entitlement::kGuaranteed)) {
      share->is_explained = wait && wait->blocker;
      words += "; " + describe(*share, detail);
    }
  }
  return words;
}

Reason Reasons::on_its_way(const GangGroup& group) const {
  why::Names slices = modules_.ledger.reservations.forming(group.id);
  if (slices.empty()) return why::Planned();
  return why::Forming{std::move(slices)};
}

Phase Reasons::phase(const Gang& gang, const std::optional<Reason>& reason) const {
  if (!reason) return Phase::kRunning;
  if (gang.started()) return Phase::kDegraded;
  if (modules_.ledger.reservations.of(gang.id) != nullptr) return Phase::kReserved;
  if (is_infeasible(*reason)) return Phase::kInfeasible;
  if (is_incomplete(*reason) ||
      is_any<why::Disagreement, why::Surplus, why::SurplusGang, why::TooLarge>(*reason)) {
    return Phase::kIncomplete;
  }
  return is_any<why::Refused, why::BindingRefused, why::TimedOut>(*reason) ? Phase::kBackingOff
                                                                           : Phase::kWaiting;
}

std::optional<Reason> Reasons::of(const Gang& gang) const {
  const GangGroup& group = *gang.group;
  const GroupSummary& summary = group.summary;
  if (group.gangs.size() > summary.active.size() && !std::ranges::contains(summary.active, &gang)) {
    return why::SurplusGang{summary.size};
  }
  if (summary.started) return of_started(gang);
  if (const WaitReasonPtr& wait = modules_.schedule.queue().of(group.id).reason) {
    return is_any<why::MembersMissing>(wait->reason)
               ? wrong_chips(modules_.fleet(), gang.summary).value_or(wait->reason)
               : wait->reason;
  }
  return summary.together && summary.incomplete ? *summary.incomplete : on_its_way(group);
}

std::optional<Reason> Reasons::of_started(const Gang& gang) const {
  const GangSummary& summary = gang.summary;
  if (summary.evicting) return why::BeingEvicted();
  if (auto damage = damage_to(modules_.schedule.workloads().facts, gang)) return std::move(*damage);
  if (const PodRecord* lost = find_lost_member(modules_.fleet(), gang))
    return why::HostLost{lost->pod.ref.name, lost->node(),
                         may_relocate(modules_.schedule.workloads().facts, gang)};
  if (summary.disagreement) return summary.disagreement;
  for (const PodRecord* record : summary.unbound) {
    if (!record->vetting().rejected) continue;
    return why::Refused{.pod = record->pod.ref.name, .message = record->pod.unschedulable_message};
  }
  if (!summary.lacks_members()) {
    const GroupSummary& set = gang.group->summary;
    if (set.gangs_missing == 0 ||
        modules_.schedule.workloads().of(gang.group->id).elastic.is_covered)
      return std::nullopt;
    return gangs_missing(set);
  }
  const Workload& workload = modules_.schedule.workloads().of(gang.group->id);
  if (!summary.unbound.empty() && backoff::has_refused_binding(workload))
    return backoff::cause_of(workload);
  const Reservation* reservation = modules_.ledger.reservations.of(gang.id);
  if (reservation == nullptr || reservation->provisional) {
    if (const auto& wait = modules_.schedule.queue().of(gang.group->id).reason) return wait->reason;
    if (reservation != nullptr && !summary.unbound.empty()) {
      return why::Draining{
          static_cast<int>(std::ranges::count_if(reservation->slots, &Slot::draining))};
    }
  }
  auto cause = backoff::cause_of(workload);
  const auto refused = [](const PodRecord* pod) { return !pod->vetting().refused_hosts.empty(); };
  if (cause && std::ranges::any_of(summary.unbound, refused)) return cause;
  if (reservation != nullptr && reservation->formation) return on_its_way(*gang.group);
  if (summary.missing == 0) return why::Planned();
  return members_missing(gang);
}

std::string Reasons::text(const Gang& gang, Detail detail) const {
  const auto reason = of(gang);
  return reason ? with_remarks(*gang.group, *reason, detail) : "";
}

Reason Reasons::of(const PodRecord& member) const {
  if (!modules_.context.active()) return modules_.context.why_inactive();
  if (member.mistake) return *member.mistake;
  if (const std::string& claim = modules_.cache.devices.awaited_by(member.pod.ref.uid);
      !claim.empty())
    return why::AwaitsClaim{claim};
  if (modules_.cache.layouts.awaits_owner(member.id)) return why::AwaitsOwner();
  if (member.pod.gated) return why::Gated();
  const Gang* gang = modules_.gangs.gang_of(member);
  if (gang == nullptr) return why::Planned();
  if (const Slot* slot = modules_.ledger.reservations.slot_of(member)) {
    if (slot->draining) return why::Draining{1};
    if (!slot->is_open()) return on_its_way(*gang->group);
    return why::Planned{modules_.fleet().find(slot->host)->name()};
  }
  const GangSummary& summary = gang->summary;
  const bool full =
      summary.missing == 0 && summary.bound.size() + summary.unbound.size() < gang->members.size();
  if ((full || summary.spec.bundles) && !summary.disagreement &&
      !std::ranges::contains(summary.unbound, &member)) {
    return why::Surplus{summary.spec.size, member.membership->size_advice};
  }
  return of(*gang).value_or(why::Planned());
}

std::string Reasons::text(const PodRecord& member, Detail detail) const {
  const Reason reason = of(member);
  const Gang* gang = modules_.gangs.gang_of(member);
  // A member with a slot is on its way, and its text must not change as the others are created.
  if (gang == nullptr ||
      (detail == Detail::kStable && modules_.ledger.reservations.slot_of(member) != nullptr)) {
    return describe(reason, detail);
  }
  return with_remarks(*gang->group, reason, detail);
}

}  // namespace slicepack::engine
