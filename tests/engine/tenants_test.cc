#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// No settle may take more. Three turns begin in a pass, and the last of them runs to its end.
constexpr int64_t kPassSteps = 6 * kStepsPerQuantum;

Pod lone_pod(const std::string& name, int size, int gangs) {
  return in("tenant", PodBuilder(name)
                          .gang(name, size)
                          .annotate("slicepack.io/start", "as-created")
                          .annotate("slicepack.io/gang-set", name)
                          .annotate("slicepack.io/gang-set-size", std::to_string(gangs)));
}

Pod lone_tpu_pod(int gangs, int priority) {
  Pod pod = lone_pod("lone", 2, gangs);
  const Pod model = PodBuilder("model").tpu("2x4");
  pod.requests = model.requests;
  pod.node_selector = model.node_selector;
  pod.tolerations = model.tolerations;
  pod.priority = priority;
  return pod;
}

// Nodes of 100 CPUs, and gangs whose pods only just might fit them.
struct Puzzles : SharedFleet {
  explicit Puzzles(std::optional<int64_t> quantum, int bins = 12)
      : SharedFleet({.steps_per_quantum = quantum}, 1) {
    for (int i = 0; i < bins; ++i)
      add(NodeBuilder("bin" + std::to_string(i)).has(kCpu, "100").label("pool", "bins"));
  }

  void pose(const std::string& name, const std::vector<int>& cpus) {
    for (size_t i = 0; i < cpus.size(); ++i) {
      add(in("tenant", PodBuilder(name + "-" + std::to_string(i))
                           .gang(name, static_cast<int>(cpus.size()))
                           .selects("pool", "bins")
                           .wants(kCpu, std::to_string(cpus[i]))));
    }
  }

  // Three to a node would need exactly 100 on each, and these are all multiples of 3.
  static std::vector<int> hopeless() {
    std::vector<int> cpus;
    for (int i = 0; i < 6; ++i) cpus.append_range(std::array{27, 27, 30, 33, 39, 42});
    cpus.back() = 45;
    return cpus;
  }

  void finish_planning(const std::string& name) {
    while (gang(name).put_off) advance(50ms);
  }
};

TEST(Tenants, ASetLargerThanTheFleetIsRejectedByCounting) {
  SharedFleet fleet({.steps_per_quantum = kStepsPerQuantum}, 2);
  for (int i = 0; i < 60; ++i) {
    Pod pod = lone_pod("huge" + std::to_string(i), 64, 1024);
    pod.requests.set(kCpu, 100 + i);
    fleet.add(pod);
  }
  EXPECT_EQ(fleet.engine->planning_steps(), 0);
  EXPECT_EQ(fleet.gang("huge0").state, Phase::kInfeasible);
  EXPECT_THAT(fleet.gang("huge0").reason, HasSubstr("65535 pods that do not exist yet"));
}

TEST(Tenants, ANamespaceAsksForOnlySoManyPodsThatDoNotExist) {
  SharedFleet fleet({}, 1);
  for (int i = 0; i < 33; ++i) fleet.add(lone_pod("large" + std::to_string(i), 64, 64));
  EXPECT_EQ(fleet.gang("large32").reason_code, "too_large");
  fleet.remove("large0");
  EXPECT_EQ(fleet.gang("large32").reason_code, "too_few_nodes");
}

TEST(Tenants, ExpensivePlansAreSpreadOverQuantaAndOthersGoOn) {
  Puzzles fleet(kStepsPerQuantum);
  fleet.pose("first", Puzzles::hopeless());
  fleet.pose("second", Puzzles::hopeless());
  EXPECT_THAT(fleet.expensive_gangs, ElementsAre("tenant/first", "tenant/second"));
  EXPECT_EQ(fleet.gang("first").state, Phase::kWaiting);
  fleet.add_job("other", "2x4", 2);
  fleet.schedule();
  EXPECT_EQ(fleet.bound("other"), 2);
  fleet.finish_planning("second");
  EXPECT_LE(fleet.most_steps, kPassSteps);
  EXPECT_EQ(fleet.gang("second").reason_code, "search_limit");

  // Only a change on a node that they could use is worth another search.
  fleet.advance(1min);
  const int64_t steps = fleet.engine->planning_steps();
  Node unrelated = fleet.nodes["pool0-0"];
  unrelated.labels.set("colour", "red");
  fleet.add(unrelated);
  fleet.advance(1min);
  EXPECT_EQ(fleet.engine->planning_steps(), steps);
  fleet.add(NodeBuilder("bin12").has(kCpu, "400").label("pool", "bins"));
  fleet.finish_planning("first");
  fleet.schedule();
  EXPECT_EQ(fleet.bound("first"), 36);
}

TEST(Tenants, APlanThatIsCutShortEndsAsItWouldHave) {
  const std::vector<int> solvable{45, 29, 26, 44, 30, 26, 43, 31, 26, 42, 31, 27, 41, 32, 27};
  const auto hosts_with = [&](std::optional<int64_t> quantum, bool churn) {
    Puzzles fleet(quantum, 5);
    fleet.pose("gang", solvable);
    EXPECT_EQ(fleet.gang("gang").put_off, quantum.has_value());
    for (int i = 0; fleet.gang("gang").put_off; ++i) {
      EXPECT_EQ(fleet.gang("gang").state, Phase::kWaiting);
      if (churn)
        fleet.add(NodeBuilder("bin0")
                      .has(kCpu, "100")
                      .has(kMemory, std::to_string(1000 + i))
                      .label("pool", "bins"));
      fleet.advance(5ms);
    }
    fleet.schedule();
    EXPECT_EQ(fleet.bound("gang"), 15);
    std::vector<std::string> hosts;
    hosts.reserve(fleet.pods.size());
    for (const auto& [uid, pod] : fleet.pods) hosts.push_back(pod.node);
    return hosts;
  };
  EXPECT_EQ(hosts_with(200, false), hosts_with(std::nullopt, false));
  hosts_with(200, true);
}

TEST(Tenants, ManyCheapPlansAreBoundedTooAndAllGetTheirTurn) {
  SharedFleet fleet({.steps_per_quantum = 2'000}, 1);
  fleet.add(NodeBuilder("small").has(kCpu, "1"));
  for (int i = 0; i < 100; ++i) {
    const std::string name = "gang" + std::to_string(i);
    for (const char* rank : {"-0", "-1"})
      fleet.add(
          in("tenant", PodBuilder(name + rank).gang(name, 2).wants(kCpu, std::to_string(200 - i))));
  }
  fleet.add(NodeBuilder("large").has(kCpu, "202"));
  fleet.add_job("other", "2x4", 2);
  EXPECT_EQ(fleet.nominated("other"), 2);
  EXPECT_EQ(fleet.nominated("gang99"), 0);
  fleet.advance(1s);
  EXPECT_EQ(fleet.nominated("gang99"), 2);
  EXPECT_LE(fleet.most_steps, 6 * 2'000);
}

TEST(Tenants, ASetEvictsOnlyOnceEachGangHasAPod) {
  SharedFleet fleet({}, 2);
  for (const char* name : {"x", "y"}) fleet.submit(name, {});
  WorkloadObject owner = workload_object(WorkloadKind::kReplicaSet, "rs", {{.pods = 4}});
  owner.ref.ns = "tenant";
  fleet.put(owner);
  Pod first = lone_tpu_pod(2, 100);
  first.controller = Pod(PodBuilder("model").owner("ReplicaSet", "rs")).controller;
  fleet.add(first);
  fleet.pass(1h);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.engine->kept_room(), IsEmpty());
  EXPECT_THAT(fleet.gang("lone").reason, HasSubstr("evicts nobody"));
  Pod second = first;
  second.ref.name = second.ref.uid = "lone2";
  second.annotations.set("slicepack.io/gang", "lone2");
  fleet.add(second);
  fleet.schedule();
  EXPECT_EQ(fleet.victims().size(), 2);
}

TEST(Tenants, AStatefulSetsFirstPodSpeaksForItsSet) {
  SharedFleet fleet({}, 2);
  for (const char* name : {"x", "y"}) fleet.submit(name, {});
  fleet.put(workload_object(WorkloadKind::kStatefulSet, "db", {{.pods = 4}}));
  fleet.add(PodBuilder("db-0")
                .owner("StatefulSet", "db")
                .tpu("2x4")
                .priority(100)
                .annotate("slicepack.io/gang-set-size", "2"));
  fleet.schedule();
  EXPECT_EQ(fleet.victims().size(), 2);
}

TEST(Tenants, OnePodDoesNotEvictForAnySizeThatItStates) {
  for (const auto& [size, victims] : {std::pair(8, 8), {20, 0}}) {
    Rig rig;
    for (int i = 0; i < 20; ++i) {
      rig.add(NodeBuilder("n" + std::to_string(i)).has(kGpu, "8"));
      rig.add(PodBuilder("low" + std::to_string(i)).wants(kGpu, "8").on("n" + std::to_string(i)));
    }
    rig.put(workload_object(WorkloadKind::kReplicaSet, "rs", {{.pods = size}}));
    rig.add(PodBuilder("lone")
                .owner("ReplicaSet", "rs")
                .gang("lone", size)
                .annotate("slicepack.io/start", "as-created")
                .wants(kGpu, "8")
                .priority(100));
    rig.schedule();
    EXPECT_EQ(rig.terminating("low"), victims);
  }
}

TEST(Tenants, EmptySlicesAreNamedAndIncompleteTimeoutEndsThem) {
  SharedFleet fleet({.incomplete_timeout = 10min}, 2);
  fleet.add(lone_tpu_pod(2, 100));
  fleet.schedule();
  fleet.pass(5min);
  EXPECT_FALSE(fleet.engine->totals().oldest_incomplete);

  fleet.restart();
  fleet.submit("waiter", {});
  fleet.pass(4min);
  EXPECT_THAT(
      fleet.gang("waiter").reason,
      HasSubstr(
          "tenant/lone keeps empty room for pods that do not exist (it has 1 of its 2 gangs)"));
  EXPECT_TRUE(fleet.engine->totals().oldest_incomplete);
  fleet.pass(1min);
  EXPECT_EQ(fleet.pods["lone"].marked_for_eviction, EvictionCause::kIncomplete);
  fleet.let_victims_go();
  EXPECT_EQ(fleet.bound("waiter"), 2);
}

TEST(Tenants, AWorkloadThatTimedOutDoesNotTakeTheRoomBack) {
  SharedFleet fleet({.incomplete_timeout = 1min}, 1);
  const auto pod = [](int index) {
    return PodBuilder("db-" + std::to_string(index))
        .owner("StatefulSet", "db")
        .tpu("2x4")
        .priority(100);
  };
  fleet.add(pod(0));
  fleet.submit("waiter", {});
  fleet.pass(1min);
  fleet.let_victims_go();
  Pod again = pod(0);
  again.ref.uid = "db-0b";
  fleet.add(again);
  fleet.schedule();
  fleet.pass(1h);
  EXPECT_THAT(fleet.running(), ElementsAre("waiter"));
  fleet.add(pod(1));
  fleet.schedule();
  EXPECT_EQ(fleet.terminating("waiter"), 2);
}

TEST(Tenants, AWorkloadThatTimedOutPassesNoHoldWhileItIsIncomplete) {
  SharedFleet fleet({.incomplete_timeout = 1min}, 2);
  Pod pod = PodBuilder("db-0").owner("StatefulSet", "db").tpu("2x4").priority(100);
  fleet.add(pod);
  for (const char* name : {"long", "short"}) fleet.submit(name, {});
  fleet.pass(1min);
  fleet.let_victims_go();
  fleet.submit("set", {.slices = 2});
  fleet.pass(6min);
  fleet.finish("short");
  pod.ref.uid = "db-0b";
  fleet.add(pod);
  fleet.schedule();
  EXPECT_THAT(fleet.running(), ElementsAre("long"));
}

TEST(Tenants, AWorkloadThatTimedOutOverARefusalDoesNotEvictAgainAtOnce) {
  SharedFleet fleet({.incomplete_timeout = 1min}, 1);
  const SharedFleet::Job job{.priority = 1, .terms = {{"start", "as-created"}}};
  fleet.ignored = {"high-1"};
  fleet.submit("high", job);
  fleet.submit("waiter", {});
  fleet.pass(50s);
  for (int tries = 0; tries < 5; ++tries) {
    fleet.filter("high-1", {"pool0-0"});
    fleet.pass(1s);
  }
  fleet.pass(5s);
  fleet.let_victims_go();
  ASSERT_THAT(fleet.running(), ElementsAre("waiter"));
  for (int index = 0; index < 2; ++index) {
    Pod again = SharedFleet::pod_of("high", index, job);
    again.ref.uid += "b";
    fleet.add(again);
  }
  fleet.pass(1s);
  fleet.restart();
  fleet.pass(9min);
  EXPECT_EQ(fleet.terminating("waiter"), 0);
  fleet.pass(1min);
  EXPECT_EQ(fleet.terminating("waiter"), 2);
}

TEST(Tenants, ForgedPodsOwnNothing) {
  Pod ghost = lone_tpu_pod(2, 0);
  ghost.node = "no-such-node";
  Pod without_tpus = lone_tpu_pod(2, 0);
  without_tpus.requests.set(kTpu, 0);
  without_tpus.node = "pool0-0";
  for (Pod forged : {Pod(PodBuilder("bare").on("pool0-0")), without_tpus, ghost}) {
    SharedFleet fleet({}, 1);
    forged.annotations.set(keys::kAssignedGang, "lone");
    forged.annotations.set(keys::kAssignedSlice, "pool0");
    fleet.add(forged);
    EXPECT_EQ(fleet.engine->slices()[0].state, SliceState::kFree);
    fleet.restart();
    fleet.submit("honest", {});
    EXPECT_EQ(fleet.bound("honest"), 2) << forged.ref.name << " on " << forged.node;
  }
}

}  // namespace
}  // namespace slicepack::test
