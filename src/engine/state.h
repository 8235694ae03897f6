#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/alarms.h"
#include "engine/engine.h"
#include "engine/records.h"
#include "workload/classifier.h"

namespace slicepack::engine {

// Hosts on which room has appeared. Past a few, it is quicker to assume all of them.
struct Touched {
  static constexpr size_t kFew = 64;

  std::set<HostId> hosts;
  bool all = false;
  bool turn_passed = false;  // A hold against starvation has ended, so another waiter may have one.

  void add(HostId host) {
    if (!all) hosts.insert(host);
    if (hosts.size() > kFew) *this = {.all = true};
  }
  void add(const Touched& other) {
    all |= other.all;
    turn_passed |= other.turn_passed;
    for (const HostId host : other.hosts) add(host);
  }
  [[nodiscard]] bool empty() const { return !all && hosts.empty(); }
};

// The engine's whole state. Each other file of this folder is one rule set that acts on it. Inputs
// only record facts and note what they affect; Engine::settle then reviews just that.
//
// No unordered container here is iterated where the order could reach an effect.
struct State {
  explicit State(Config configuration) : config(std::move(configuration)), fleet(config.scoring) {}

  Config config;
  Mode mode = Mode::kSyncing;
  Time now;
  OwnerId last_id = 0;
  std::vector<Effect> effects;
  Alarms alarms;

  Fleet fleet;
  Classifier classifier;
  NeedPool needs;
  std::map<std::string, std::map<std::string, DisruptionBudget>> budgets;  // By namespace, name.

  std::unordered_map<std::string, PodRecord> pods;            // By UID.
  std::map<OwnerId, PodRecord*> tracked;                      // Ours, and any that are pending.
  size_t pending_pods = 0;                                    // Ours, in kube-scheduler's queue.
  std::map<int32_t, int> priorities;                          // Of our unfinished pods.
  std::map<std::string, std::set<const PodRecord*>> leaving;  // Terminating, by namespace.
  // Deleted pods, so that a late call cannot bring one back.
  std::unordered_set<std::string> buried;
  std::deque<std::pair<Time, std::string>> burials;

  // By NAMESPACE/FAMILY, then by gang id.
  std::unordered_map<std::string, std::map<std::string, Gang>> families;
  std::map<OwnerId, Unit> units;
  std::unordered_map<std::string, Unit*> units_by_key;
  std::map<Place, Unit*> queue;
  std::map<OwnerId, Hold> holds;
  std::map<OwnerId, Eviction> evictions;

  // Noted for the next settle.
  std::set<OwnerId> undealt;
  std::set<std::string> families_with_gaps;
  std::set<OwnerId> units_to_review;
  std::set<OwnerId> pods_to_review;
  std::set<OwnerId> marked_pods;
  Touched freed;
  Touched freed_for_singles;
  bool queue_stirred = false;

  // Units that wait for something other than room.
  std::set<OwnerId> behind_predecessors;
  std::set<OwnerId> behind_barrier;
  int barrier_seats = 0;

  std::map<std::string, std::set<OwnerId>> parked;  // Rejected single pods, by their need's key.
  Owners steered;
  HostId last_steered = UINT32_MAX;

  std::unordered_map<CallId, OwnerId> calls;
  std::vector<Answer> held_answers;
  Time held_since;
  size_t bindings = 0;
  std::deque<OwnerId> outbox;
  std::unordered_set<std::string> nominating;  // UIDs with a write under way.
  std::set<OwnerId> clearing;
  std::deque<Time> recent_filters;

  [[nodiscard]] bool active() const { return mode == Mode::kActive; }
  OwnerId new_id() { return ++last_id; }

  PodRecord* find_pod(const std::string& uid) {
    const auto found = pods.find(uid);
    return found == pods.end() ? nullptr : &found->second;
  }
  [[nodiscard]] PodRecord* find_pod(OwnerId id) const {
    const auto found = tracked.find(id);
    return found == tracked.end() ? nullptr : found->second;
  }
  Unit* find_unit(OwnerId id) {
    const auto found = units.find(id);
    return found == units.end() ? nullptr : &found->second;
  }

  void review(const Unit& unit) { units_to_review.insert(unit.id); }
  void review(const PodRecord& pod) { pods_to_review.insert(pod.id); }
  void replan(Unit& unit) {
    unit.needs_plan = true;
    queue_stirred = true;
  }
  void free_up(HostId host) {
    freed.add(host);
    if (!parked.empty()) freed_for_singles.add(host);
  }
  // Whether `when` has come. If not, the owner is woken then.
  bool due(OwnerId owner, Time when) {
    if (when > now) alarms.set(owner, when);
    return when <= now;
  }
};

// The reason for every wait while the engine is not active.
why::Inactive why_inactive(Mode mode);

}  // namespace slicepack::engine
