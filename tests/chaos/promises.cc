#include "chaos/promises.h"

#include <set>

namespace slicepack::chaos {
namespace {

std::optional<int64_t> quota(const World& world, const Workload& w, Chips Team::* kind) {
  if (w.team == kNone || w.chips() == 0) return std::nullopt;
  const Chips& chips = world.scenario.config.teams[w.team].*kind;
  const auto found = chips.find(w.request.gpus > 0 ? kGpu : kTpu);
  return found != chips.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

bool may_take(const Workload& taker, Tier high, const Workload& holder, Tier low) {
  return low < high && (taker.team == holder.team ? low.priority < high.priority : !low.guaranteed);
}

std::optional<int64_t> guarantee_of(const World& world, const Workload& workload) {
  return quota(world, workload, &Team::guaranteed);
}

std::optional<int64_t> limit_of(const World& world, const Workload& workload) {
  return quota(world, workload, &Team::limit);
}

bool shares_quota(const Workload& one, const Workload& other) {
  return one.team == other.team && one.chips() > 0 && other.chips() > 0 &&
         (one.request.gpus > 0) == (other.request.gpus > 0);
}

int64_t charge_of(const Workload& w) {
  return w.owns_slices() ? w.chips() / w.size * w.slice_hosts() : w.chips();
}

void check_limit(const Picture& picture, const Workload& w) {
  int64_t used = 0;
  std::set<std::pair<const Workload*, int>> slices;
  for (const auto& [id, placed] : picture.pods) {
    const Workload& other = placed.part();
    if (!placed.runs() || placed.evicted || !shares_quota(other, w)) continue;
    const bool pays_for_slice = other.owns_slices() &&
                                !picture.world->site(placed.site).pool_lost_a_node &&
                                !picture.world->site(placed.site).dynamic;
    if (!pays_for_slice) {
      used += other.request.chips + other.request.gpus;
    } else if (slices.emplace(&other, other.slice_at(picture.world->site(placed.site))).second) {
      used += int64_t{other.slice_hosts()} * other.request.chips;
    }
  }
  require(used <= limit_of(*picture.world, w).value_or(used), "G8",
          "{} takes its team past its limit", w.name);
}

bool is_on_probation(const World& world, const Workload& workload) {
  return (workload.leader_first || workload.in_turn) && world.timed_out.contains(&workload);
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
  return !waiter.workload().flawed() && has_its_members(picture, waiter);
}

bool has_its_members(const Picture& picture, const Placed& waiter) {
  const Workload& w = waiter.workload();
  if (w.adds_to != nullptr) {
    const auto has_started = [&](const Placed& p) {
      return p.runs() && (p.pod->workload == w.adds_to || (w.is_extra() && p.pod->workload == &w));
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
