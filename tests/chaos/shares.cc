#include "chaos/shares.h"

namespace slicepack::chaos {
namespace {

// Nothing if the team's settings do not speak of the chips that the workload uses.
std::optional<int64_t> quota(const Picture& picture, const Workload& w, Chips Team::* kind) {
  if (w.team == kNone || w.chips() == 0) return std::nullopt;
  const Chips& chips = picture.world->scenario.config.teams[w.team].*kind;
  const auto found = chips.find(w.request.gpus > 0 ? kGpu : kTpu);
  return found != chips.end() ? std::optional(found->second) : std::nullopt;
}

bool is_counted_with(const Workload& other, const Workload& w) {
  return other.team == w.team && (other.request.gpus > 0) == (w.request.gpus > 0);
}

// An attempt that is ending and its successor can both count, and so can a Deployment's spare pods.
int64_t most_chips_of_team(const Picture& picture, const Workload& w, int least_priority) {
  int64_t chips = 0;
  for (const Workload& other : picture.world->scenario.workloads) {
    if (!is_counted_with(other, w) || other.priority < least_priority) continue;
    const int attempts = picture.world->was_interrupted(other) ? 2 : 1;
    chips += int64_t{attempts} * other.pods() * (other.request.chips + other.request.gpus);
  }
  return chips;
}

}  // namespace

bool has_teams(const Picture& picture) { return !picture.world->scenario.config.teams.empty(); }

bool is_surely_guaranteed(const Picture& picture, const Workload& w) {
  return quota(picture, w, &Team::guaranteed) >= most_chips_of_team(picture, w, w.priority);
}

bool is_surely_borrowed(const Picture& picture, const Workload& w) {
  // A gang needs fewer chips as its pods succeed.
  const int done =
      picture.count([&w](const Placed& p) { return p.pod->workload == &w && p.succeeded(); });
  return quota(picture, w, &Team::guaranteed).value_or(0) <
         std::max(1, w.chips() - (done * (w.request.chips + w.request.gpus)));
}

bool may_be_over_limit(const Picture& picture, const Workload& w) {
  const auto limit = quota(picture, w, &Team::limit);
  return limit && *limit < most_chips_of_team(picture, w, INT32_MIN);
}

void check_limit(const Picture& picture, const Workload& w) {
  int64_t used = 0;
  for (const auto& [id, placed] : picture.pods) {
    const Workload& other = placed.workload();
    if (placed.runs() && !placed.evicted && is_counted_with(other, w))
      used += other.request.chips + other.request.gpus;
  }
  require(used <= quota(picture, w, &Team::limit).value_or(used), "G8",
          "{} takes its team past its limit", w.name);
}

bool may_displace(const Picture& picture, const Workload& taker, const Workload& holder) {
  if (taker.team == holder.team) return taker.priority > holder.priority;
  if (is_surely_guaranteed(picture, holder)) return false;
  return taker.priority > holder.priority ||
         (holder.chips() > 0 && !is_surely_borrowed(picture, taker));
}

bool surely_displaces(const Picture& picture, const Workload& taker, const Workload& holder) {
  const bool outranks = taker.priority > holder.priority;
  if (!is_surely_borrowed(picture, holder))
    return outranks && taker.team == holder.team && is_surely_guaranteed(picture, taker);
  // G6 comes first, and kube-scheduler vouches for an unknown rule only where it would preempt.
  return outranks || (taker.team != holder.team && holder.chips() > 0 &&
                      !taker.has_unknown_host_rule() && is_surely_guaranteed(picture, taker));
}

}  // namespace slicepack::chaos
