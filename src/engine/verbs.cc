#include "engine/verbs.h"

#include <algorithm>

#include "engine/announcer.h"
#include "engine/nominator.h"
#include "engine/refusals.h"
#include "engine/singles.h"
#include "placement/scores.h"

namespace slicepack::engine {
namespace {

FilterResult reject(const State& s, const PodRecord& record, size_t offered) {
  return reject_all(offered, code_of(reason_of(s, record)), reason_for(s, record, Detail::kStable));
}

FilterResult allow_only(const Host& host, std::span<const std::string> offered) {
  const auto at = static_cast<size_t>(std::ranges::find(offered, host.name()) - offered.begin());
  FilterResult result =
      reject_all(offered.size(), "planned", describe(why::Planned{host.name()}, Detail::kStable));
  std::erase_if(result.rejected, [at](const Rejection& rejection) { return rejection.node == at; });
  if (at < offered.size()) result.allowed = {at};
  return result;
}

FilterResult filter_member(State& s, const Pod& asked, PodRecord& record,
                           std::span<const std::string> offered) {
  Pending& pending = *record.pending;
  if (!pending.planned) return reject(s, record, offered.size());
  const Host& host = *s.fleet.find(*pending.planned);
  FilterResult result = allow_only(host, offered);
  Nomination& nomination = pending.nomination;
  if (!result.allowed.empty()) {
    pending.allowed = {host.id};
    pending.strikes.next.reset();
    nomination.nudge = false;
  } else if (!s.config.nominate || asked.nominated_node == host.name()) {
    result.code = "host_refused";
    observe_omission(s, record, offered);
  } else if (!pending.strikes.next) {
    result.code = "host_not_offered";
    result.ahead_of_nomination = true;
    // It was accepted before any nomination was needed, and has come round again.
    if (!nomination.unconfirmed && record.pod.nominated_node != host.name()) nudge(s, record);
  }
  return result;
}

}  // namespace

FilterResult filter(State& s, const Pod& asked, PodRecord* record,
                    std::span<const std::string> offered) {
  if (record == nullptr || !record->live()) {
    return reject_all(offered.size(), "pod_gone", "the pod is deleted or finished");
  }
  // A call that timed out is tried again, and may end the same way.
  if (record->bound()) return allow_only(*s.fleet.find(record->node()), offered);
  if (!record->ours) {
    FilterResult result{.code = "other_scheduler"};
    record->pending->allowed.clear();
    for (size_t i = 0; i < offered.size(); ++i) {
      result.allowed.push_back(i);
      if (const Host* host = s.fleet.find(offered[i])) record->pending->allowed.push_back(host->id);
    }
    return result;
  }
  if (!s.active() || record->mistake || record->pod.gated) {
    if (record->gang == nullptr) park(s, *record);
    // The wake is written once we are active, so that this reason does not outlive its cause.
    if (!s.active()) nudge(s, *record);
    return reject(s, *record, offered.size());
  }
  return record->gang != nullptr ? filter_member(s, asked, *record, offered)
                                 : filter_single(s, asked, *record, offered);
}

std::vector<int> prioritize(const State& s, const Pod& pod, std::span<const std::string> offered) {
  const Scoring& scoring = s.config.scoring;
  const uint32_t requested = scarce_in(scoring, pod.requests);
  std::vector<int> scores(offered.size());

  for (size_t i = 0; i < offered.size(); ++i) {
    const Host* host = s.fleet.find(offered[i]);
    if (host == nullptr) continue;
    const double fitness =
        scoring.fit_weight > 0 ? fit(scoring, pod.requests, host->node.allocatable, host->free) : 0;
    scores[i] = score(scoring, avoidance(scoring, host->scarce & ~requested), fitness);
  }
  return scores;
}

std::vector<size_t> preempt(State& s, const PodRecord* record,
                            std::span<const PreemptCandidate> candidates) {
  std::vector<size_t> kept;
  if (!s.active() || record == nullptr || !record->pending || record->bound() ||
      record->membership || record->mistake) {
    return kept;
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Host* host = s.fleet.find(candidates[i].node);
    Owners victims;
    const bool harmless = std::ranges::all_of(candidates[i].victim_uids, [&](const auto& uid) {
      const PodRecord* victim = s.find_pod(uid);
      if (victim != nullptr) victims.insert(victim->id);
      // A pod that we have not seen yet could be anyone's member.
      return victim != nullptr ? victim->gang == nullptr : s.buried.contains(uid);
    });
    if (host != nullptr && harmless &&
        (!record->ours || fits_without(s, *record, *host, victims))) {
      kept.push_back(i);
    }
  }
  if (!kept.empty()) record->pending->nomination.disowned.clear();
  return kept;
}

}  // namespace slicepack::engine
