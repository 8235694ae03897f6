#include "chaos/progress.h"

#include <algorithm>

#include "chaos/objects.h"
#include "chaos/promises.h"
#include "chaos/repairs.h"
#include "chaos/usage.h"

namespace slicepack::chaos {
namespace {

using Party = Displacement::Party;

const Placed& pod_of(const Picture& shown, const Party& party) {
  return shown.pods.at(id_of(party.uids.front()));
}

// An attempt that is ending and its successor can both count, and so can a Deployment's spare pods.
int64_t most_chips_of(const World& world, const Workload& w) {
  return (world.has_lost_a_pod(w) ? 3 : 1) * charge_of(w) * (w.is_set ? 1 : w.gangs);
}

// The most that the workload's team could be charged for it and for those counted before it.
int64_t most_chips_down_to(const World& world, const Workload& w, int priority) {
  int64_t chips = 0;
  for (const Workload& other : world.scenario.workloads) {
    if (shares_quota(other, w) && other.priority >= priority) chips += most_chips_of(world, other);
  }
  return chips;
}

std::string text_of(const std::vector<Tier>& tiers) {
  std::string text;
  for (const Tier& tier : tiers)
    text += fmt::format("[{} {}]", name_of(tier.entitlement()), tier.priority);
  return text;
}

bool is_in_set_of(const Placed& one, const Placed& other) {
  return one.workload().is_elastic_set() && &one.workload().owner() == &other.workload().owner();
}

void check_tier(const Picture& shown, const Placed& member, Tier tier) {
  const World& world = *shown.world;
  const Workload& w = member.workload();
  require(tier.priority == w.priority, "order", "{} is taken to have priority {}", w.name,
          tier.priority);
  if (tier.booked)
    return require(may_be_booked(world, w), "booking", "{} counts as booked out of time", w.name);
  int64_t wanted = 0;
  for (const Workload& mate : world.scenario.workloads)
    wanted += shares_shape(mate, w) ? most_chips_of(world, mate) : 0;
  require(wanted == 0 || booked_for(world, w) < wanted || shown.has_outlived_workers(member),
          "booking", "{} is not booked, though all its team fits the booking", w.name);
  const int64_t guarantee = guarantee_of(world, w).value_or(0);
  require(!tier.guaranteed || guarantee > 0, "G8", "{} counts as guaranteed without a guarantee",
          w.name);
  require(
      tier.guaranteed || guarantee == 0 || shown.has_outlived_workers(member) ||
          guarantee < most_chips_down_to(world, w, w.adds_to != nullptr ? INT32_MIN : w.priority),
      "G8", "{} counts as borrowed, though all its team fits the guarantee", w.name);
}

void check_grounds(const Picture& shown, const Displacement& report, const Party& party) {
  const World& world = *shown.world;
  const Config& config = world.scenario.config;
  const Workload& taker = pod_of(shown, report.preemptor).workload();
  const Placed& victim = pod_of(shown, party);
  const Workload& w = victim.workload();
  const std::string& name = victim.pod->name();
  if (party.cause == EvictionCause::kIncomplete) {
    const auto is_relocating = [&](const Placed& p) {
      return (p.in_unit_of(victim) || is_in_set_of(p, victim)) && p.evicted &&
             !std::ranges::contains(party.uids, p.pod->object.ref.uid);
    };
    // Pods that forge one gang's name are of several workloads.
    const auto is_short = [&](const std::string& uid) {
      return shown.is_short(shown.pods.at(id_of(uid)));
    };
    return require(config.incomplete_timeout && (std::ranges::any_of(party.uids, is_short) ||
                                                 shown.count(is_relocating) > 0),
                   "G6", "{} is evicted as incomplete", name);
  }
  if (party.cause == EvictionCause::kDeadlock) {
    return require(config.relocate_after && w.has_controller && shown.is_stopped(victim) &&
                       shown.is_stopped(pod_of(shown, report.preemptor)) &&
                       party.tier <= report.preemptor.tier,
                   "G6", "{} gives way to {}", name, taker.name);
  }
  check_tier(shown, victim, party.tier);
  require(!report.is_detour || (report.preemptor.tier.guaranteed && !party.tier.guaranteed &&
                                std::min(w.grace, config.max_grace_period) <= 1min),
          "G8", "{} waits for {}, though it could start", taker.name, name);
  require(config.preemption && taker.may_preempt, "G6", "{} is evicted by one that may not preempt",
          name);
  require(taker.team == w.team || !party.tier.guaranteed ||
              (report.preemptor.tier.booked && !party.tier.booked),
          "G8", "{} is evicted from its guarantee", name);
  const bool is_lower = may_take(taker, report.preemptor.tier, w, party.tier);
  if (party.cause == EvictionCause::kMove) {
    require(w.interruptible == true && w.has_controller, "G6", "{} is moved without consent", name);
  } else if (party.cause == EvictionCause::kMaxRuntime) {
    const auto limit = max_runtime_of(world, w);
    // A gang of the taker's set that has finished needs no chips.
    const Placed& member = shown.pods.at(id_of(report.preemptor.uids.front()));
    const int done = shown.count([&](const Placed& p) {
      const auto lives_with_it = [&p](const Placed& q) { return q.pod->live() && q.in_gang_of(p); };
      return taker.is_set && p.in_unit_of(member) && p.succeeded() && p.part().owns_slices() &&
             shown.count(lives_with_it) == 0;
    });
    const int64_t unneeded = charge_of(taker) / taker.gangs * (done / taker.size);
    require(
        limit && world.time.now() + 1s >= world.first_bound(w) + *limit &&
            may_end_overrun(taker, report.preemptor.tier, w, party.tier, charge_of(w) + unneeded),
        "G6", "{} is evicted for its team's maxRuntime", name);
  } else if (report.preemptor.tier.booked && party.cause != EvictionCause::kBackfill) {
    require(is_lower, "progress", "{} is evicted from its booking", name);
    require(booked_for(world, taker, std::min(w.grace, config.max_grace_period) + 5s) > 0,
            "booking", "{} is evicted earlier than its grace period calls for", name);
  } else if (party.cause == EvictionCause::kBackfill) {
    require(world.guests.contains(&w) && (is_lower || w.interruptible == true || w.max_runtime),
            "G6", "{} is evicted as a guest", name);
  } else {
    require(is_lower, "progress", "{} is evicted by {}, which is of no higher tier", name,
            taker.name);
    require(taker.priority > w.priority || !w.is_gang() ||
                world.time.now() + 1s >= world.first_bound(w) + config.min_run_time,
            "G8", "{} is evicted before minRunTime", name);
  }
}

bool is_in_the_way(const Picture& shown, const std::vector<Kept>& kept, const Displacement& report,
                   const Placed& victim) {
  const World& world = *shown.world;
  const Workload& taker = pod_of(shown, report.preemptor).workload();
  if (limit_of(world, taker) && shares_quota(taker, victim.workload()) &&
      *limit_of(world, taker) < most_chips_down_to(world, taker, INT32_MIN))
    return true;
  const auto is_wanted = [&](int index) {
    const Site& site = world.site(index);
    return std::ranges::any_of(report.nodes, [&](const std::string& node) {
      const Site& wanted = world.site(world.site_named(node));
      return &wanted == &site || (site.pool != kNone && site.pool == wanted.pool);
    });
  };
  // One that lacks members may have reserved that room in this very settle.
  return shown.lacks(victim) > 0 || shown.count([&](const Placed& p) {
    return p.in_unit_of(victim) && p.uses_room() && is_wanted(p.site);
  }) > 0 ||
         std::ranges::any_of(kept, [&](const Kept& room) {
           return room.is_for(shown, victim) && std::ranges::any_of(room.sites, is_wanted);
         });
}

void check_preemptor(const Picture& shown, const Displacement& report) {
  const Placed& member = pod_of(shown, report.preemptor);
  const Workload& taker = member.workload();
  check_tier(shown, member, report.preemptor.tier);
  for (int gang = 0; taker.is_set && !taker.in_turn && gang < taker.all_gangs(); ++gang) {
    const auto is_in_it = [&](const Placed& p) {
      return p.in_unit_of(member) && p.pod->slot / taker.size == gang;
    };
    require(shown.count(is_in_it) > 0, "G9", "{} evicts for a gang that has no pod", taker.name);
  }
  require(is_backed(shown, member), "G9", "{} evicts for pods that nobody asks for", taker.name);
  for (const std::string& uid : report.preemptor.uids) {
    require(!shown.pods.at(id_of(uid)).pod->unbindable(), "G6",
            "{} evicts, though it cannot be bound", taker.name);
  }
  std::vector<Amount> room = shown.room([&report](const Placed& p) {
    return stays(p) && !std::ranges::contains(report.to_leave, p.pod->object.ref.uid);
  });
  for (const std::string& node : report.nodes) {
    const int site = shown.world->site_named(node);
    const Amount& request = taker.part_on(shown.world->site(site)).request;
    require(shown.cluster.usable(site) && room[site].times(request) > 0, "G6",
            "{} evicts, and still has no room on {}", taker.name, node);
    room[site] = room[site] - request;
  }
}

// Such a gang can never be whole.
bool has_stale_followers(const Picture& shown, const Placed& member) {
  return shown.count([&](const Placed& leader) {
    const auto is_stale = [&](const Placed& follower) {
      return follower.waits() && follower.in_gang_of(leader) &&
             follower.pod->pinned_pool != kNone &&
             follower.pod->pinned_pool != shown.world->site(leader.site).pool;
    };
    return leader.runs() && leader.in_gang_of(member) && shown.count(is_stale) > 0;
  }) > 0;
}

// By priority, then by fair share, and then by age.
bool is_surely_ahead(const Picture& shown, const Placed& first, const Placed& second) {
  const World& world = *shown.world;
  const Workload& one = first.workload();
  const Workload& other = second.workload();
  const auto only_borrows = [&world](const Workload& w) {
    return w.team != kNone && guarantee_of(world, w).value_or(0) == 0 && !is_bookable(world, w);
  };
  const bool are_alike = one.team == other.team ? one.hardware == other.hardware &&
                                                      one.wants_half == other.wants_half &&
                                                      charge_of(one) == charge_of(other)
                                                : only_borrows(one) && only_borrows(other);
  if (!world.scenario.config.teams.empty() &&
      (one.adds_to != nullptr || other.adds_to != nullptr || !are_alike))
    return false;
  if (one.priority != other.priority) return one.priority > other.priority;
  if (namespace_of(one) != namespace_of(other)) return has_surely_used_less(world, one, other);
  // An expedited workload swaps places with another of its namespace and priority.
  const auto may_have_swapped = [&](const Workload& third) {
    return third.expedited && third.team == one.team && third.priority == one.priority;
  };
  return std::ranges::none_of(world.scenario.workloads, may_have_swapped) &&
         shown.waits_since(first) < world.first_created(other);
}

// Whether its team's limit may leave it no room, beside the teammates that have some.
bool may_be_at_limit(const Picture& shown, const std::vector<Kept>& kept, const Workload& w) {
  const World& world = *shown.world;
  int64_t chips = charge_of(w);
  for (const Workload& mate : world.scenario.workloads) {
    const auto is_its = [&](const Placed& p) { return p.pod->workload == &mate && p.uses_room(); };
    if (shares_quota(mate, w) &&
        (shown.count(is_its) > 0 || std::ranges::contains(kept, &mate, &Kept::workload)))
      chips += most_chips_of(world, mate);
  }
  return chips > limit_of(world, w).value_or(chips);
}

// Whether its members would overfill the barrier, beside those that have reserved room.
bool may_overfill_barrier(const World& world, const std::vector<Kept>& kept, const Workload& w) {
  int calls = w.members();
  for (const Kept& room : kept) calls += room.is_hold() ? 0 : room.workload->members();
  return calls > world.scenario.config.barrier_capacity;
}

// Whether the grant uses anything that the waiter could: a node, a slice's pool, or a team's quota.
bool competes_for(const Placed& waiter, const Workload& newcomer, const Granted& report,
                  const World& world) {
  const auto is_wanted = [&](const std::string& node) {
    const Site& granted = world.site(world.site_named(node));
    return std::ranges::any_of(world.scenario.sites, [&](const Site& site) {
      return (&site == &granted || (site.pool != kNone && site.pool == granted.pool)) &&
             waiter.part().accepts(site);
    });
  };
  return std::ranges::any_of(report.nodes, is_wanted) ||
         (shares_quota(waiter.workload(), newcomer) &&
          (limit_of(world, newcomer) || report.tier.guaranteed));
}

}  // namespace

void check_displacement(const Picture& shown, const std::vector<Kept>& kept,
                        const Displacement& report) {
  if (report.victims.front().cause == EvictionCause::kRelocation) {
    const Placed& victim = pod_of(shown, report.victims.front());
    const Workload& w = victim.workload();
    if (has_stale_followers(shown, victim)) return;
    require(shown.world->scenario.config.relocate_after && w.has_controller, "G6",
            "{} may not be relocated", w.name);
    require(shown.is_stopped(victim), "G6", "{} is relocated, though it runs", w.name);
    const auto is_other = [&victim](const Placed& p) { return !p.in_gang_of(victim); };
    // A StatefulSet's pods leave before they preempt.
    const auto stays_for_good = [&](const Placed& p) {
      return is_other(p) && w.kind != Kind::kLeaderWorkerSet;
    };
    require(!victim.part().owns_slices() || !shown.open_slices(w, w.size, stays_for_good).empty(),
            "G6", "{} is relocated, but no slice is free", w.name);
    return;
  }
  check_preemptor(shown, report);
  bool cites_fact = false;
  for (const Party& party : report.victims) {
    const Placed& victim = pod_of(shown, party);
    // An elastic set that cannot keep its minimum goes whole, but for gangs that a guarantee
    // shields.
    const auto is_earlier = [&](const Party& other) {
      return &other < &party && other.cause == party.cause &&
             is_in_set_of(pod_of(shown, other), victim);
    };
    const auto runs_on = [&](const Placed& p) {
      return is_in_set_of(p, victim) && p.runs() && !p.evicted;
    };
    if (std::ranges::any_of(report.victims, is_earlier) &&
        (shown.count(runs_on) == 0 || guarantee_of(*shown.world, victim.workload().owner()) > 0 ||
         may_be_booked(*shown.world, victim.workload()))) {
      require(!party.tier.guaranteed || party.cause == EvictionCause::kIncomplete ||
                  party.cause == EvictionCause::kDeadlock || report.preemptor.tier.booked ||
                  victim.workload().team == pod_of(shown, report.preemptor).workload().team,
              "G8", "{} is evicted from its guarantee", victim.pod->name());
      continue;
    }
    check_grounds(shown, report, party);
    const auto is_needed = [&](const std::string& uid) {
      return is_in_the_way(shown, kept, report, shown.pods.at(id_of(uid)));
    };
    require(std::ranges::any_of(party.uids, is_needed), "G6", "{} is a needless victim",
            victim.pod->name());
    cites_fact |= party.cause != EvictionCause::kPreemption &&
                  party.cause != EvictionCause::kReclaim && party.cause != EvictionCause::kBooking;
  }
  require(cites_fact || report.before < report.after, "progress",
          "an eviction for {} does not raise the tiers: {} become {}",
          pod_of(shown, report.preemptor).pod->name(), text_of(report.before),
          text_of(report.after));
}

void check_takings(const Picture& shown, const Granted& report) {
  const Workload& taker = shown.pods.at(id_of(report.uid)).workload();
  for (const auto& [name, tier] : report.taken_from) {
    require(may_take(taker, report.tier, workload_named(*shown.world, name), tier), "progress",
            "{} takes the room that is kept for {}", taker.name, name);
  }
}

void check_grant(const Picture& shown, const std::vector<Kept>& kept,
                 const std::vector<Kept>& after, const Granted& report) {
  const Placed& newcomer = shown.pods.at(id_of(report.uid));
  const Workload& w = newcomer.workload();
  check_tier(shown, newcomer, report.tier);
  // Room that is held for the newcomer, or lent to it, is not open to others.
  const auto is_its_hold = [&](const Kept& room) { return room.workload == &w && room.is_hold(); };
  if (std::ranges::contains(kept, &w, &Kept::workload) || std::ranges::any_of(after, is_its_hold) ||
      report.is_guest)
    return;
  const Picture open = setting_aside(
      setting_aside(shown, kept, [](const Kept&) { return true; }), after,
      [&](const Kept& room) { return room.workload != &w && !std::ranges::contains(kept, room); });
  // A hold gives way to that of a higher tier, and is taken again once that has room.
  const auto has_stood = [&](const Kept& hold) {
    return std::ranges::contains(after, hold) && std::ranges::none_of(after, [&](const Kept& room) {
             return room.tier > hold.tier && !std::ranges::contains(kept, room);
           });
  };
  const auto binds = [&](const Kept& room) {
    return room.is_hold() && has_stood(room) && room.tier >= report.tier &&
           !shown.world->was_interrupted(w);
  };
  require(setting_aside(shown, kept, binds).has_room_for_unit(newcomer, stays) ||
              !shown.has_room_for_unit(newcomer, anyone),
          "order", "{} takes room that is held against it", newcomer.pod->name());
  check_choice(open, newcomer, report);
  // A late call can show a pod that has gone.
  const Picture truth = Picture::of_truth(*shown.world);
  for (const auto& [id, waiter] : shown.pods) {
    const Workload& other = waiter.workload();
    if (!waiter.waits() || !other.is_gang() || &other == &w || shown.has_started(waiter) ||
        !competes_for(waiter, w, report, *shown.world) ||
        !is_surely_ahead(shown, waiter, newcomer) || !is_ready(shown, waiter) ||
        truth.find(id) == nullptr || !is_ready(truth, *truth.find(id)) ||
        std::ranges::contains(kept, &other, &Kept::workload) ||
        std::ranges::contains(after, &other, &Kept::workload) ||
        may_be_at_limit(shown, kept, other) || may_overfill_barrier(*shown.world, kept, other) ||
        shown.count([&](const Placed& p) {
          return p.pod->workload == &other && p.pod->object.terminating;
        }) > 0 ||
        is_on_probation(*shown.world, other))
      continue;
    require(!open.has_room_for_unit(waiter, anyone), "order",
            "{} passes {}, which is ahead of it and fits", newcomer.pod->name(),
            waiter.pod->name());
  }
}

}  // namespace slicepack::chaos
