#include "chaos/promises.h"

#include <algorithm>
#include <set>
#include "chaos/objects.h"
#include "model/topology.h"

namespace slicepack::chaos {
namespace {

std::optional<int64_t> quota(const World& world, const Workload& w, Chips Team::* kind) {
  if (w.team == kNone || w.chips() == 0) return std::nullopt;
  const Chips& chips = world.scenario.config.teams[w.team].*kind;
  const auto found = chips.find(w.request.gpus > 0 ? kGpu : kTpu);
  return found != chips.end() ? std::optional(found->second) : std::nullopt;
}

bool is_for(const World& world, const Booking& booking, const Workload& w) {
  return w.team != kNone && w.owns_slices() &&
         world.scenario.config.teams[w.team].name == booking.team &&
         booking_for(w).topology == booking.topology;
}

}  // namespace

bool may_take(const Workload& taker, Tier high, const Workload& holder, Tier low) {
  if (high.booked || low.booked)
    return low < high &&
           (!low.booked || (taker.team == holder.team && low.priority < high.priority));
  return low < high && (taker.team == holder.team ? low.priority < high.priority : !low.guaranteed);
}

std::optional<int64_t> guarantee_of(const World& world, const Workload& workload) {
  return quota(world, workload, &Team::guaranteed);
}

std::optional<int64_t> limit_of(const World& world, const Workload& workload) {
  return quota(world, workload, &Team::limit);
}

int64_t booked_for(const World& world, const Workload& workload, Duration ahead) {
  const Time now = world.time.now();
  int64_t chips = 0;
  for (const Booking& booking : world.scenario.config.bookings) {
    if (is_for(world, booking, workload) &&
        (!booking.start || (*booking.start <= now + ahead && now < *booking.end)))
      chips += int64_t{booking.slices} * *topology_chips(booking.topology);
  }
  return chips;
}

bool may_be_booked(const World& world, const Workload& workload) {
  Duration grace = 30s;
  for (const Workload& other : world.scenario.workloads) grace = std::max(grace, other.grace);
  return booked_for(world, workload, std::min(grace, world.scenario.config.max_grace_period) + 5s) >
         0;
}

bool is_bookable(const World& world, const Workload& workload) {
  return std::ranges::any_of(world.scenario.config.bookings,
                             [&](const Booking& each) { return is_for(world, each, workload); });
}

bool shares_shape(const Workload& one, const Workload& other) {
  return one.team == other.team && one.owns_slices() && other.owns_slices() &&
         booking_for(one).topology == booking_for(other).topology;
}

std::optional<Duration> max_runtime_of(const World& world, const Workload& workload) {
  if (workload.team == kNone || workload.chips() == 0) return std::nullopt;
  return world.scenario.config.teams[workload.team].max_runtime;
}

bool may_end_overrun(const Workload& taker, Tier own, const Workload& holder, Tier theirs,
                     int64_t freed) {
  if (taker.chips() == 0) return false;
  if (taker.team != holder.team) return !theirs.guaranteed && own == theirs;
  return own.priority >= theirs.priority &&
         (!theirs.booked || (shares_shape(taker, holder) && !taker.is_extra() &&
                             (own.booked || charge_of(taker) <= freed)));
}

bool shares_quota(const Workload& one, const Workload& other) {
  return one.team == other.team && one.chips() > 0 && other.chips() > 0 &&
         (one.request.gpus > 0) == (other.request.gpus > 0);
}

int64_t charge_of(const Workload& w) {
  return w.owns_slices() ? w.chips() / w.size * w.slice_hosts() : w.chips();
}

bool is_past_limit(const Picture& picture, const Workload& w,
                   const std::set<const Workload*>& left_out) {
  int64_t used = 0;
  std::set<std::pair<const Workload*, int>> slices;
  for (const auto& [id, placed] : picture.pods) {
    const Workload& other = placed.part();
    if (!placed.runs() || placed.evicted || !shares_quota(other, w)) continue;
    if (left_out.contains(&other)) continue;
    const bool pays_for_slice = other.owns_slices() &&
                                !picture.world->site(placed.site).pool_lost_a_node &&
                                !picture.world->site(placed.site).dynamic;
    if (!pays_for_slice) {
      used += other.request.chips + other.request.gpus;
    } else if (slices.emplace(&other, other.slice_at(picture.world->site(placed.site))).second) {
      used += int64_t{other.slice_hosts()} * other.request.chips;
    }
  }
  return used > limit_of(*picture.world, w).value_or(used);
}

// A gang runs on when its booking ends, or a teammate takes its place in it.
void check_limit(const Picture& picture, const Workload& w) {
  require(!is_past_limit(picture, w, picture.world->were_booked), "G8",
          "{} takes its team past its limit", w.name);
}

bool is_on_probation(const World& world, const Workload& workload) {
  return (workload.leader_first || workload.in_turn || workload.is_extra()) &&
         world.timed_out.contains(&workload);
}

bool is_backed(const Picture& picture, const Placed& member) {
  const Workload& w = member.workload();
  if (w.owner_is_readable || !w.is_gang()) return true;
  const int present = picture.arrived(member, [](const Placed& p) { return p.pod->live(); });
  if (present >= w.members()) return true;
  if (w.kind != Kind::kDeployment || !w.pins.empty()) return false;
  // A Deployment's waiting pods may be all that one of its started gangs lacks.
  if (!member.waits()) {
    const auto waits = [&w](const Placed& p) { return p.pod->workload == &w && p.waits(); };
    return present + picture.count(waits) >= w.size;
  }
  std::map<std::string, int> running;
  for (const auto& [id, other] : picture.pods) {
    if (other.pod->workload == &w && other.runs()) ++running[other.assigned];
  }
  return std::ranges::any_of(running, [&](const auto& gang) {
    return gang.second < w.size && gang.second + present >= w.size;
  });
}

bool is_ready(const Picture& picture, const Placed& waiter) {
  // No room is due to the pods of a workload that has just been deleted.
  const World& world = *picture.world;
  const auto ended = world.ended_at.find(waiter.workload().owner().name);
  if (ended != world.ended_at.end() && world.time.now() < ended->second + 15s) return false;
  return !waiter.workload().flawed() && has_its_members(picture, waiter);
}

bool has_its_members(const Picture& picture, const Placed& waiter) {
  const Workload& w = waiter.workload();
  if (w.adds_to != nullptr) {
    const auto has_started = [&](const Placed& p) {
      return p.runs() && !p.evicted &&
             (p.pod->workload == w.adds_to || (w.is_extra() && p.pod->workload == &w));
    };
    if (picture.count(has_started) == 0) return false;
    if (!w.is_extra()) return true;
  }
  if (w.leader_first || !w.is_gang()) return true;
  if (w.in_turn) {
    // Every gang that has a pod has them all, the first included.
    std::map<int, int> present{{w.first_gang(), 0}};
    for (const auto& [id, p] : picture.pods) {
      if (p.in_unit_of(waiter) && (p.succeeded() || (p.pod->live() && p.is_member())))
        ++present[p.pod->slot / w.size];
    }
    return std::ranges::all_of(
        present, [&w](const auto& gang) { return gang.second >= w.part(gang.first).size; });
  }
  if (w.kind == Kind::kDeployment && w.pins.empty()) {
    // Its pods fill the vacancies of its started gangs first.
    std::set<std::string> started;
    for (const auto& [id, other] : picture.pods) {
      if (other.pod->workload == &w && other.runs()) started.insert(other.assigned);
    }
    const int live =
        picture.count([&](const Placed& p) { return p.pod->workload == &w && p.pod->live(); });
    return live >= (std::ssize(started) + 1) * w.size;
  }
  return picture.arrived(waiter, [](const Placed& p) { return p.pod->live() && p.is_member(); }) >=
         w.members();
}

}  // namespace slicepack::chaos
