#include "engine/handoff/refusals.h"

#include <algorithm>
#include <array>

#include "engine/handoff/conditions.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr std::array<Duration, 3> kRenewalDelays{250ms, 500ms, 1s};

// Whether only kube-scheduler's own filters have rejected the pod.
bool failed_own_filters(const Pod& pod) {
  return !pod.unschedulable_message.empty() && !is_ours(pod.unschedulable_message);
}

// Devices stay allocated to a pod that has ended until the claim controller gets round to it. That
// is no fault of the host.
bool awaits_deallocation(const HandoffModules& modules, const PodRecord& record) {
  const Slot* slot = modules.slot_of(record);
  const auto has_ended = [&modules](const std::string& uid) {
    const PodRecord* user = modules.cache.find(uid);
    return user == nullptr || user->pod.phase != PodPhase::kActive;
  };
  return slot != nullptr &&
         std::ranges::any_of(
             modules.cache.devices.users_of(modules.fleet().find(slot->host)->name()), has_ended);
}

}  // namespace

void Refusals::observe(const PodUpdate& update) {
  const PodRecord& record = *update.record;
  const Pod& pod = record.pod;
  const Nomination& nomination = nominator_.of(record.id);
  if (nomination.target.empty() || nomination.wake || nomination.unconfirmed) return;
  const bool asleep = failed_own_filters(pod);
  const bool cleared = modules_.config().nominate &&
                       update.old_nominated_node == nomination.target &&
                       pod.nominated_node != nomination.target;
  const bool new_message = pod.unschedulable_message != update.old_message;
  if (cleared || (new_message && asleep && !permits_.is_accepted(record.id))) {
    count_failed_try(record, asleep);
  }
}

void Refusals::observe_omission(const PodRecord& record, std::span<const std::string> offered) {
  std::vector<HostId>& ids = pods_[record.id].offered;
  ids.clear();
  for (const std::string& name : offered) {
    if (const Host* host = modules_.fleet().find(name)) ids.push_back(host->id);
  }
  count_failed_try(record, /*asleep=*/false);
}

void Refusals::observe_acceptance(PodId pod) {
  if (FailedTries* tries = pods_.find(pod)) tries->next.reset();
}

// Only counts. Acting on the count waits for the pod's review, when its gang's summary is up to
// date.
void Refusals::count_failed_try(const PodRecord& record, bool asleep) {
  // A pod that is rejected outright would fare no better on another host.
  if (!permits_.planned(record.id) || calls_.has_call(record.id) || record.bound() ||
      record.vetting().rejected) {
    return;
  }
  FailedTries& tries = pods_[record.id];
  tries.asleep = asleep;
  // One failed try shows in several ways.
  if (tries.next && !tries.renewed) return;
  permits_.revoke(record.id);
  tries.renewed = false;
  modules_.context.agenda.review(record.id);
  if (awaits_deallocation(modules_, record)) {
    tries.next = modules_.now() + kRenewalDelays.back();
    return;
  }
  tries.next =
      modules_.now() +
      (std::cmp_less(tries.count, kRenewalDelays.size()) ? kRenewalDelays[tries.count] : 0ms);
  ++tries.count;
}

// A started gang has no timeout, and a pod that only kube-scheduler's own filters have rejected may
// never give another sign.
bool Refusals::may_sleep_for_ever(const PodRecord& record, const Gang& gang) const {
  return gang.group->summary.started && failed_own_filters(record.pod) &&
         permits_.planned(record.id) && !permits_.is_accepted(record.id) &&
         !calls_.has_call(record.id) && !record.vetting().rejected;
}

void Refusals::review(const PodRecord& record) {
  if (modules_.slot_of(record) == nullptr) return;
  const Gang& gang = *modules_.gangs.gang_of(record);
  if (!is_watching(record.id)) {
    if (!may_sleep_for_ever(record, gang)) return;
    FailedTries& tries = pods_[record.id];
    tries.next =
        modules_.now() + std::max(modules_.config().assemble_timeout, pace_.longest_silence());
    tries.renewed = true;
  }
  FailedTries& tries = pods_[record.id];
  Agenda& agenda = modules_.context.agenda;
  if (!agenda.due(record.id, *tries.next)) return;
  if (!tries.renewed && std::cmp_less_equal(tries.count, kRenewalDelays.size())) {
    nominator_.wake(record.id);
    tries.renewed = true;
    tries.next =
        tries.asleep ? std::optional(modules_.now() + pace_.longest_silence()) : std::nullopt;
  } else if (tries.renewed && pace_.is_busy()) {
    tries.next = modules_.now() + Pace::kBusyWindow;
  } else {
    return give_up_host(record, gang);
  }
  if (tries.next) agenda.set(record.id, *tries.next);
}

void Refusals::give_up_host(const PodRecord& record, const Gang& gang) {
  learn_from_offer(record, gang, std::move(pods_[record.id].offered));
  forget(record.id);
  const std::string& message = record.pod.unschedulable_message;
  modules_.schedule.note_refusal(
      gang, {record.pod.ref.name, modules_.fleet().find(modules_.slot_of(record)->host)->name(),
             is_ours(message) ? "" : message});
}

// What kube-scheduler offered in the host's place shows where it would take the pod.
void Refusals::learn_from_offer(const PodRecord& record, const Gang& gang,
                                std::vector<HostId> offered) {
  const Fleet& fleet = modules_.fleet();
  const Slot& slot = *modules_.slot_of(record);
  std::ranges::sort(offered);
  const auto is_offered = [&](const Host* host) {
    return std::ranges::binary_search(offered, host->id);
  };
  std::vector<HostId> refused{slot.host};
  const size_t option = slot.reservation->option;
  const GangRequest request = draft_rest(modules_.cache, gang).request;
  if (!request.slice || slot.outside) {
    for (const Host* host : fleet.select(record.need->selector(option))) {
      if (!offered.empty() && !is_offered(host)) refused.push_back(host->id);
    }
  } else if (!gang.started()) {
    const View view(fleet);
    const Slices slices = matching_slices(fleet, request, option);
    const auto promising = [&](const Slice* slice) {
      return view.open(*slice) && std::ranges::any_of(slice->hosts, is_offered);
    };
    const bool guided = std::ranges::any_of(slices, promising);
    for (const Slice* slice : slices) {
      if (std::ranges::contains(slot.reservation->slices, slice->name) ||
          (guided && view.open(*slice) && !promising(slice))) {
        modules_.schedule.avoid_slice(*gang.group, *slice);
      }
    }
  }
  vetter_.refuse(record, refused);
}

}  // namespace slicepack::engine
