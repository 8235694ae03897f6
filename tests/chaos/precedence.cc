#include "chaos/precedence.h"
#include "chaos/shares.h"

#include <algorithm>

namespace slicepack::chaos {
namespace {

bool has(const std::vector<Kept>& list, const Kept& kept) {
  return std::ranges::any_of(list, [&](const Kept& other) { return other.same_as(kept); });
}

// One that is bound directly in this settle has lost the engine's name for it.
bool is_new_reservation(const Decision& decision, const Kept& kept) {
  const Placed* owner = decision.shown.find(kept.pod);
  const auto is_it = [&](const Kept& before) {
    return before.same_as(kept) || (!before.is_hold() && before.sites == kept.sites &&
                                    owner != nullptr && before.is_for(decision.shown, *owner));
  };
  return !kept.is_hold() && std::ranges::none_of(decision.kept_before, is_it);
}

// Nothing shows the order of steps within a settle, so room counts as kept if it was at either end.
std::vector<Kept> kept_at_either_end(const Decision& decision) {
  std::vector<Kept> all = decision.kept;
  for (const Kept& kept : decision.kept_before) {
    if (!has(decision.kept, kept)) all.push_back(kept);
  }
  return all;
}

// One pod for each gang or set that lacks members, and a running one if it has started.
std::vector<const Placed*> claimants(const Picture& picture) {
  std::vector<const Placed*> found;
  for (const auto& [id, placed] : picture.pods) {
    if (!placed.workload().is_gang() || placed.evicted ||
        !(placed.runs() || (placed.waits() && !picture.has_started(placed))) ||
        std::ranges::any_of(found, [&](const Placed* p) { return p->in_unit_of(placed); })) {
      continue;
    }
    if (picture.lacks(placed) > 0) found.push_back(&placed);
  }
  return found;
}

int spots_of(const Decision& decision, const Placed& member, Kept::Kind kind) {
  int spots = 0;
  for (const Kept& kept : decision.kept) {
    if (kept.kind == kind && kept.is_for(decision.shown, member)) spots += kept.size();
  }
  return spots;
}

// Back-offs and the like are the engine's to know. One that never ends shows once the faults stop.
bool waits_for_room(const Engine& engine, const Placed& waiter) {
  for (const GangStatus& gang : engine.gangs()) {
    if (!std::ranges::contains(gang.members, waiter.pod->object.ref, &PodStatus::ref)) continue;
    return (gang.state == Phase::kWaiting || gang.state == Phase::kInfeasible) &&
           gang.reason_code != "barrier_full" && gang.reason_code != "predecessors" &&
           gang.reason_code != "being_evicted" && gang.reason_code != "team_limit" &&
           gang.reason_code != "team_reclaims";
  }
  return false;
}

// A new leader cannot read the labels of a node that has vanished, and a gang that is being moved
// needs nothing where it was. One with no member on a real node has no title to any room.
bool can_be_completed(const Picture& picture, const Placed& member) {
  const Workload& w = member.workload();
  const bool follows_labels = w.rule == Rule::kOneRack || w.kind == Kind::kLeaderWorkerSet;
  const auto is_anchor = [&](const Placed& p) {
    return p.in_unit_of(member) && p.runs() && picture.cluster.nodes.contains(p.site);
  };
  const auto is_adrift = [&](const Placed& p) {
    return !picture.cluster.nodes.contains(p.site) &&
           (follows_labels || picture.count([&](const Placed& other) {
             return is_anchor(other) && other.in_gang_of(p);
           }) == 0);
  };
  return picture.count(is_anchor) > 0 && picture.count([&](const Placed& p) {
    return p.in_unit_of(member) && p.runs() && (p.evicted || is_adrift(p));
  }) == 0;
}

void check_passing(const Decision& decision, const Placed& newcomer, const Placed& waiter) {
  const Picture& shown = decision.shown;
  const int reserved = spots_of(decision, waiter, Kept::Kind::kReservation);
  if (reserved >= shown.lacks(waiter) || decision.refusals.covers(shown, waiter)) return;
  if (decision.put_off.contains(&waiter.workload())) return;
  const Picture open = setting_aside(shown, kept_at_either_end(decision), [&](const Kept& kept) {
    const bool contested = kept.is_for(shown, newcomer) && is_new_reservation(decision, kept);
    return !contested && binds(shown, kept, waiter);
  });
  const std::string& name = newcomer.pod->name();
  if (!shown.has_started(waiter)) {
    require(reserved > 0 || !open.has_room_for_unit(waiter, anyone) ||
                !waits_for_room(decision.engine, waiter),
            "order", "{} passes {}, which is ahead of it and fits", name, waiter.pod->name());
    return;
  }
  if (!can_be_completed(shown, waiter) ||
      spots_of(decision, waiter, Kept::Kind::kPreemptionHold) > 0) {
    return;
  }
  const bool could_gain = waiter.workload().is_set ? open.has_room_for_unit(waiter, stays)
                                                   : open.seats_beside(waiter, stays) > reserved;
  require(!could_gain, "G5", "{} reserves room before the started gang of {} has its own", name,
          waiter.pod->name());
}

// Whether all the new reservation is in room that was kept for the newcomer's return.
bool returns_home(const Decision& decision, const Placed& newcomer, const Kept& reservation) {
  std::set<int> home;
  for (const Kept& kept : kept_at_either_end(decision)) {
    if (kept.awaits(decision.shown, newcomer)) home.insert_range(kept.sites);
  }
  const World& world = *decision.shown.world;
  const Workload& w = newcomer.workload();
  return std::ranges::all_of(reservation.sites, [&](int site) {
    return std::ranges::any_of(home, [&](int own) {
      return own == site ||
             (w.owns_slices() && w.slice_at(world.site(own)) == w.slice_at(world.site(site)));
    });
  });
}

bool may_be_lent(const Picture& picture, const Kept& hold, const Workload& guest) {
  const Workload& holder = *hold.workload;
  if (hold.kind != Kept::Kind::kStarvationHold || !holder.may_preempt ||
      !picture.world->scenario.config.preemption)
    return false;
  return guest.interruptible.value_or(may_displace(picture, holder, guest) || guest.max_runtime);
}

void check_holds_are_kept(const Decision& decision, const Placed& newcomer, bool returning) {
  const Picture& shown = decision.shown;
  if (!shown.has_room_for_unit(newcomer, anyone)) return;
  const Picture open = setting_aside(shown, decision.kept, [&](const Kept& kept) {
    // One that returns has room that was its own, and only a higher priority's wait can take that.
    if (returning && !surely_displaces(shown, *kept.workload, newcomer.workload())) return false;
    if (may_displace(shown, newcomer.workload(), *kept.workload) ||
        may_be_lent(shown, kept, newcomer.workload()))
      return false;
    if (kept.kind == Kept::Kind::kRestartHold) {
      return has(decision.kept_before, kept) && binds(shown, kept, newcomer);
    }
    const Placed* holder = shown.find(kept.pod);
    return kept.is_hold() && kept.kind != Kept::Kind::kRelocationHold && holder != nullptr &&
           has(decision.kept_before, kept) && is_ahead(shown, *holder, newcomer);
  });
  require(open.has_room_for_unit(newcomer, anyone), "order",
          "{} takes room that is held for a waiter ahead of it", newcomer.pod->name());
}

// A victim that lacked room was served first. Within this settle it may have reserved what the
// preemptor needs, unless that had been cleared for the preemptor already.
bool may_have_come_between(const Decision& decision, const Placed& victim, const Placed& member) {
  const Picture& shown = decision.shown;
  if (!victim.workload().is_gang() || shown.lacks(victim) == 0) return false;
  int unseated = shown.lacks(victim);
  for (const Kept& old : decision.kept_before) {
    if (!old.is_hold() && old.is_for(shown, victim)) unseated -= old.size();
    // Only a started gang can take a reservation away from a higher priority.
    if (!old.is_hold() && old.is_for(shown, member) && !shown.has_started(member)) return true;
    const auto is_unmoved = [&](const Kept& kept) {
      return kept.is_for(shown, member) && kept.sites == old.sites;
    };
    if (old.kind == Kept::Kind::kPreemptionHold && old.is_for(shown, member) &&
        std::ranges::any_of(decision.kept, is_unmoved)) {
      return false;
    }
  }
  return unseated > 0;
}

void check_grounds(const Decision& decision, EvictionCause cause, const Placed& member,
                   const Placed& victim) {
  const Picture& shown = decision.shown;
  const Config& config = shown.world->scenario.config;
  const Workload& taker = member.workload();
  const Workload& w = victim.workload();
  const std::string& name = victim.pod->name();
  for (int gang = 0; taker.is_set && gang < taker.gangs; ++gang) {
    const auto is_in_it = [&](const Placed& p) {
      return p.in_unit_of(member) && p.pod->slot / taker.size == gang;
    };
    require(shown.count(is_in_it) > 0, "G9", "{} is evicted for a gang that has no pod", name);
  }
  if (cause == EvictionCause::kIncomplete) {
    return require(config.incomplete_timeout && shown.lacks(victim) > 0, "G6",
                   "{} is evicted as incomplete", name);
  }
  require(config.preemption && taker.may_preempt, "G6", "{} is evicted in vain", name);
  require(taker.team == w.team || !is_surely_guaranteed(shown, w), "G8",
          "{} is evicted from its guarantee", name);
  const auto is_lent = [&](const Placed& p) { return p.in_unit_of(victim) && p.lent; };
  const auto is_new_room = [&w](const Kept& kept) {
    return kept.kind == Kept::Kind::kRelocationHold && kept.workload == &w;
  };
  switch (cause) {
    case EvictionCause::kReclaim:
      return require(taker.team != w.team && !is_surely_borrowed(shown, taker), "G8",
                     "{} is reclaimed without a guarantee", name);
    case EvictionCause::kBackfill:
      return require(shown.count(is_lent) > 0 &&
                         w.interruptible.value_or(may_displace(shown, taker, w) || w.max_runtime),
                     "G6", "{} is evicted as a guest", name);
    case EvictionCause::kMove:
      return require(w.interruptible == true && w.has_controller &&
                         std::ranges::any_of(decision.kept, is_new_room),
                     "G6", "{} is moved without consent or new room", name);
    default:
      return require(taker.priority > w.priority, "G6", "{} is evicted in vain", name);
  }
}

}  // namespace

void check_queue_order(const Decision& decision) {
  const Picture& shown = decision.shown;
  for (const Kept& kept : decision.kept) {
    require(!kept.workload->absurd, "G9", "{} keeps room for pods that do not exist", kept.owner);
    if (!kept.workload->is_gang() || !is_new_reservation(decision, kept)) continue;
    const Placed* newcomer = shown.find(kept.pod);
    if (newcomer == nullptr || shown.has_started(*newcomer)) continue;
    check_holds_are_kept(decision, *newcomer, returns_home(decision, *newcomer, kept));
    for (const Placed* waiter : claimants(shown)) {
      if (is_ahead(shown, *waiter, *newcomer)) check_passing(decision, *newcomer, *waiter);
    }
  }
}

void check_start(const Decision& decision, const Placed& member, const Picture& before) {
  const Picture& shown = decision.shown;
  for (const auto& [id, other] : shown.pods) {
    if (!other.waits() || other.in_unit_of(member) || !before.has_started(other) ||
        !can_be_completed(shown, other) || decision.refusals.covers(shown, other) ||
        decision.put_off.contains(&other.workload()) ||
        spots_of(decision, other, Kept::Kind::kReservation) >= shown.lacks(other)) {
      continue;
    }
    if (decision.preemptors.contains(&member.workload()) &&
        !surely_displaces(shown, other.workload(), member.workload())) {
      continue;
    }
    // Other started gangs may have the better claim to the rest of what it needs.
    const auto has_room = [&](const Picture& picture) {
      const auto counts = [&](const Kept& kept) {
        const Placed* owner = before.find(kept.pod);
        return (kept.is_hold() || (owner != nullptr && before.has_started(*owner))) &&
               binds(before, kept, other);
      };
      return setting_aside(picture, decision.kept, counts).has_room_for_unit(other, stays);
    };
    require(!has_room(before) || has_room(shown), "G5",
            "{} starts in room that {} needs to complete its gang", member.pod->name(),
            other.pod->name());
  }
}

const Workload& check_preemption(const Decision& decision, const Evict& evict) {
  const Picture& shown = decision.shown;
  const Placed& victim = shown.pods.at(id_of(evict.pods[0].uid));
  std::vector<const Placed*> preemptors = claimants(shown);
  std::erase_if(preemptors, [&](const Placed* member) {
    const Workload& w = member->workload();
    return !evict.message.contains("/" + w.name) || !shown.has_room_for_unit(*member, stays);
  });
  require(!preemptors.empty(), "G6", "{} is evicted in vain", victim.pod->name());
  // Two attempts of one workload have the same name, and the older may be on its way out.
  check_grounds(decision, evict.cause,
                **std::ranges::max_element(preemptors, {},
                                           [&](const Placed* member) {
                                             return shown.count([&](const Placed& p) {
                                               return p.in_unit_of(*member);
                                             });
                                           }),
                victim);

  const auto spared = [&](const Placed& other) {
    return stays(other) || std::ranges::contains(evict.pods, other.pod->object.ref);
  };
  const auto needs_victim = [&](const Placed* member) {
    const auto counts = [&](const Kept& kept) {
      // A Deployment's waiting pods can make several gangs, each with room of its own.
      return binds(shown, kept, *member) ||
             (kept.workload->kind == Kind::kDeployment && !shown.has_started(*member) &&
              (!kept.is_hold() || !evict.message.contains(kept.owner + " ")));
    };
    return decision.refusals.covers(shown, *member) ||
           may_have_come_between(decision, victim, *member) ||
           !setting_aside(shown, kept_at_either_end(decision), counts)
                .has_room_for_unit(*member, spared);
  };
  require(std::ranges::any_of(preemptors, needs_victim), "G6", "{} is a needless victim",
          victim.pod->name());
  return preemptors.front()->workload();
}

}  // namespace slicepack::chaos
