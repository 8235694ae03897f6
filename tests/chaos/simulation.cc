#include "chaos/simulation.h"

#include <set>

#include "chaos/audit.h"
#include "chaos/gke.h"
#include "chaos/mishaps.h"
#include "chaos/summary.h"
#include "chaos/waiters.h"

namespace slicepack::chaos {
namespace {

class Simulation {
 public:
  explicit Simulation(Stage& stage) : stage_(stage), world_(stage.world) {}

  void run() {
    world_.subscribe([this](const Change& change) { observe(change); });
    storm();
    calm();
    rebuild();
    drain();
  }

 private:
  void observe(const Change& change) {
    const PodPtr& pod = change.pod;
    if (!pod || pod->site == kNone || pod->workload->kind == Kind::kRival) return;
    if (!bound_.insert(pod->id).second) return;
    admitted_.insert(pod->workload);
    audit_binding(world_, pod);
    audit_capacity_of(world_, *pod);
  }

  void pass(Duration span) {
    require(world_.time.run_for(span), "liveness", "the cluster never comes to rest");
  }

  // kube-scheduler's five-minute retry is its only way to notice some things.
  void pass_with_retries(int rounds) {
    for (; rounds > 0; --rounds) {
      stage_.scheduler.retry_sleepers();
      pass(5min);
    }
  }

  void storm() {
    Scenario& scenario = world_.scenario;
    for (int site = 0; site < std::ssize(scenario.sites); ++site)
      world_.put_node(site, Health::kWell);
    for (Replica& replica : stage_.replicas) replica.resume(Mode::kStandby);
    stage_.hand_over(world_.dice.up_to(1s));
    for (int i = 0; i < scenario.faults.mishaps; ++i) {
      // Many strike just as a workload arrives, while its gang assembles.
      const Workload& near = scenario.workloads[world_.dice.below(scenario.workloads.size())];
      const Duration at = world_.dice.percent(50)
                              ? near.arrival + world_.dice.up_to(10 * scenario.faults.latency)
                              : world_.dice.up_to(scenario.storm);
      world_.time.after(at, [this] { cause_mishap(stage_); });
    }
    for (int i = 0; i < scenario.faults.lost_pods; ++i) {
      world_.time.after(world_.dice.up_to(scenario.storm), [this] { lose_pod(stage_); });
    }
    for (Workload& workload : scenario.workloads) {
      if (!workload.flawed() || world_.dice.percent(workload.refused_racks != 0 ? 15 : 50))
        continue;
      world_.time.after(world_.dice.up_to(scenario.storm),
                        [this, &workload] { stage_.controllers.mend(workload); });
    }
    pass(scenario.storm + 5s);
  }

  void calm() {
    world_.time.trace("=== calm");
    world_.scenario.faults = {};
    stage_.controllers.freeze();
    // Longer than the longest back-off and the distrust that follows it.
    pass_with_retries(5);
    const Time settled = world_.time.now();
    world_.time.trace("=== settled");
    pass_with_retries(1);
    audit_progress();
    audit_silence(world_, stage_.leader(), settled);
  }

  // One look can catch a gang in the act of starting, when a hold has just passed on. A refused
  // gang tries again for ever, so it and its neighbours get as long as its longest back-off to be
  // in order once.
  void audit_progress() {
    audit_capacity(world_);
    constexpr Duration kBetweenLooks = 23s;
    const Time first = world_.time.now();
    const Unrest unrest = Unrest::of(world_);
    for (Complaints standing = audit_waiters(world_, stage_.leader()); !standing.empty();) {
      pass(kBetweenLooks);
      const Complaints again = audit_waiters(world_, stage_.leader());
      std::erase_if(standing, [&](const auto& entry) { return !again.contains(entry.first); });
      for (const auto& [index, complaint] : standing) {
        if (!reaches(unrest.refused, world_.scenario.workloads[index]) ||
            world_.time.now() > first + 10min) {
          throw Violation(again.at(index));
        }
      }
    }
  }

  void rebuild() {
    world_.time.trace("=== rebuild");
    const Unrest unrest = Unrest::of(world_);
    const Summary old(world_, stage_.leader().engine());
    admitted_.clear();
    stage_.leader().crash();
    // A new engine gives each incomplete gang one more timeout.
    pass(10min);
    const std::string before = old.text(unrest, admitted_);
    const std::string after = Summary(world_, stage_.leader().engine()).text(unrest, admitted_);
    ++world_
          .tally[before == old.text() ? "rebuilds compared in full" : "rebuilds compared in part"];
    require(before == after, "G5", "a rebuild differs. Before:\n{}After:\n{}", before, after);
  }

  // Ends the workloads one by one, those that run first. Each waiter must be woken without the help
  // of the five-minute retry.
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
      pass(10min);
      audit_progress();
    }
    for (const Replica& replica : stage_.replicas) audit_emptiness(replica);
  }

  Stage& stage_;
  World& world_;
  std::set<int> bound_;
  std::set<const Workload*> admitted_;
};

}  // namespace

Outcome simulate(uint64_t seed, bool tracing, const Tampering& tampering) {
  Stage stage(seed, tracing, tampering);
  if (tracing) fmt::print("{}", describe(stage.world.scenario));
  Outcome outcome;
  try {
    Simulation(stage).run();
  } catch (const Violation& violation) {
    outcome.violation = violation.what();
    if (tracing && stage.leader().up()) {
      fmt::print("The engine's view:\n{}", Summary(stage.world, stage.leader().engine()).text());
      for (const GangStatus& gang : stage.leader().engine().gangs()) {
        if (!gang.reason.empty()) fmt::println("{}: {}", gang.name, gang.reason);
      }
    }
  }
  outcome.tally = std::move(stage.world.tally);
  outcome.tally["steps"] = stage.world.time.steps();
  return outcome;
}

}  // namespace slicepack::chaos
