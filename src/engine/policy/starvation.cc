#include "engine/policy/starvation.h"

#include <algorithm>
#include <cmath>

#include "engine/policy/drafts.h"
#include "placement/slice_choice.h"
#include "placement/victims.h"

namespace slicepack::engine {
namespace {

using namespace std::chrono_literals;

// How many starvation timeouts a hold may last without gain. It doubles each time that the hold has
// passed on, so that a waiter outlasts any job that does end. Giving up wastes all the room that
// has drained, so by default it is six hours, which most training jobs are shorter than.
constexpr int kPatience = 72;
constexpr Duration kLongestPatience = 7 * 24h;
// Choosing among nodes is dearer than choosing among slices, so it is not done at every event.
constexpr Duration kNodeHoldPause = 5s;

// What it costs to wait for a gang, by which a hold chooses its room. Large jobs tend to run longer
// than small ones, but several small ones outlast one of their size together. Counting gangs alone
// would always choose a slice that one long job has to itself.
int64_t wait_for_gang_of(int pods) {
  constexpr double kPrecision = 100;
  return std::llround(kPrecision * std::sqrt(std::max(pods, 1)));
}

// No slice that is in use can cost less than this, as far as can be told without a look at each.
std::optional<Cost> least_wait(const Fleet& fleet, const Request& request) {
  const auto& slice = request.gangs[0].slice;
  const auto is_divided = [](const auto& entry) { return entry.first.sub_slice; };
  if (!slice || std::ranges::any_of(fleet.shapes(), is_divided)) return std::nullopt;
  return Cost{.wait = wait_for_gang_of(slice->hosts), .pods = 1};
}

// The pods and reservations that the hold still waits for.
int count_blockers(const Fleet& fleet, const Hold& held, const Owners& blockers) {
  int count = 0;
  for (const HostId host : held.hosts) {
    count += static_cast<int>(std::ranges::count_if(fleet.find(host)->loads, [&](const Load& l) {
      return l.kind != LoadKind::kClaim && blockers.contains(l.owner);
    }));
  }
  return count;
}

}  // namespace

void Starvation::guard(const Shortfall& shortfall, bool& considered) {
  const GangGroup& group = shortfall.group;
  const Hold* held = holds_.of(group.id);
  if (held != nullptr && held->kind == HoldKind::kStarvation && holds_.is_fresh(*held)) {
    considered = true;
    return;
  }
  const Time from = std::max({queue_.starves_at(group), backoffs_.of(group.id).trusted_at,
                              progress_.get(group.id).rests_until});
  if (!shortfall.could_start || shortfall.over_limit || !rooms_.due(group, from) || considered)
    return holds_.drop(group.id);
  if (contested_ahead(shortfall)) {
    considered = true;
    return holds_.drop(group.id);
  }
  if (held == nullptr) progress_[group.id].least_blockers.reset();
  if (held == nullptr || may_improve(shortfall, *held)) choose_hold(shortfall);
  // Not before: the turn may end while the hold is being chosen.
  considered = true;
  if (held == nullptr && moves_.may_help(group)) queue_.replan(group.id);
}

bool Starvation::contested_ahead(const Shortfall& shortfall) const {
  const QueueKey key = queue_.key_of(shortfall.group);
  const auto wanted = [&](HostId host) {
    return concerns(shortfall.request, *rooms_.fleet().find(host));
  };
  return std::ranges::any_of(holds_.all(), [&](const auto& entry) {
    const Hold& other = entry.second;
    return other.kind == HoldKind::kStarvation && other.key.group != key.group && other.key < key &&
           (wanted(other.hosts.front()) || wanted(other.hosts.back()));
  });
}

Duration Starvation::patience_of(GroupId group) const {
  const Duration first = std::max<Duration>(kPatience * rooms_.config().starvation_timeout, 1s);
  return doubled(first, progress_.get(group).passes, std::max(first, kLongestPatience));
}

// Whether the hold is worth choosing again. A set must take any slice that comes free at once.
bool Starvation::may_improve(const Shortfall& shortfall, const Hold& held) const {
  if (held.disturbed) return true;
  const GangGroup& group = shortfall.group;
  const Request& request = shortfall.request;
  const GangRequest& gang = request.gangs[0];
  if (!gang.slice) return rooms_.due(group, held.since + kNodeHoldPause);
  if (request.options() > 1 || gang != request.gangs.back()) return true;
  // So must a gang whose slice is formed of several cubes.
  if (!rooms_.fleet().find(held.hosts.front())->partitions.empty()) return true;
  return rooms_.now() >= held.since + rooms_.config().starvation_timeout ||
         (request.gangs.size() > 1 && best_open_slice(View(rooms_.fleet()), gang, 0) != nullptr) ||
         rooms_.due(group, progress_.get(group.id).gained_at + patience_of(group.id));
}

// kube-scheduler vouches for a member's unknown rule only on hosts where it would preempt itself.
bool Starvation::could_evict_guests(const Shortfall& shortfall) const {
  const GangGroup& group = shortfall.group;
  const auto is_unknown = [this](const PodRecord& member) {
    return rooms_.cache.has_unknown_host_rule(*member.footprint);
  };
  return rooms_.config().preemption && group.summary.may_preempt &&
         preemption_.may_clear(shortfall) && group.find_unbound(is_unknown) == nullptr;
}

void Starvation::choose_hold(const Shortfall& shortfall) {
  const GangGroup& group = shortfall.group;
  Progress& progress = progress_[group.id];
  const bool lends = could_evict_guests(shortfall);
  const auto can_evict = [&](OwnerId owner) {
    return lends && victims_.grounds(group, owner) && victims_.cost_of(owner);
  };
  const auto wait_for = [&](OwnerId owner) -> std::optional<Cost> {
    // A workload that is restarting is waited for like one that runs.
    const auto hold = owner.as<HoldId>();
    if (hold && holds_.all().at(*hold).kind != HoldKind::kRestart) return std::nullopt;
    if (can_evict(owner)) return Cost{.pods = 1};
    const auto pod = owner.as<PodId>();
    const bool stuck = pod && rooms_.cache.stuck().contains(*pod);
    const GangGroup* other = rooms_.gangs.find(owner);
    const bool is_gang = other != nullptr && !other->summary.active.empty();
    return Cost{
        .long_runners = stuck || progress.outlasted.contains(owner) ? 1 : 0,
        .wait = wait_for_gang_of(is_gang ? other->summary.active.front()->summary.spec.size : 1),
        .pods = 1};
  };
  const auto clearing = find_clearing(rooms_.fleet(), shortfall.request, shortfall.passed, wait_for,
                                      least_wait(rooms_.fleet(), shortfall.request));
  if (!clearing) {
    holds_.drop(group.id);
    return;
  }
  const HoldId id =
      holds_.take(group, HoldKind::kStarvation, shortfall.request, clearing->placement);
  std::vector<OwnerId> waits_for = clearing->victims;
  std::erase_if(waits_for, can_evict);
  Owners in_the_way(waits_for.begin(), waits_for.end());
  if (lends) holds_.open_to_guests(id, std::move(waits_for));
  const int blockers = count_blockers(rooms_.fleet(), *holds_.of(group.id), in_the_way);
  if (!progress.least_blockers || blockers < *progress.least_blockers) {
    progress.least_blockers = blockers;
    progress.gained_at = rooms_.now();
  }
  const Duration limit = patience_of(group.id);
  if (!rooms_.due(group, progress.gained_at + limit)) return;

  ++progress.passes;
  progress.rests_until = rooms_.now() + limit;
  progress.outlasted = std::move(in_the_way);
  rooms_.context.agenda.set(group.id, progress.rests_until);
  holds_.drop(group.id);
}

}  // namespace slicepack::engine
