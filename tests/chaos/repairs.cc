#include "chaos/repairs.h"

#include <algorithm>
#include <vector>

#include <ranges>
#include "chaos/kept.h"
#include "chaos/promises.h"

namespace slicepack::chaos {
namespace {

bool can_move(const Picture& truth, const Placed& member) {
  const Workload& w = member.workload();
  return member.runs() && w.is_gang() && w.has_controller && w.pins.empty() && !w.guarded &&
         !w.flawed() && !w.was_refused && !limit_of(*truth.world, w) && is_backed(truth, member) &&
         (w.spare_workers == 0 || truth.is_short(member));
}

void check_relocation(const Picture& open, const Placed& lost) {
  const Workload& w = lost.workload();
  if (lost.part().owns_slices()) {
    return require(open.open_slices(w, w.size, anyone).empty(), "repair",
                   "{} is on a lost node, and a slice is free", lost.pod->name());
  }
  Picture anew = open;
  anew.unplace_gang_of(lost);
  const auto has_finished = [&](const Placed& p) { return p.in_gang_of(lost) && p.succeeded(); };
  require(
      open.count(has_finished) > 0 || !anew.has_room_for_unit(anew.pods.at(lost.pod->id), anyone),
      "repair", "{} is on a lost node, and there is room", lost.pod->name());
}

// Whether it has all its pods, and lacks nothing but room for some.
bool is_stranded(const Picture& truth, const Placed& member) {
  const auto is_lost = [&](const Placed& p) {
    return p.in_unit_of(member) && truth.is_on_lost_node(p);
  };
  const auto exists = [](const Placed& p) { return p.pod->live(); };
  const Workload& w = member.workload();
  return can_move(truth, member) && w.kind != Kind::kDeployment && !w.unmodelled &&
         truth.is_short(member) && truth.lacks(member) > 0 && truth.count(is_lost) == 0 &&
         truth.arrived(member, exists) >= w.members();
}

}  // namespace

void audit_repairs(const World& world, const Replica& leader) {
  if (!world.scenario.config.relocate_after) return;
  const Picture truth = Picture::of_truth(world);
  const std::vector<Kept> kept = read_kept(world, leader.kept_room());
  std::vector<const Placed*> stranded;
  for (const auto& [id, placed] : truth.pods) {
    if (truth.is_on_lost_node(placed) && can_move(truth, placed)) {
      const auto binds = [&](const Kept& room) {
        return room.kind != Kept::Kind::kStarvationHold || room.tier.guaranteed ||
               room.tier.priority > placed.workload().priority;
      };
      check_relocation(setting_aside(truth, kept, binds), placed);
    }
    const auto is_same = [&](const Placed* other) { return other->in_unit_of(placed); };
    if (std::ranges::none_of(stranded, is_same) && is_stranded(truth, placed))
      stranded.push_back(&placed);
  }

  const auto would_run = [&](const Placed& one, const Placed& other) {
    const auto binds = [&](const Kept& room) {
      return !room.is_for(truth, one) && !room.is_for(truth, other);
    };
    return setting_aside(truth, kept, binds).has_room_for_unit(one, [&](const Placed& p) {
      return !p.in_unit_of(other);
    });
  };
  for (const Placed* one : stranded) {
    for (const Placed* other : stranded) {
      require(&one->workload().owner() == &other->workload().owner() || !would_run(*one, *other) ||
                  !would_run(*other, *one),
              "repair", "{} and {} wait for each other", one->pod->name(), other->pod->name());
    }
  }
}

void check_choice(const Picture& open, const Placed& newcomer, const Granted& report) {
  const World& world = *open.world;
  const Workload& w = newcomer.workload();
  // A host that has failed is worse still, and the user's own preference comes first.
  if (!w.owns_slices() || w.is_set || w.prefers_ssd || !w.pins.empty() || w.was_refused ||
      w.is_refused() || world.was_interrupted(w) || !world.stored ||
      !world.stored->machines.empty())
    return;
  const Time end = world.time.now() + w.max_runtime.value_or(24h);
  const auto goes_down = [&](int pool) {
    return std::ranges::any_of(open.cluster.nodes | std::views::keys, [&](int site) {
      return world.site(site).pool == pool &&
             world.site(site).maintenance_at.value_or(Time::max()) < end;
    });
  };
  const Site& taken = world.site(world.site_named(report.nodes.front()));
  if (taken.maintenance_at.value_or(Time::max()) >= end) return;
  // A slice goes by the number of its first site.
  for (const int slice : open.open_slices(w, w.size, anyone)) {
    require(goes_down(world.site(slice).pool), "maintenance", "{} takes a slice that will go down",
            newcomer.pod->name());
  }
}

}  // namespace slicepack::chaos
