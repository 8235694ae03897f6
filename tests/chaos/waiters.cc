#include "chaos/waiters.h"

#include <algorithm>

#include "chaos/kept.h"
#include "chaos/promises.h"

namespace slicepack::chaos {
namespace {

// A hold that gains nothing for this many starvation timeouts passes on.
constexpr int kHoldPatience = 72;

bool is_permanent(const Placed& placed) { return placed.workload().daemon; }

class WaiterAudit {
 public:
  WaiterAudit(const World& world, const Replica& leader)
      : world_(world),
        config_(world.scenario.config),
        leader_(leader),
        truth_(Picture::of_truth(world)),
        kept_(read_kept(world, leader.kept_room())) {
    for (const GangStatus& gang : leader.engine().gangs()) {
      for (const PodStatus& member : gang.members) {
        if (gang.standing == "guaranteed") guaranteed_.insert(id_of(member.ref.uid));
        if (gang.standing == "booked") booked_.insert(id_of(member.ref.uid));
      }
    }
    for (const auto& [id, placed] : truth_.pods) {
      const auto is_same = [&](const Placed* other) { return other->in_unit_of(placed); };
      if (placed.runs() && placed.workload().kind != Kind::kRival &&
          std::ranges::none_of(running_, is_same))
        running_.push_back(&placed);
    }
  }

  void run() {
    for (const Placed* unit : running_) check_standing(*unit);
    find_rightful_room();
    for (const auto& [id, placed] : truth_.pods) {
      require(!placed.runs() || !placed.pod->object.marked_for_eviction, "G6",
              "the eviction of {} was never finished", placed.pod->name());
      require(!placed.runs() || !placed.pod->object.said_unscheduled, "G7",
              "{} is bound, and is still said to be unschedulable", placed.pod->name());
      if (!placed.waits()) continue;
      if (is_ready(truth_, placed)) {
        check_wait(placed);
        check_preemption(placed);
        check_guard(placed);
      }
      check_reason(placed);
    }
  }

 private:
  [[nodiscard]] bool is_overdue(const Placed& member) const {
    return config_.incomplete_timeout && member.workload().is_gang() &&
           truth_.has_started(member) && truth_.is_short(member);
  }

  // The most that the running teammates which pass the test are charged.
  [[nodiscard]] int64_t chips_beside(const Placed& member, const PodTest& test) const {
    int64_t chips = 0;
    for (const Placed* unit : running_) {
      if (!unit->in_unit_of(member) && shares_quota(unit->workload(), member.workload()) &&
          !booked_.contains(unit->pod->id) && test(*unit))
        chips += charge_of(unit->workload());
    }
    return chips;
  }

  // A gang of a set that has finished has given its slice back.
  [[nodiscard]] int64_t slice_chips_of(const Placed& member) const {
    const Workload& w = member.workload();
    std::set<int> gangs;
    for (const auto& [id, p] : truth_.pods) {
      if (p.runs() && p.in_unit_of(member) && p.part().owns_slices()) gangs.insert(p.pod->gang());
    }
    return w.is_set ? charge_of(w) / w.gangs * std::ssize(gangs) : charge_of(w);
  }

  // Even behind every guaranteed teammate of at least its priority.
  [[nodiscard]] bool fits_guarantee(const Placed& member) const {
    const Workload& w = member.workload();
    const auto is_ahead = [&](const Placed& mate) {
      return guaranteed_.contains(mate.pod->id) && !is_overdue(mate) &&
             std::pair(!truth_.is_spare(mate), mate.workload().priority) >=
                 std::pair(!truth_.is_spare(member), w.priority);
    };
    const auto is_borrowed_minimum = [&](const Placed* unit) {
      return &unit->workload().owner() == &w.owner() && !truth_.is_spare(*unit) &&
             !guaranteed_.contains(unit->pod->id) && !booked_.contains(unit->pod->id);
    };
    return !truth_.has_outlived_workers(member) &&
           !(truth_.is_spare(member) && std::ranges::any_of(running_, is_borrowed_minimum)) &&
           guarantee_of(world_, w) >= chips_beside(member, is_ahead) + charge_of(w);
  }

  // The same for its team's booking.
  [[nodiscard]] bool fits_booking(const Placed& member) const {
    const Workload& w = member.workload();
    int64_t left = booked_for(world_, w) - charge_of(w);
    for (const Placed* mate : running_) {
      const Workload& other = mate->workload();
      const bool is_booked = booked_.contains(mate->pod->id);
      if (mate->in_unit_of(member) || !shares_shape(other, w)) continue;
      if (truth_.is_spare(member) && &other.owner() == &w.owner() && !is_booked) return false;
      if (is_booked && std::pair(!truth_.is_spare(*mate), other.priority) >=
                           std::pair(!truth_.is_spare(member), w.priority))
        left -= charge_of(other);
    }
    return w.owns_slices() && left >= 0 && !truth_.has_outlived_workers(member);
  }

  [[nodiscard]] bool fits_limit(const Placed& waiter, const PodTest& stays_on) const {
    const auto limit = limit_of(world_, waiter.workload());
    return !limit || truth_.has_started(waiter) || fits_booking(waiter) ||
           *limit >= chips_beside(waiter, stays_on) + charge_of(waiter.workload());
  }

  [[nodiscard]] Tier tier_of(const Placed& member) const {
    const bool has_room = truth_.has_started(member);
    Entitlement entitlement = Entitlement::kBorrowed;
    if (has_room ? guaranteed_.contains(member.pod->id) : fits_guarantee(member))
      entitlement = Entitlement::kGuaranteed;
    if (has_room ? booked_.contains(member.pod->id) : fits_booking(member))
      entitlement = Entitlement::kBooked;
    return slicepack::tier_of(entitlement, member.workload().priority, truth_.is_spare(member));
  }

  void check_standing(const Placed& unit) const {
    const Workload& w = unit.workload();
    if (booked_.contains(unit.pod->id)) return check_booking(unit);
    require(!fits_booking(unit), "booking", "{} is not booked, though it fits", unit.pod->name());
    if (!guaranteed_.contains(unit.pod->id)) {
      // The labels of a node that has vanished are not needed: the guarantee names the resource.
      return require(!fits_guarantee(unit), "G8", "{} borrows, though it fits the guarantee",
                     unit.pod->name());
    }
    int64_t chips = 0;
    for (const auto& [id, other] : truth_.pods) {
      if (other.runs() && guaranteed_.contains(id) && !is_overdue(other) &&
          shares_quota(other.workload(), w))
        chips += other.part().request.chips + other.part().request.gpus;
    }
    // What is left of a gang that another stands in for does not count.
    for (const Placed* mate : running_) {
      const Workload& set = mate->workload();
      if (guaranteed_.contains(mate->pod->id) && shares_quota(set, w))
        chips -= truth_.gangs_stood_in_for(*mate) * charge_of(set) / set.gangs;
    }
    require(guarantee_of(world_, w) >= chips, "G8", "the team of {} is guaranteed too much",
            w.name);
  }

  void check_booking(const Placed& unit) const {
    const Workload& w = unit.workload();
    const int chips = w.request.chips * truth_.count([&](const Placed& p) {
      return p.runs() && booked_.contains(p.pod->id) && shares_shape(p.part(), w) &&
             !is_overdue(p) && truth_.gangs_stood_in_for(p) == 0;
    });
    require(booked_for(world_, w) >= std::max(chips, 1), "booking",
            "the team of {} has more than it has booked", w.name);
  }

  // Its start may be earlier, as a restart keeps it.
  [[nodiscard]] bool is_past_max_runtime(const Placed& member) const {
    const auto limit = max_runtime_of(world_, member.workload());
    return limit && !truth_.has_outlived_workers(member) && member.runs() &&
           world_.bound_at.at(member.pod->id) + *limit + 1min < now();
  }

  // A hold excuses others only once its owner's own wait is explained without it. Two holds can
  // therefore never excuse each other, and the first waiter in any chain needs a pod to end.
  void find_rightful_room() {
    std::vector<Kept> holds;
    for (const Kept& kept : kept_) {
      check_right_to(kept);
      (kept.is_hold() ? holds : rightful_).push_back(kept);
    }
    const auto is_blocked = [this](const Kept& hold) {
      const Placed& holder = truth_.pods.at(hold.pod);
      return !open_to(holder, hold.tier).has_room_for_unit(holder, anyone);
    };
    for (auto hold = holds.begin();
         (hold = std::ranges::find_if(holds, is_blocked)) != holds.end();) {
      rightful_.push_back(*hold);
      holds.erase(hold);
    }
    for (const Kept& hold : holds)
      require(false, "G4", "{} holds room, and waits only for holds that it should pass",
              hold.owner);
  }

  void check_right_to(const Kept& kept) const {
    const Placed* owner = truth_.find(kept.pod);
    // A gang that needs a slice again needs a whole one, though some of its pods have succeeded.
    const auto is_in_new_slice = [&](const Placed& p) {
      const auto runs_with_it = [&p](const Placed& q) { return q.runs() && q.in_gang_of(p); };
      return p.succeeded() && p.in_unit_of(*owner) && p.part().owns_slices() &&
             truth_.count(runs_with_it) == 0;
    };
    require(owner != nullptr && kept.size() <= truth_.lacks(*owner) + truth_.count(is_in_new_slice),
            "G4", "{} keeps more room than it lacks", kept.owner);
    require(!kept.workload->asks_too_few, "G9", "{} keeps room, and asks for too few pods",
            kept.owner);
    if (!kept.is_hold())
      return require(truth_.has_started(*owner), "G4", "{} keeps room without starting",
                     kept.owner);
    const Workload& w = *kept.workload;
    require(kept.kind == Kept::Kind::kStarvationHold, "G4",
            "{} never takes the room that is kept for it", kept.owner);
    require(kept.tier.priority == w.priority &&
                (!kept.tier.guaranteed ||
                 (kept.tier.booked ? booked_for(world_, w) : guarantee_of(world_, w)) > 0),
            "order", "{} holds room in the wrong tier", kept.owner);
    require(kept.tier.guaranteed || Timeline::kStart + config_.starvation_timeout <= now(), "G4",
            "{} holds room before it starves", kept.owner);
    require((w.as_created || has_its_members(truth_, *owner)) &&
                truth_.has_room_for_unit(*owner, is_permanent),
            "G4", "{} holds room that it could not start in", kept.owner);
  }

  // A hold binds its own tier and those below, but for groups that have started. A workload that
  // was evicted as incomplete gets only free room.
  [[nodiscard]] bool binds(const Kept& kept, const Placed& waiter, Tier tier) const {
    if (kept.is_for(truth_, waiter)) return false;
    if (!kept.is_hold()) return true;
    if (!is_in_order(waiter)) return !may_take(waiter.workload(), tier, *kept.workload, kept.tier);
    if (truth_.has_started(waiter)) return kept.tier > tier;
    return kept.tier >= tier || is_on_probation(world_, waiter.workload());
  }

  [[nodiscard]] static bool is_in_order(const Placed& waiter) {
    return waiter.workload().is_gang() || waiter.workload().chips() > 0;
  }

  [[nodiscard]] Picture open_to(const Placed& waiter, Tier tier) const {
    return setting_aside(truth_, rightful_, [&](const Kept& kept) {
      return binds(kept, waiter, tier) && !must_be_lent(kept, waiter);
    });
  }

  [[nodiscard]] bool must_be_lent(const Kept& kept, const Placed& waiter) const {
    const Workload& holder = *kept.workload;
    const Workload& guest = waiter.workload();
    const bool could_evict = config_.preemption && holder.may_preempt && !holder.unmodelled &&
                             !holder.flawed() && holder.pins.empty() &&
                             is_backed(truth_, truth_.pods.at(kept.pod));
    return kept.kind == Kept::Kind::kStarvationHold && could_evict && is_in_order(waiter) &&
           !truth_.has_started(waiter) && guarantee_of(world_, guest).value_or(0) == 0 &&
           booked_for(world_, guest) == 0 &&
           guest.interruptible.value_or(holder.priority > guest.priority);
  }

  void check_wait(const Placed& waiter) const {
    require(!fits_limit(waiter, anyone) ||
                !open_to(waiter, tier_of(waiter)).has_room_for_unit(waiter, anyone),
            truth_.has_started(waiter) ? "G5" : "G4", "{} waits, though there is room",
            waiter.pod->name());
  }

  // Whether a workload that has been incomplete for too long may get only free room.
  [[nodiscard]] bool is_distrusted(const Placed& waiter) const {
    return (truth_.has_started(waiter) &&
            (config_.incomplete_timeout || truth_.gangs_stood_in_for(waiter) > 0)) ||
           is_on_probation(world_, waiter.workload());
  }

  void check_preemption(const Placed& waiter) const {
    const Workload& w = waiter.workload();
    if (!is_in_order(waiter) || is_distrusted(waiter) || !is_backed(truth_, waiter)) return;
    const Tier tier = tier_of(waiter);
    const auto may_go = [&](const Placed& other) {
      const Workload& victim = other.workload();
      if (victim.kind == Kind::kRival || victim.guarded || other.in_unit_of(waiter) ||
          (w.is_elastic_set() && &victim.owner() == &w.owner()))
        return false;
      // A guarantee alone evicts those without chips only from accelerator hosts.
      const bool is_bystander = victim.chips() == 0 && victim.priority >= w.priority &&
                                world_.site(other.site).hardware == Hardware::kCpu;
      return is_overdue(other) ||
             (config_.preemption && w.may_preempt && !is_bystander &&
              (may_take(w, tier, victim, tier_of(other)) ||
               (&victim.owner() != &w.owner() && is_past_max_runtime(other) &&
                may_end_overrun(w, tier, victim, tier_of(other), slice_chips_of(other)))));
    };
    // kube-scheduler vouches for an unknown rule only on hosts where it would preempt itself, and
    // all its victims there must go.
    const auto can_evict = [&](const Placed& other) {
      const auto must_stay = [&](const Placed& p) {
        return p.site == other.site && p.runs() && p.workload().priority < w.priority && !may_go(p);
      };
      return may_go(other) && (!w.has_unknown_host_rule() ||
                               (w.may_preempt && other.workload().priority < w.priority &&
                                truth_.count(must_stay) == 0));
    };
    const auto stays_on = [&](const Placed& other) { return !other.runs() || !can_evict(other); };
    Picture cleared = setting_aside(truth_, rightful_, [&](const Kept& kept) {
      return binds(kept, waiter, tier) && (kept.is_hold() || stays_on(truth_.pods.at(kept.pod)));
    });
    bool would_run = fits_limit(waiter, stays_on) && cleared.has_room_for_unit(waiter, stays_on);
    // A gang that is to leave a lost node runs again only if all its members get room.
    const auto is_lost = [&](const Placed& p) {
      return p.in_gang_of(waiter) && truth_.is_on_lost_node(p);
    };
    if (would_run && config_.relocate_after && truth_.count(is_lost) > 0) {
      cleared.unplace_gang_of(waiter);
      // kube-scheduler cannot vouch for an unknown rule of pods that do not exist yet.
      would_run = !w.has_unknown_host_rule() && cleared.has_room_for_unit(waiter, stays_on);
    }
    require(!would_run, tier.guaranteed ? "G8" : "G4", "{} waits for lower tiers",
            waiter.pod->name());
  }

  // Until a hold can have passed on, a waiter that starves has one, or is behind one that has.
  void check_guard(const Placed& waiter) const {
    const Duration timeout = config_.starvation_timeout;
    const Tier tier = tier_of(waiter);
    if (!is_in_order(waiter) || truth_.has_started(waiter) || is_distrusted(waiter) ||
        !fits_limit(waiter, anyone) ||
        (!tier.guaranteed && now() < truth_.waits_since(waiter) + timeout) ||
        now() >= Timeline::kStart + (kHoldPatience * timeout) ||
        !truth_.has_room_for_unit(waiter, is_permanent))
      return;
    const auto stands_for_it = [&](const Kept& kept) {
      return kept.is_hold() && (kept.is_for(truth_, waiter) || kept.tier >= tier);
    };
    require(std::ranges::any_of(kept_, stands_for_it), "order", "{} starves, and no room is held",
            waiter.pod->name());
  }

  void check_reason(const Placed& waiter) const {
    const std::string& name = waiter.pod->name();
    const auto status = leader_.engine().pod(waiter.pod->object.ref.uid);
    require(status && !status->reason.empty(), "G7", "{} waits without a reason", name);
    if (!waiter.workload().is_gang()) return;
    require(waiter.pod->nominated == kNone || !status->node.empty(), "G4",
            "{} keeps a nomination that no plan backs", name);
    const auto has_event = [&](const Placed& other) {
      return other.pod->workload == waiter.pod->workload &&
             leader_.witness().has_event(other.pod->id);
    };
    require(truth_.count(has_event) > 0, "G7", "no event says why {} waits", name);
  }

  [[nodiscard]] Time now() const { return world_.time.now(); }

  const World& world_;
  const Config& config_;
  const Replica& leader_;
  const Picture truth_;
  const std::vector<Kept> kept_;
  std::set<int> guaranteed_;  // Pods, by the engine's count, which check_standing judges.
  std::set<int> booked_;
  std::vector<const Placed*> running_;  // One pod of each gang, set or single pod.
  std::vector<Kept> rightful_;
};

}  // namespace

void audit_waiters(const World& world, const Replica& leader) { WaiterAudit(world, leader).run(); }

}  // namespace slicepack::chaos
