#include "chaos/simulation.h"

#include <set>

#include "chaos/audit.h"
#include "chaos/mishaps.h"

namespace slicepack::chaos {
namespace {

class Simulation {
 public:
  explicit Simulation(Stage& stage) : stage_(stage), world_(stage.world) {}

  void run() {
    world_.subscribe([this](const Change& change) { observe(change); });
    storm();
    calm();
    if (!is_restless(world_) && !started_gangs_compete(world_)) rebuild();
    drain();
  }

 private:
  void observe(const Change& change) {
    const PodPtr& pod = change.pod;
    if (!pod || pod->site == kNone || pod->workload->kind == Kind::kRival) return;
    if (bound_.insert(pod->id).second) audit_binding(world_, pod);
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
    audit_progress(world_, stage_.leader());
    if (is_restless(world_) || world_.scenario.config.starvation_timeout < 1h) return;
    for (const auto& [workload, when] : stage_.leader().witness().last_writes()) {
      require(when < settled, "rest", "the engine keeps writing to w{}", workload);
    }
  }

  void rebuild() {
    world_.time.trace("=== rebuild");
    const std::string before = summary(world_, stage_.leader().engine());
    const size_t bound = bound_.size();
    stage_.leader().crash();
    // A new engine gives each incomplete gang one more timeout.
    pass(10min);
    // Whose turn it is to keep room against starvation starts afresh, and that can let a gang in.
    if (bound_.size() > bound && world_.scenario.config.starvation_timeout < 1h) return;
    const std::string after = summary(world_, stage_.leader().engine());
    ++world_.tally["rebuilds compared"];
    require(before == after, "G5", "a rebuild differs. Before:\n{}\nAfter:\n{}", before, after);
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
      audit_progress(world_, stage_.leader());
    }
    for (const Replica& replica : stage_.replicas) audit_emptiness(replica);
  }

  Stage& stage_;
  World& world_;
  std::set<int> bound_;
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
      fmt::println("The engine's view:\n{}", summary(stage.world, stage.leader().engine()));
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
