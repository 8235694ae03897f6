#include "engine/handoff/verbs.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/handoff/replies.h"
#include "model/text.h"
#include "placement/scores.h"

namespace slicepack::engine {

FilterResult Verbs::filter(const Pod& asked, const PodRecord* record,
                           std::span<const std::string> offered) {
  if (record == nullptr || !record->live()) {
    return reject_all(offered.size(), "pod_gone", "the pod is deleted or finished");
  }
  // A call that timed out is tried again, and may end the same way.
  if (record->bound()) return allow_only(*modules_.fleet().find(record->node()), offered);
  if (!record->ours) return filter_foreign(*record, offered);
  const bool is_member = modules_.gangs.gang_of(*record) != nullptr;
  if (!modules_.context.active() || record->mistake || record->pod.gated) {
    if (!is_member) parts_.sleepers.add(*record);
    // The wake is written once we are active, so that this reason does not outlive its cause.
    if (!modules_.context.active()) parts_.nominator.wake(record->id);
    return reject(*record, offered.size());
  }
  return is_member ? filter_member(asked, *record, offered)
                   : parts_.singles.filter(asked, *record, offered);
}

FilterResult Verbs::reject(const PodRecord& record, size_t offered) const {
  return reject_all(offered, code_of(modules_.reasons.of(record)),
                    modules_.reasons.text(record, Detail::kStable));
}

FilterResult Verbs::filter_member(const Pod& asked, const PodRecord& record,
                                  std::span<const std::string> offered) {
  const auto planned = parts_.permits.planned(record.id);
  if (!planned) return reject(record, offered.size());
  const Host& host = *modules_.fleet().find(*planned);
  FilterResult result = allow_only(host, offered);
  if (!result.allowed.empty()) {
    parts_.permits.accept(record.id);
    parts_.refusals.observe_acceptance(record.id);
    parts_.nominator.note_awake(record.id);
  } else if (!modules_.config().nominate || asked.nominated_node == host.name()) {
    result.code = "host_refused";
    parts_.refusals.observe_omission(record, offered);
  } else if (!parts_.refusals.is_watching(record.id)) {
    result.code = "host_not_offered";
    result.ahead_of_nomination = true;
    // The pod was accepted before any nomination was needed, and is now being tried again.
    if (!parts_.nominator.of(record.id).unconfirmed && record.pod.nominated_node != host.name()) {
      parts_.nominator.wake(record.id);
    }
  }
  return result;
}

FilterResult Verbs::filter_foreign(const PodRecord& record, std::span<const std::string> offered) {
  FilterResult result{.code = "other_scheduler"};
  std::vector<HostId> allowed;
  for (size_t i = 0; i < offered.size(); ++i) {
    result.allowed.push_back(i);
    if (const Host* host = modules_.fleet().find(offered[i])) allowed.push_back(host->id);
  }
  parts_.permits.allow(record.id, std::move(allowed));
  return result;
}

std::vector<int> Verbs::prioritize(const Pod& pod, std::span<const std::string> offered) const {
  const Scoring& scoring = modules_.config().scoring;
  const uint32_t requested = scarce_in(scoring, pod.requests);
  const PodRecord* record = requested != 0 ? modules_.cache.find(pod.ref.uid) : nullptr;
  std::vector<int> scores(offered.size());
  for (size_t i = 0; i < offered.size(); ++i) {
    const Host* host = modules_.fleet().find(offered[i]);
    if (host == nullptr) continue;
    const double fitness =
        scoring.fit_weight > 0 ? fit(scoring, pod.requests, host->node.allocatable, host->free) : 0;
    scores[i] = score(scoring, avoidance(scoring, host->scarce & ~requested), fitness);
    if (record != nullptr)
      scores[i] = score_with_hazards(scores[i], modules_.schedule.hazards(), *record, *host);
  }
  return scores;
}

void Verbs::bind(CallId call, const BindRequest& request) {
  const PodRecord* record = modules_.cache.find(request.pod.uid);
  if (auto answer = screen(call, request, record)) {
    // kube-scheduler now puts the pod at the back of its queue, and we need not wait for that.
    if (record != nullptr && modules_.direct.could_take(*record)) {
      parts_.permits.revoke(record->id);
      modules_.context.agenda.review(record->id);
    }
    return modules_.context.emit(std::move(*answer));
  }
  parts_.calls.hold(record->id, call);
  if (record->bound()) return;
  if (const Gang* gang = modules_.gangs.gang_of(*record)) {
    parts_.barrier.note_arrival(record->id, gang->group->id);
  } else {
    modules_.commit.binder.bind(*record, *modules_.fleet().find(request.node), Path::kExtender);
  }
}

// Nothing if the bind call may go on.
std::optional<Answer> Verbs::screen(CallId call, const BindRequest& request,
                                    const PodRecord* record) const {
  if (record == nullptr || record->pod.ref != request.pod) {
    return failure(
        call, "unknown_pod",
        fmt::format("no filter reply allowed a pod {} with UID {}",
                    quote(request.pod.ns + "/" + request.pod.name), quote(request.pod.uid)));
  }
  if (record->bound()) {
    if (record->node() != request.node) {
      return failure(call, "bound_elsewhere", "the pod is bound to " + record->node());
    }
    if (modules_.commit.binder.in_doubt(record->id)) return std::nullopt;
    return Answer{call, "", "bound"};
  }
  if (!modules_.context.active()) {
    return failure(call, "inactive", describe(modules_.context.why_inactive(), Detail::kStable));
  }
  const Host* host = modules_.fleet().find(request.node);
  if (host == nullptr || !parts_.permits.allows(record->id, host->id)) {
    return failure(call, "not_allowed",
                   fmt::format("no filter reply that still holds allowed node {} for this pod",
                               quote(request.node)));
  }
  if (parts_.allocations.is_in_doubt(*record, *host)) {
    return failure(
        call, "claim_released",
        "the pod's resource claim was released, and is not yet seen to be allocated again");
  }
  if (record->ours && modules_.gangs.gang_of(*record) == nullptr) {
    if (const auto unfit = parts_.singles.recheck(*record, *host)) {
      return failure(call, code_of(*unfit), describe(*unfit, Detail::kStable));
    }
  }
  return std::nullopt;
}

std::vector<size_t> Verbs::preempt(const PodRecord* record,
                                   std::span<const PreemptCandidate> candidates) {
  std::vector<size_t> kept;
  if (!modules_.context.active() || record == nullptr || !record->pending || record->bound() ||
      record->mistake || record->pod.gated) {
    return kept;
  }
  if (record->membership) {
    parts_.vetter.observe_candidates(*record, candidates);
    return kept;
  }
  // Our pod with chips queues once kube-scheduler has marked it unschedulable, and then preempts in
  // our queue's order.
  if (record->ours && record->has_chips) return kept;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Host* host = modules_.fleet().find(candidates[i].node);
    Owners victims;
    const bool harmless = std::ranges::all_of(candidates[i].victim_uids, [&](const auto& uid) {
      const PodRecord* victim = modules_.cache.find(uid);
      // A pod that we have not seen yet could be anyone's member.
      if (victim == nullptr) return modules_.cache.was_deleted(uid);
      victims.insert(victim->id);
      return modules_.gangs.gang_of(*victim) == nullptr &&
             !modules_.schedule.quota().contender_of(victim->id).tier.guaranteed;
    });
    if (host != nullptr && harmless &&
        (!record->ours || !modules_.schedule.fit_of(*record, std::move(victims)).unfit(host))) {
      kept.push_back(i);
    }
  }
  if (!kept.empty()) {
    parts_.nominator.stop_disowning(record->id);
  } else if (modules_.ledger.loads.nominees().contains(record->id)) {
    // kube-scheduler preempts again only once the pod's nominated node has failed it, but after a
    // veto it leaves the nomination, which would keep that node from everyone else.
    parts_.nominator.disown(record->id, record->pod.nominated_node);
  }
  return kept;
}

}  // namespace slicepack::engine
