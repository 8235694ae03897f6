#include "chaos/waiters.h"

#include <algorithm>
#include <set>

#include "chaos/kept.h"
#include "chaos/shares.h"

namespace slicepack::chaos {
namespace {

// A hold that gains nothing for this many starvation timeouts passes on.
constexpr int kHoldPatience = 72;

// Whether every pod that the waiter's gang or set needs for a start is there.
bool is_complete(const Picture& truth, const Placed& waiter) {
  const Workload& w = waiter.workload();
  if (w.leader_first || !w.is_gang()) return true;
  if (w.kind == Kind::kDeployment && w.pins.empty()) {
    // Its pods fill the vacancies of its started gangs first.
    std::set<std::string> started;
    for (const auto& [id, other] : truth.pods) {
      if (other.pod->workload == &w && other.runs()) started.insert(other.assigned);
    }
    const int live =
        truth.count([&](const Placed& p) { return p.pod->workload == &w && p.pod->live(); });
    return live >= (std::ssize(started) + 1) * w.size;
  }
  return truth.arrived(waiter, [](const Placed& p) { return p.pod->live() && p.is_member(); }) >=
         (w.is_set ? w.pods() : w.size);
}

bool is_permanent(const Placed& placed) { return placed.workload().daemon; }

class WaiterAudit {
 public:
  WaiterAudit(const World& world, const Replica& leader)
      : config_(world.scenario.config),
        leader_(leader),
        truth_(Picture::of_truth(world)),
        kept_(read_kept(world, leader.kept_room())) {}

  Complaints run() {
    find_rightful_room();
    for (const auto& [id, placed] : truth_.pods) {
      about(placed.workload(), [&] {
        require(!placed.runs() || !placed.pod->object.marked_for_eviction, "G6",
                "the eviction of {} was never finished", placed.pod->name());
        require(!placed.runs() || !placed.pod->object.said_unscheduled, "G7",
                "{} is bound, and is still said to be unschedulable", placed.pod->name());
        if (!placed.waits()) return;
        if (!placed.workload().flawed() && is_complete(truth_, placed) &&
            !may_be_over_limit(truth_, placed.workload())) {
          check_wait(placed);
          check_guard(placed);
        }
        check_reason(placed);
      });
    }
    return std::move(complaints_);
  }

 private:
  // Returns whether the check held.
  bool about(const Workload& workload, const std::function<void()>& check) {
    try {
      check();
      return true;
    } catch (const Violation& violation) {
      complaints_.try_emplace(workload.index, violation.what());
      return false;
    }
  }

  // A hold excuses others only once its owner's own wait is explained without it. Two holds can
  // therefore never excuse each other, and the first waiter in any chain needs a pod to end.
  void find_rightful_room() {
    std::vector<Kept> holds;
    for (const Kept& kept : kept_) {
      if (about(*kept.workload, [&] { check_right_to(kept); })) {
        (kept.is_hold() ? holds : rightful_).push_back(kept);
      }
    }
    const auto is_blocked = [this](const Kept& hold) {
      const Placed& holder = truth_.pods.at(hold.pod);
      return !open_to(holder).has_room_for_unit(holder, anyone);
    };
    for (auto hold = holds.begin();
         (hold = std::ranges::find_if(holds, is_blocked)) != holds.end();) {
      rightful_.push_back(*hold);
      holds.erase(hold);
    }
    for (const Kept& hold : holds) {
      complaints_.try_emplace(hold.workload->index,
                              fmt::format("G4: {} holds room, and waits only for holds that it "
                                          "should pass, if for anything",
                                          hold.owner));
    }
  }

  void check_right_to(const Kept& kept) const {
    const Placed* owner = truth_.find(kept.pod);
    require(owner != nullptr && kept.size() <= truth_.lacks(*owner), "G4",
            "{} keeps more room than it lacks", kept.owner);
    if (!kept.is_hold()) {
      require(truth_.has_started(*owner), "G4", "{} keeps room without starting", kept.owner);
      return;
    }
    const Workload& w = *kept.workload;
    require(kept.kind == Kept::Kind::kStarvationHold, "G4",
            "{} never takes the room that was cleared for it", kept.owner);
    require(truth_.creation_of(*owner).earliest + config_.starvation_timeout <= now() ||
                !is_surely_borrowed(truth_, w),
            "G4", "{} holds room before it starves", kept.owner);
    require((w.as_created || is_complete(truth_, *owner)) &&
                truth_.has_room_for_unit(*owner, is_permanent),
            "G4", "{} holds room that it could not start in", kept.owner);
  }

  [[nodiscard]] Picture open_to(const Placed& waiter) const {
    return setting_aside(truth_, rightful_, [&](const Kept& kept) {
      return binds(truth_, kept, waiter) && !must_be_lent(kept, waiter);
    });
  }

  [[nodiscard]] bool must_be_lent(const Kept& kept, const Placed& waiter) const {
    const Workload& holder = *kept.workload;
    const Workload& guest = waiter.workload();
    const bool could_evict = config_.preemption && holder.may_preempt && !holder.unmodelled &&
                             !holder.flawed() && holder.pins.empty();
    if (kept.kind != Kept::Kind::kStarvationHold || !could_evict || !guest.is_gang() ||
        truth_.has_started(waiter))
      return false;
    return is_surely_borrowed(truth_, guest) &&
           guest.interruptible.value_or(holder.priority > guest.priority);
  }

  void check_wait(const Placed& waiter) const {
    const Workload& w = waiter.workload();
    require(!open_to(waiter).has_room_for_unit(waiter, anyone),
            truth_.has_started(waiter) ? "G5" : "G4", "{} waits, though there is room",
            waiter.pod->name());
    if (!w.is_gang() || !w.may_preempt || !config_.preemption) return;
    const auto outranks = [&](const Workload& other) {
      return !surely_displaces(truth_, w, other) || other.kind == Kind::kRival || other.guarded;
    };
    const Picture cleared = setting_aside(truth_, rightful_, [&](const Kept& kept) {
      return outranks(*kept.workload) && binds(truth_, kept, waiter);
    });
    require(
        !cleared.has_room_for_unit(waiter, [&](const Placed& p) { return outranks(p.workload()); }),
        is_surely_guaranteed(truth_, w) ? "G8" : "G4",
        "{} waits for lower priorities or for borrowers", waiter.pod->name());
  }

  // Until a hold can have passed on, a waiter that starves has one, or is behind one that has.
  void check_guard(const Placed& waiter) const {
    const Duration timeout = config_.starvation_timeout;
    if (!waiter.workload().is_gang() || truth_.has_started(waiter) ||
        now() < truth_.creation_of(waiter).latest + timeout ||
        now() >= Timeline::kStart + (kHoldPatience * timeout) ||
        !truth_.has_room_for_unit(waiter, is_permanent)) {
      return;
    }
    const auto stands_for_it = [&](const Kept& kept) {
      return kept.is_hold() && (kept.is_for(truth_, waiter) || binds(truth_, kept, waiter));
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

  [[nodiscard]] Time now() const { return truth_.world->time.now(); }

  const Config& config_;
  const Replica& leader_;
  const Picture truth_;
  const std::vector<Kept> kept_;
  std::vector<Kept> rightful_;
  Complaints complaints_;
};

}  // namespace

Complaints audit_waiters(const World& world, const Replica& leader) {
  return WaiterAudit(world, leader).run();
}

}  // namespace slicepack::chaos
