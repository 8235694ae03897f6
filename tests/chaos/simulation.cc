#include "chaos/simulation.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "chaos/audit.h"
#include "chaos/describe.h"
#include "chaos/gke.h"
#include "chaos/kept.h"
#include "chaos/mishaps.h"
#include "chaos/owners.h"
#include "chaos/promises.h"
#include "chaos/repairs.h"
#include "chaos/usage.h"
#include "chaos/waiters.h"

namespace slicepack::chaos {
namespace {

// kube-scheduler retries every pod this often, which is its only way to notice some things.
constexpr Duration kRetryInterval = 5min;
// Longer than the longest back-off and the distrust that follows it.
constexpr Duration kLongestPause = 25min;

// What has become of each workload since the inputs stopped.
struct Fates {
  std::set<std::string> evicted;
  std::set<std::string> started;  // Of those that did not run before.
  std::set<std::string> stopped;  // Of those that did.
  Time parted_at;                 // When the twins came to differ.
};

// What happens to the leader, some steps after the last input.
enum class Twin {
  kSpared,
  kKilled,
  // Its watch shows nothing in the second before, and it then lists the cluster again. What is
  // decided in that second may not be stored yet, so a new process can know no more than that.
  kLate,
};

class Simulation {
 public:
  explicit Simulation(Stage& stage) : stage_(stage), world_(stage.world) {
    world_.subscribe([this](const Change& change) { observe(change); });
  }

  // Work and faults, which end in the middle of whatever is going on.
  void storm() {
    Scenario& scenario = world_.scenario;
    for (int site = 0; site < std::ssize(scenario.sites); ++site)
      world_.put_node(site, Health::kWell);
    if (scenario.has_owned_slice) add_owned_slice(world_);
    for (Replica& replica : stage_.replicas) replica.resume(Mode::kStandby);
    stage_.hand_over(world_.dice.up_to(1s));

    for (int i = 0; i < scenario.faults.mishaps; ++i) {
      // Many strike just as a workload arrives, while its gang assembles.
      const Workload& near = scenario.workloads[world_.dice.below(scenario.workloads.size())];
      const Duration at = world_.dice.percent(50)
                              ? near.arrival + world_.dice.up_to(10 * scenario.faults.latency)
                              : world_.dice.up_to(scenario.storm);
      world_.input_after(at, [this] { cause_mishap(stage_); });
    }
    for (int i = 0; i < scenario.faults.lost_pods; ++i)
      world_.input_after(world_.dice.up_to(scenario.storm), [this] { lose_pod(stage_); });
    for (int i = 0; i < scenario.faults.maintenances; ++i)
      world_.input_after(world_.dice.up_to(scenario.storm),
                         [this] { announce_maintenance(stage_); });
    for (int i = 0; i < scenario.faults.upset_slices; ++i)
      world_.input_after(world_.dice.up_to(scenario.storm), [this] { upset_slice(world_); });
    for (int i = 0; i < scenario.faults.lost_hosts; ++i)
      world_.input_after(world_.dice.up_to(scenario.storm), [this] { lose_host(stage_); });
    for (Workload& workload : scenario.workloads) {
      if (!workload.flawed() || world_.dice.percent(workload.is_refused() ? 15 : 50)) continue;
      world_.input_after(world_.dice.up_to(scenario.storm),
                         [this, &workload] { stage_.controllers.mend(workload); });
    }
    pass(scenario.storm + 5s);
  }

  void stop_inputs() {
    world_.time.trace("=== calm");
    world_.scenario.faults = {};
    // Under a short one, gangs would take turns for ever.
    if (world_.scenario.has_max_runtime) set_max_runtime(std::nullopt);
    world_.is_frozen = true;
  }

  // Gangs that are refused try again for ever, and must not evict at each try.
  void calm() {
    stop_inputs();
    pass_with_retries(kLongestPause);
    if (std::ranges::none_of(world_.scenario.workloads, &Workload::is_refused)) return settle();
    const auto before = world_.displacements;
    pass_with_retries(10min);
    for (const auto& [w, count] : world_.displacements) {
      require(count - (before.contains(w) ? before.at(w) : 0) <= 2 * w->gangs, "progress",
              "{} evicts again and again", w->name);
    }
    mend_refusals();
    pass_with_retries(kLongestPause);
    settle();
  }

  // For a cluster that has had no fault since its last input. A late twin needs the spared one's
  // time of parting.
  Fates run_on(Twin twin, Time parts_at = {}) {
    Dice dice(world_.dice.below(INT32_MAX));
    stop_inputs();
    mend_refusals();
    pass(kLongestPause);
    const std::set<std::string> ran = running();
    world_.time.trace("=== last input");
    const Duration until_stall = parts_at - 1s - world_.time.now();
    if (twin == Twin::kLate && until_stall <= 0s) stage_.leader().stall_watch(1h);
    if (dice.percent(80)) last_input(stage_, dice);
    if (twin != Twin::kLate) {
      world_.time.run_steps(dice.below(dice.one_of({8, 40, 200})), 90s);
    } else {
      if (until_stall > 0s) pass(until_stall);
      stage_.leader().stall_watch(1h);
      pass(parts_at - world_.time.now());
      stage_.leader().stall_watch(0s);
    }
    const bool kills = twin == Twin::kKilled;
    world_.time.trace("=== {}", kills ? "killed" : "spared");
    Fates fates{.parted_at = world_.time.now()};
    const auto before = world_.evictions;
    const auto notices_before = world_.notices;
    // Every delay is fixed from here on, so that the twins differ in nothing but the crash.
    world_.dice.set_loaded(true);
    // The new process lists the cluster, so the old one's watch catches up too.
    if (kills) {
      stage_.leader().restart();
    } else {
      if (twin == Twin::kLate) stage_.leader().relist();
      stage_.leader().resume(Mode::kActive);
    }
    // kube-scheduler's retry of every pod is an input too, and must not race with the crash.
    pass(1min);
    pass_with_retries(kLongestPause);
    world_.dice.set_loaded(false);
    const auto add_victims = [&fates](const auto& counts, const auto& earlier) {
      for (const auto& [w, count] : counts) {
        if (!earlier.contains(w) || earlier.at(w) < count) fates.evicted.insert(w->name);
      }
    };
    add_victims(world_.evictions, before);
    // It would have been evicted, even if its controller has been quicker to delete the pods.
    if (!kills) add_victims(world_.notices, notices_before);
    const std::set<std::string> runs = running();
    std::ranges::set_difference(runs, ran, std::inserter(fates.started, fates.started.end()));
    std::ranges::set_difference(ran, runs, std::inserter(fates.stopped, fates.stopped.end()));
    return fates;
  }

  // What a new process holds is what the old one did, once that has been stored.
  void crash_at_rest() {
    std::multiset<Held> before;
    do {
      before = holds();
      pass(3s);
    } while (before != holds());
    world_.time.trace("=== killed at rest");
    const UsageReading usage = UsageReading::of(world_, stage_.leader());
    stage_.leader().restart();
    const std::multiset<Held> after = holds();
    require(UsageReading::of(world_, stage_.leader()) == usage, "usage", "a crash changes it");
    for (const Held& held : before) {
      ++world_.tally["holds through a crash at rest"];
      require(after.contains(held), "G5", "{} loses its held room in a crash", held.first);
    }
  }

  // A workload whose pods fail comes back to its room, whoever of its tier waits.
  void restart_one() {
    const Picture truth = Picture::of_truth(world_);
    const auto unit = std::ranges::find_if(
        truth.pods, [&](const auto& entry) { return keeps_room(truth, entry.second); });
    if (unit == truth.pods.end()) return;
    const Placed& failing = unit->second;
    const Workload& w = failing.workload();
    const int gang = failing.pod->slot / w.size;
    const auto running = [&](const Picture& picture) {
      return picture.count([&](const Placed& p) {
        return p.pod->workload == &w && p.runs() &&
               (w.is_set || w.kind == Kind::kDeployment || p.pod->slot / w.size == gang);
      });
    };
    world_.time.trace("=== {} fails", failing.pod->name());
    ++world_.tally["restarts in a calm"];
    const Duration delay = stage_.controllers.delay_after_failure(w);
    world_.edit_pod(failing.pod->id, [](SimPod& pod) { pod.object.phase = PodPhase::kFailed; });
    if (world_.dice.percent(50)) {
      pass(world_.dice.up_to(2s));
      stage_.leader().restart();
    }
    // A pod that lingers can get its gang relocated, whose other pods then linger in turn.
    pass(delay + (w.lingers ? 12min : 6min));
    require(running(Picture::of_truth(world_)) >= running(truth), "restart", "{} has lost its room",
            w.name);
    settle();
  }

  // Gangs that have run since the storm are then past their teams' maxRuntime.
  void end_overruns() {
    if (!world_.scenario.has_max_runtime) return;
    // Gangs take turns for ever under a maxRuntime. A long one leaves a calm between the turns.
    pass(3h);
    set_max_runtime(world_.time.now() - Timeline::kStart - 10min);
    pass(5min);
    settle();
    set_max_runtime(std::nullopt);
  }

  // Ends the workloads one by one, those that run first. Each waiter must be woken without the help
  // of kube-scheduler's retry.
  void drain() {
    while (!world_.truth().pods.empty()) {
      PodPtr next = world_.truth().pods.begin()->second;
      for (const auto& [id, pod] : world_.truth().pods) {
        if (pod->site != kNone && next->site == kNone) next = pod;
      }
      world_.time.trace("=== end of {}", next->workload->name);
      if (next->workload->kind != Kind::kRival) stage_.controllers.remove(*next->workload);
      for (const auto& [id, pod] : std::map(world_.truth().pods)) {
        if (pod->workload == next->workload) world_.delete_pod(id);
      }
      pass(5min);
      settle();
    }
    pass(10min);
    for (const Replica& replica : stage_.replicas) audit_emptiness(replica);
    // What is known of failed hosts lasts this long.
    pass(7 * 24h);
    for (const Replica& replica : stage_.replicas)
      require(!replica.engine().next_deadline(), "leak", "an alarm is still set");
    require(!world_.stored || world_.stored->machines.empty(), "leak",
            "hosts are suspect for ever");
  }

 private:
  using Held = std::pair<std::string, std::vector<int>>;  // A workload, and sites.

  [[nodiscard]] std::multiset<Held> holds() const {
    std::multiset<Held> held;
    for (const Kept& kept : read_kept(world_, stage_.leader().kept_room())) {
      if (kept.is_hold()) held.emplace(kept.workload->name, kept.sites);
    }
    return held;
  }

  void observe(const Change& change) {
    const PodPtr& pod = change.pod;
    if (!pod || pod->site == kNone || pod->workload->kind == Kind::kRival) return;
    if (!world_.bound_at.try_emplace(pod->id, world_.time.now()).second) return;
    if (!world_.truth().nodes.contains(pod->site)) world_.collect_orphans(pod->site);
    if (world_.site(pod->site).flaky && pod->part().chips() > 0) {
      world_.input_after(2s, [this, id = pod->id] {
        const PodPtr victim = world_.truth().pod(id);
        if (!victim || !victim->live()) return;
        ++world_.tally["pods failed by flaky hosts"];
        world_.edit_pod(id, [](SimPod& failed) { failed.object.phase = PodPhase::kFailed; });
      });
    }
    audit_binding(world_, pod);
    audit_capacity_of(world_, *pod);
  }

  [[nodiscard]] std::set<std::string> running() const {
    std::set<std::string> names;
    for (const auto& [id, pod] : world_.truth().pods) {
      if (pod->site != kNone && pod->live()) names.insert(pod->workload->name);
    }
    return names;
  }

  void pass(Duration span) {
    require(world_.time.run_for(span), "liveness", "the cluster never comes to rest");
  }

  void pass_with_retries(Duration span) {
    for (; span > 0s; span -= kRetryInterval) {
      stage_.scheduler.retry_sleepers();
      pass(kRetryInterval);
    }
  }

  void set_max_runtime(std::optional<Duration> limit) {
    std::vector<Team>& teams = world_.scenario.config.teams;
    if (std::ranges::all_of(teams, [&](const Team& team) { return team.max_runtime == limit; }))
      return;
    for (Replica& replica : stage_.replicas) replica.settle_if_up();
    world_.time.trace("config: maxRuntime is {} ms", limit.value_or(-1ms).count());
    for (Team& team : teams) team.max_runtime = limit;
    for (Replica& replica : stage_.replicas) replica.reload();
  }

  void mend_refusals() {
    for (Workload& workload : world_.scenario.workloads) {
      if (workload.is_refused()) stage_.controllers.mend(workload);
    }
  }

  // Waits for five minutes in which nothing is written, and judges what is left. Until then holds
  // may pass on and timeouts strike, each of which doubles or does not recur.
  void settle() {
    constexpr int kMostWaits = 60;
    Time quiet_since = world_.time.now();
    world_.is_calm = true;
    UsageReading usage;
    Cluster before;
    for (int waits = 0;; ++waits) {
      require(waits < kMostWaits, "rest", "the engine keeps writing");
      const int64_t writes = world_.writes;
      const bool was_idle = stage_.controllers.is_idle();
      const int64_t saves = world_.tally["states stored"] - (2 * world_.tally["dry runs"]);
      usage = UsageReading::of(world_, stage_.leader());
      before = world_.truth();
      pass(5min);
      // A preemptor asks each minute whether a victim can still not be deleted.
      while (world_.time.now() < world_.last_dry_run + 2s) pass(2s);
      if (writes != world_.writes) quiet_since = world_.time.now();
      // Such a gang holds no room until ten minutes after its back-off.
      if (world_.time.now() < world_.last_refusal + 15min) continue;
      const auto& timeout = world_.scenario.config.incomplete_timeout;
      if (timeout && world_.time.now() < quiet_since + *timeout && has_stopped_gang()) continue;
      // A workload that was evicted as incomplete rests for one timeout.
      if (timeout && world_.time.now() < world_.last_timeout + *timeout + 1s) continue;
      if (was_idle && writes == world_.writes &&
          saves >= world_.tally["states stored"] - (2 * world_.tally["dry runs"]))
        break;
    }
    world_.time.trace("=== at rest");
    stage_.leader().check_plan();
    audit_capacity(world_);
    audit_suspensions(world_);
    audit_waiters(world_, stage_.leader());
    audit_repairs(world_, stage_.leader());
    if (before.pods == world_.truth().pods) audit_usage(world_, stage_.leader(), usage);
  }

  [[nodiscard]] bool has_stopped_gang() const {
    const Picture truth = Picture::of_truth(world_);
    return truth.count([&truth](const Placed& p) {
      return p.runs() && p.workload().is_gang() && truth.is_short(p);
    }) > 0;
  }

  // Whether the docs promise that the pod's gang gets its room back after a failure.
  [[nodiscard]] bool keeps_room(const Picture& truth, const Placed& member) const {
    const Workload& w = member.workload();
    const Config& config = world_.scenario.config;
    const auto is_unsound = [&](const Placed& p) {
      if (p.pod->workload != &w || !p.pod->live()) return false;
      const auto is_down = [&](int site) {
        const Site& other = world_.site(site);
        return !other.replaced && !truth.cluster.usable(site) &&
               (site == p.site || (other.pool != kNone && other.pool == world_.site(p.site).pool));
      };
      // Another scheduler cannot be kept out.
      const auto intrudes = [&](const Placed& other) {
        const int pool = world_.site(p.site).pool;
        return other.workload().kind == Kind::kRival && other.uses_room() &&
               (other.site == p.site || (pool != kNone && pool == world_.site(other.site).pool));
      };
      return p.site == kNone || world_.site(p.site).replaced || truth.count(intrudes) > 0 ||
             std::ranges::any_of(
                 std::views::iota(0, static_cast<int>(world_.scenario.sites.size())), is_down);
    };
    const Duration delay = stage_.controllers.delay_after_failure(w);
    const bool stops = w.restarts_whole || (w.size == 1 && !w.is_set);
    const bool may_time_out = config.incomplete_timeout &&
                              (w.lingers || delay + w.grace + 15s >= *config.incomplete_timeout);
    const auto may_evict = [&](const Placed& p) {
      const Workload& other = p.workload();
      const Tier best{.guaranteed = guarantee_of(world_, other) > 0 || is_bookable(world_, other),
                      .priority = other.priority,
                      .booked = is_bookable(world_, other)};
      // A gang on a lost node seeks room as a waiter does.
      return (p.waits() || (config.relocate_after && truth.is_on_lost_node(p))) &&
             (may_take(other, best, w, {false, w.priority}) || world_.guests.contains(&w) ||
              may_time_out);
    };
    // A further gang or worker returns only to a workload that runs.
    const auto runs_beside = [&](const Placed& p) {
      return p.runs() && !p.in_gang_of(member) &&
             (p.pod->workload == w.adds_to || (w.is_extra() && p.pod->workload == &w));
    };
    // A booking that has ended can leave a team past its limit, where G8 lets nothing start.
    const bool is_barred = is_past_limit(truth, w) && !is_past_limit(truth, w, world_.were_booked);
    return member.runs() && !is_barred && w.is_gang() && w.has_controller && !w.flawed() &&
           (w.adds_to == nullptr || truth.count(runs_beside) > 0) &&
           (!stops ||
            (w.backs_off && w.owner_is_readable ? 0s : delay) + 15s < config.restart_grace) &&
           truth.lacks(member) == 0 && !is_on_probation(world_, w) &&
           truth.count(is_unsound) == 0 && truth.count(may_evict) == 0 &&
           truth.count([&](const Placed& p) { return p.pod->workload == &w && p.succeeded(); }) ==
               0;
  }

  Stage& stage_;
  World& world_;
};

// Returns the violation, if there is one.
std::string run_stage(Stage& stage, const std::function<void(Simulation&)>& phases) {
  try {
    Simulation simulation(stage);
    phases(simulation);
    return "";
  } catch (const Violation& violation) {
    if (stage.world.time.tracing() && stage.leader().up()) {
      for (const GangStatus& gang : stage.leader().engine().gangs())
        fmt::println("{} is {} {}: {}", gang.name, name_of(gang.state), gang.standing, gang.reason);
    }
    return violation.what();
  }
}

// G5. Empty if the crash has cost nobody anything.
std::string cost_of_crash(const Fates& spared, const Fates& killed) {
  for (const auto& [fate, words] :
       {std::pair(&Fates::evicted, "is evicted"), std::pair(&Fates::started, "is given room"),
        std::pair(&Fates::stopped, "loses its room")}) {
    for (const std::string& name : killed.*fate) {
      if (!(spared.*fate).contains(name))
        return fmt::format("G5: {} {} only after a crash", name, words);
    }
  }
  return "";
}

}  // namespace

Outcome simulate(uint64_t seed, bool tracing, const Tampering& tampering) {
  Stage stage(seed, tracing, tampering);
  if (tracing) fmt::print("{}", describe(stage.world.scenario));
  Fates spared;
  Outcome outcome{run_stage(stage, [&](Simulation& simulation) {
    simulation.storm();
    if (stage.world.scenario.has_twin) spared = simulation.run_on(Twin::kSpared);
    simulation.calm();
    simulation.end_overruns();
    simulation.restart_one();
    simulation.drain();
  })};
  outcome.tally = std::move(stage.world.tally);
  outcome.tally["steps"] = stage.world.time.steps();
  if (!outcome.violation.empty() || !stage.world.scenario.has_twin) return outcome;

  ++outcome.tally["twins killed"];
  const auto run_twin = [&](Twin twin) {
    Stage other(seed, tracing, tampering);
    Fates fates;
    outcome.violation = run_stage(other, [&](Simulation& simulation) {
      other.world.time.trace("=== twin");
      simulation.storm();
      fates = simulation.run_on(twin, spared.parted_at);
      if (twin == Twin::kKilled && cost_of_crash(spared, fates).empty()) simulation.crash_at_rest();
    });
    return fates;
  };
  const Fates killed = run_twin(Twin::kKilled);
  const std::string cost = cost_of_crash(spared, killed);
  if (!outcome.violation.empty() || cost.empty()) return outcome;
  ++outcome.tally["crashes that cost what a second's lag does"];
  if (!cost_of_crash(run_twin(Twin::kLate), killed).empty()) outcome.violation = cost;
  return outcome;
}

}  // namespace slicepack::chaos
