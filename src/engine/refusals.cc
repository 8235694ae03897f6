#include "engine/refusals.h"

#include <algorithm>
#include <array>

#include "engine/lifecycle.h"
#include "engine/nominator.h"
#include "engine/preemption.h"
#include "engine/reservations.h"
#include "engine/roster.h"
#include "placement/slice_choice.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

constexpr std::array<Duration, 3> kRenewalDelays{250ms, 500ms, 1s};
// kube-scheduler may leave a woken pod in its own back-off for 10 s.
constexpr Duration kLongestPodBackOff = 11s;
// Whenever room appears it retries every pod that lacked some, each on every node, and calls us for
// none of them. On two cores it needs about half of this for each pod and node.
constexpr std::chrono::microseconds kRetryTime{20};
constexpr Duration kLongestRetryRound = 15min;
constexpr Duration kRefusalMemory = 60s;
constexpr size_t kBusyCalls = 20;
constexpr Duration kBusyWindow = 2s;

bool says_outright(const std::string& message) {
  constexpr std::string_view kCounts = " nodes are available: ";
  const size_t at = message.find(kCounts);
  if (at == std::string::npos || is_ours(message)) return false;
  // After a look at nodes, the message goes on with how many failed for each cause.
  const char next = message[at + kCounts.size()];
  return next != '\0' && (next < '0' || next > '9');
}

// Whether the pod's condition shows as much as a call would: that it is not refused outright.
bool shows_a_try(const Pod& pod) {
  const std::string_view message = pod.unschedulable_message;
  if (is_ours(message)) return true;
  // Exclusive workloads repel each other across a whole pool. kube-scheduler tries preemption node
  // by node, so it finds no candidate among them, and never calls.
  const size_t at = message.find("preemption: ");
  if (at == std::string_view::npos) return false;
  return message.substr(at).contains("existing pods anti-affinity rules") ||
         (!pod.pod_affinity.empty() && message.substr(at).contains("pod anti-affinity rules"));
}

// A started gang has no timeout, and a pod that only kube-scheduler's own filters have rejected may
// never give another sign.
bool may_sleep_for_ever(const PodRecord& record) {
  const Pending& pending = *record.pending;
  const std::string& message = record.pod.unschedulable_message;
  return pending.planned && !pending.call && pending.allowed.empty() &&
         record.gang->unit->muster.started && !message.empty() && !is_ours(message) &&
         !refused_outright(record);
}

// What kube-scheduler offered in the host's place shows where it would take the pod.
void learn_from_offer(State& s, PodRecord& record, HostId refused) {
  Gang& gang = *record.gang;
  std::vector<HostId> offered = std::move(record.pending->strikes.offered);
  std::ranges::sort(offered);
  const auto is_offered = [&](const Host* host) {
    return std::ranges::binary_search(offered, host->id);
  };
  std::vector<HostId> hosts{refused};
  const size_t option = gang.berth->option;
  const GangRequest request = draft_rest(s, gang).request;
  if (!request.slice || record.pending->seat->outside) {
    for (const Host* host : s.fleet.select(record.need->selector(option))) {
      if (!offered.empty() && !is_offered(host)) hosts.push_back(host->id);
    }
  } else if (!gang.started()) {
    const View view(s.fleet);
    const Slices slices = matching_slices(s.fleet, request, option);
    const auto promising = [&](const Slice* slice) {
      return view.open(*slice) && std::ranges::any_of(slice->hosts, is_offered);
    };
    const bool guided = std::ranges::any_of(slices, promising);
    for (const Slice* slice : slices) {
      if (std::ranges::contains(gang.berth->slices, slice->name) ||
          (guided && view.open(*slice) && !promising(slice))) {
        gang.unit->setbacks.avoided_slices.insert(slice->key);
      }
    }
  }
  remember_refusal(s, record, std::move(hosts));
}

void give_up_host(State& s, PodRecord& record) {
  Pending& pending = *record.pending;
  const HostId host = pending.seat->host;
  learn_from_offer(s, record, host);
  pending.strikes = {};
  const std::string& message = record.pod.unschedulable_message;
  note_refusal(s, *record.gang,
               {record.pod.ref.name, s.fleet.find(host)->name(), is_ours(message) ? "" : message});
}

// The verdict waits for review_refusals, when the gang's roll is up to date.
void strike(State& s, PodRecord& record, bool asleep) {
  Pending& pending = *record.pending;
  // A pod that is refused outright would fare no better on another host.
  if (!pending.planned || pending.call || record.bound() || refused_outright(record)) return;
  Strikes& strikes = pending.strikes;
  strikes.asleep = asleep;
  // One failed try shows in several ways.
  if (strikes.next && !strikes.renewed) return;
  pending.allowed.clear();
  strikes.renewed = false;
  strikes.next =
      s.now +
      (std::cmp_less(strikes.count, kRenewalDelays.size()) ? kRenewalDelays[strikes.count] : 0ms);
  ++strikes.count;
  s.review(record);
}

}  // namespace

bool refused_outright(const PodRecord& record) {
  const std::string& message = record.pod.unschedulable_message;
  return says_outright(message) && message != record.pending->excused;
}

bool scheduler_is_busy(const State& s) {
  return s.recent_filters.size() == kBusyCalls && s.recent_filters.front() + kBusyWindow > s.now;
}

Duration longest_silence(const State& s) {
  const auto round = kRetryTime * static_cast<int64_t>(s.pending_pods * s.fleet.size());
  return kLongestPodBackOff +
         std::min<Duration>(std::chrono::floor<std::chrono::seconds>(round), kLongestRetryRound);
}

void observe_status(State& s, PodRecord& record, const Pod& before) {
  Pending& pending = *record.pending;
  const Pod& pod = record.pod;
  const bool new_message = pod.unschedulable_message != before.unschedulable_message;
  if (new_message && !pending.seen && shows_a_try(pod)) {
    pending.seen = true;
    if (record.gang != nullptr) s.replan(*record.gang->unit);
  }
  if (record.gang == nullptr) return;
  if (new_message) {
    pending.excused.clear();
    if (!record.membership->part &&
        (refused_outright(record) || says_outright(before.unschedulable_message)))
      deal_again(s, *record.gang);
    if (refused_outright(record) || !record.gang->unit->place) s.review(*record.gang->unit);
  }
  const Nomination& nomination = pending.nomination;
  if (nomination.target.empty() || nomination.nudge || nomination.unconfirmed) return;
  const bool foreign = !pod.unschedulable_message.empty() && !is_ours(pod.unschedulable_message);
  const bool cleared = s.config.nominate && before.nominated_node == nomination.target &&
                       pod.nominated_node != nomination.target;
  if (cleared || (new_message && foreign && pending.allowed.empty())) strike(s, record, foreign);
}

void observe_call(State& s, PodRecord& record) {
  s.recent_filters.push_back(s.now);
  if (s.recent_filters.size() > kBusyCalls) s.recent_filters.pop_front();
  Pending& pending = *record.pending;
  const bool first = !std::exchange(pending.seen, true);
  if (record.gang != nullptr && (first || refused_outright(record))) {
    s.review(*record.gang->unit);
    // It may have been all that a preemption was waiting for.
    if (s.config.preemption && s.priorities.begin()->first < record.pod.priority &&
        all_seen(*record.gang->unit)) {
      s.replan(*record.gang->unit);
    }
  }
  if (record.gang != nullptr && refused_outright(record)) deal_again(s, *record.gang);
  pending.excused = record.pod.unschedulable_message;
}

void observe_offer(State& s, PodRecord& record, std::span<const std::string> offered) {
  std::vector<HostId>& refused = record.pending->refused;
  if (refused.empty() || record.pending->seat != nullptr) return;
  const size_t before = refused.size();
  for (const std::string& name : offered) {
    const Host* host = s.fleet.find(name);
    if (host == nullptr) continue;
    const auto at = std::ranges::lower_bound(refused, host->id);
    if (at != refused.end() && *at == host->id) refused.erase(at);
  }
  if (refused.size() < before) note_acceptance(s, *record.gang->unit);
}

void observe_omission(State& s, PodRecord& record, std::span<const std::string> offered) {
  std::vector<HostId>& ids = record.pending->strikes.offered;
  ids.clear();
  for (const std::string& name : offered) {
    if (const Host* host = s.fleet.find(name)) ids.push_back(host->id);
  }
  strike(s, record, /*asleep=*/false);
}

void remember_refusal(State& s, PodRecord& record, std::vector<HostId> hosts) {
  std::vector<HostId>& refused = record.pending->refused;
  refused.append_range(hosts);
  std::ranges::sort(refused);
  refused.erase(std::unique(refused.begin(), refused.end()), refused.end());
  record.pending->refused_until = s.now + kRefusalMemory;
  s.review(record);
}

void review_refusals(State& s, PodRecord& record) {
  Pending& pending = *record.pending;
  if (!pending.refused.empty() && s.due(record.id, pending.refused_until)) {
    pending.refused.clear();
    pending.steers = 0;
    if (record.gang != nullptr) {
      record.gang->unit->request = nullptr;
      record.gang->unit->setbacks.avoided_slices.clear();
      s.replan(*record.gang->unit);
      touch(s, *record.gang);
    } else if (pending.parked) {
      nudge(s, record);
    }
  }

  Strikes& strikes = pending.strikes;
  if (pending.seat == nullptr) return;
  if (!strikes.next && may_sleep_for_ever(record)) {
    strikes.next = s.now + std::max(s.config.assemble_timeout, longest_silence(s));
    strikes.renewed = true;
  }
  if (!strikes.next || !s.due(record.id, *strikes.next)) return;
  if (!strikes.renewed && std::cmp_less_equal(strikes.count, kRenewalDelays.size())) {
    nudge(s, record);
    strikes.renewed = true;
    strikes.next = strikes.asleep ? std::optional(s.now + longest_silence(s)) : std::nullopt;
  } else if (strikes.renewed && scheduler_is_busy(s)) {
    strikes.next = s.now + kBusyWindow;
  } else {
    give_up_host(s, record);
  }
  if (strikes.next) s.alarms.set(record.id, *strikes.next);
}

}  // namespace slicepack::engine
