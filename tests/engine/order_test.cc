// Who may take whose room: the tiers, the shields, and what a guarantee is worth.

#include "engine/shared_fleet.h"
#include "model/keys.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

constexpr int kLow = 1;
constexpr int kMid = 2;
constexpr int kHigh = 3;

Node gpu_node(const std::string& name, const std::string& accelerator) {
  return NodeBuilder(name).has(kGpu, "8").label(keys::kGpuAccelerator, accelerator);
}

Pod gpu_pod(const std::string& ns, const std::string& name, int priority = 0) {
  return in(ns, PodBuilder(name).wants(kGpu, "8").priority(priority));
}

TEST(Order, ABorrowerDoesNotEvictItsTeamsGuaranteedGang) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 0)}}, 2);
  fleet.submit("low", {.ns = "red", .priority = kLow});
  fleet.submit("high", {.ns = "blue", .priority = kHigh, .slices = 2});
  fleet.submit("mid", {.ns = "red", .priority = kMid, .slices = 2});
  fleet.pass(1h);
  EXPECT_EQ(fleet.evictions, 0);
  EXPECT_THAT(fleet.running(), ElementsAre("low"));
}

TEST(Order, AtItsLimitATeamEvictsForQuotaThoughThereIsRoom) {
  SharedFleet fleet({.teams = {team("red", 0, 1)}}, 2);
  fleet.submit("low", {.ns = "red", .priority = kLow});
  fleet.submit("high", {.ns = "red", .priority = kHigh});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("low", EvictionCause::kPreemption)));
  EXPECT_THAT(fleet.running(), ElementsAre("high"));
}

TEST(Order, AHigherTeammateTakesRoomThatIsStillDraining) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 1);
  fleet.submit("borrower", {});
  fleet.submit("mid", {.ns = "red", .priority = kMid});
  fleet.submit("high", {.ns = "red", .priority = kHigh});
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("high"));
  EXPECT_EQ(fleet.evictions, 1);
}

TEST(Order, ASliceThatIsOwnedCountsWhole) {
  SharedFleet fleet({.teams = {team("red", 1, 1)}}, 4);
  for (const char* name : {"a", "b", "c", "d"}) fleet.submit(name, {});
  for (const char* name : {"red1", "red2", "red3", "red4"})
    fleet.submit(name, {.ns = "red", .terms = {{"gang-size", "1"}}, .hosts = 1});
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("a", "b", "c", "red1"));
}

TEST(Order, APodThatTakesAnyAcceleratorTakesTheOneThatItIsGuaranteed) {
  Rig rig({.teams = {{.name = "red", .namespaces = {"red"}, .guaranteed = {{"h100", 8}}},
                     {.name = "blue", .namespaces = {"blue"}, .guaranteed = {{"a100", 8}}}}});
  rig.add({gpu_node("a", "a100"), gpu_node("h", "h100")});
  rig.add(gpu_pod("red", "any"));
  rig.schedule();
  EXPECT_EQ(rig.pods.at("any").node, "h");
}

TEST(Order, ASinglePodWithChipsEvictsAGangOfLowerPriority) {
  Rig rig;
  rig.add({gpu_node("a", "h100"), gpu_node("b", "h100")});
  for (const char* name : {"low-0", "low-1"})
    rig.add(PodBuilder(name).gang("low", 2).wants(kGpu, "8"));
  rig.schedule();
  rig.add(gpu_pod("default", "high", kHigh));
  rig.schedule();
  EXPECT_EQ(rig.terminating("low-"), 2);
  rig.drain();
  rig.schedule();
  EXPECT_EQ(rig.bound("high"), 1);
}

TEST(Order, AHoldBindsATeamThatHasBorrowedLess) {
  SharedFleet fleet({.teams = {team("red", 0), team("blue", 0)}}, 2);
  fleet.add(tpu_pool("other", "4x4"));
  fleet.submit("wide", {.ns = "red", .topology = "4x4", .hosts = 4});
  for (const char* name : {"short1", "short2"}) fleet.submit(name, {.ns = "blue"});
  fleet.submit("set", {.ns = "red", .slices = 2});
  fleet.pass(10min);
  fleet.submit("later", {.ns = "blue"});
  fleet.finish("short1");
  fleet.finish("short2");
  EXPECT_THAT(fleet.running(), ElementsAre("set", "wide"));
}

// Red is guaranteed the one slice, and another team's pod is in the way.
void expect_red_to_start(Pod obstacle) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 1);
  for (auto& [name, node] : std::map(fleet.nodes)) {
    node.labels.set("zone", "a");
    fleet.add(node);
  }
  obstacle.priority = kHigh;
  obstacle.node = "pool0-0";
  fleet.add(obstacle);
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("red", i, {.ns = "red"});
    pod.requests += Pod(PodBuilder("").wants(kCpu, "4")).requests;
    fleet.add(pod);
  }
  fleet.schedule();
  ASSERT_EQ(fleet.terminating("obstacle"), 1);
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("red"));
}

TEST(Order, AGuaranteeEvictsAnotherTeamsPodWithoutChips) {
  expect_red_to_start(PodBuilder("obstacle-0").wants(kCpu, "7"));
}

TEST(Order, NamingADaemonSetDoesNotShieldABorrower) {
  Pod pod = PodBuilder("obstacle-0").tpu("2x4").owner("DaemonSet", "lie");
  pod.permanent = true;
  expect_red_to_start(pod);
}

TEST(Order, APodThatRepelsAGuaranteedGangIsNotWaitedForBeyondMaxGracePeriod) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 1);
  fleet.add(NodeBuilder("cpu"));
  for (auto& [name, node] : std::map(fleet.nodes)) {
    node.labels.set("zone", "a");
    fleet.add(node);
  }
  Pod pod = PodBuilder("obstacle-0").on("cpu");
  pod.rules.edit().anti_affinity = {{.topology_key = "zone", .namespace_selector = PodSelector()}};
  pod.terminating = true;
  pod.grace_period = 24h;
  pod.grace_ends = fleet.now + 24h;
  fleet.add(pod);
  fleet.submit("red", {.ns = "red"});
  EXPECT_EQ(fleet.pods.at("obstacle-0").grace_ends, fleet.now + 1h);
}

TEST(Order, AGuaranteeEvictsAPodThatRepelsEverythingInItsZone) {
  Pod pod = PodBuilder("obstacle-0");
  pod.rules.edit().anti_affinity = {{.topology_key = "zone", .namespace_selector = PodSelector()}};
  expect_red_to_start(pod);
}

TEST(Order, AVictimWithALongGracePeriodIsChosenLastAndNotWaitedFor) {
  SharedFleet fleet({.teams = {team("red", 2)}}, 2);
  fleet.submit("older", {});
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("slow", i, {});
    pod.grace_period = 24h;
    fleet.add(pod);
  }
  fleet.schedule();
  fleet.submit("first", {.ns = "red"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("older", EvictionCause::kReclaim)));
  fleet.let_victims_go();
  fleet.grace = 24h;
  fleet.submit("second", {.ns = "red"});
  EXPECT_EQ(fleet.pods.at("slow-0").grace_ends, fleet.now + 1h);
}

TEST(Order, AGangWhoseBindingIsRefusedEvictsNobodyAndHoldsNothing) {
  SharedFleet fleet({}, 1);
  fleet.submit("low", {.priority = kLow});
  fleet.unbindable = {"high-1"};
  fleet.submit("high", {.priority = kHigh});
  for (int i = 0; i < 30; ++i) {
    EXPECT_THAT(fleet.engine->kept_room(), IsEmpty());
    EXPECT_THAT(fleet.gang("high").reason, HasSubstr("denied"));
    fleet.pass(2min);
  }
  EXPECT_EQ(fleet.evictions, 0);
}

TEST(Order, AGangWhoseBindingIsRefusedLeavesOthersTheRoomThatTheyHaveCleared) {
  SharedFleet fleet({}, 1);
  fleet.grace = 5min;
  fleet.submit("low", {});
  fleet.unbindable = {"high-1"};
  fleet.submit("high", {.priority = 2});
  fleet.submit("middle", {.priority = 1});
  fleet.pass(2min);
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("middle"));
}

TEST(Order, AGangThatARefusedBindingLeavesPartlyBoundIsIncomplete) {
  SharedFleet fleet({.incomplete_timeout = 10min}, 1);
  fleet.unbindable = {"half-1"};
  fleet.submit("half", {});
  ASSERT_EQ(fleet.bound("half-"), 1);
  EXPECT_THAT(fleet.gang("half").reason, HasSubstr("denied"));
  fleet.submit("next", {});
  for (int i = 0; i < 12; ++i) fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("half", EvictionCause::kIncomplete)));
}

TEST(Order, AHoldStaysUnderItsGuest) {
  SharedFleet fleet({}, 4);
  for (const char* name : {"a", "b", "c"}) fleet.submit(name, {});
  fleet.submit("set", {.slices = 2});
  fleet.pass(10min);
  const auto held = [&fleet] {
    std::set<std::string> nodes;
    for (const KeptRoom::Spot& spot : fleet.engine->kept_room().at(0).spots)
      nodes.insert(spot.node);
    return nodes;
  };
  const std::set<std::string> before = held();
  fleet.submit("guest", {.terms = {{"interruptible", "true"}}});
  EXPECT_TRUE(before.contains(fleet.pods.at("guest-0").node));
  EXPECT_EQ(held(), before);
}

TEST(Order, RoomThatIsAboutToBeNeededIsNotLent) {
  SharedFleet fleet({}, 2);
  fleet.submit("ending", {.priority = kMid, .terms = {{"max-runtime", "10m"}}});
  fleet.submit("set", {.priority = kMid, .slices = 2});
  fleet.pass(10min - 3s);
  fleet.submit("long", {.priority = kLow, .terms = {{"max-runtime", "2h"}}});
  fleet.finish("ending");
  EXPECT_THAT(fleet.running(), ElementsAre("set"));
  EXPECT_EQ(fleet.evictions, 0);
}

TEST(Order, ALargeJobIsToldThatItWaitsForHigherPriorities) {
  SharedFleet fleet({}, 2);
  for (const char* name : {"a", "b"}) fleet.submit(name, {.priority = kHigh});
  fleet.submit("large", {.priority = kLow, .slices = 2});
  fleet.pass(10min);
  EXPECT_THAT(fleet.gang("large").reason, HasSubstr("waits for work that has a higher priority"));
}

void fail_and_replace(SharedFleet& fleet, const std::string& name, const SharedFleet::Job& job) {
  Pod failed = fleet.pods.at(name + "-0");
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  fleet.remove_all(name + "-");
  fleet.schedule();
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of(name, i, job);
    pod.ref.uid = name + "-again" + std::to_string(i);
    fleet.add(pod);
  }
  fleet.schedule();
}

TEST(Order, AGuestThatRestartsIsStillAGuest) {
  SharedFleet fleet({}, 2);
  fleet.submit("blocker", {});
  fleet.submit("set", {.slices = 2});
  fleet.pass(10min);
  const SharedFleet::Job guest{.terms = {{"interruptible", "true"}}};
  fleet.submit("guest", guest);
  fail_and_replace(fleet, "guest", guest);
  ASSERT_EQ(fleet.bound("guest-"), 2);
  fleet.finish("blocker");
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("guest", EvictionCause::kBackfill)));
}

TEST(Order, ARestartChangesNobodysGuarantee) {
  for (const char* name : {"first", "second"}) {
    SharedFleet fleet({.teams = {team("red", 1)}}, 2);
    for (const char* each : {"first", "second"}) fleet.submit(each, {.ns = "red"});
    fail_and_replace(fleet, name, {.ns = "red"});
    EXPECT_EQ(fleet.gang("first").standing, "guaranteed") << name;
    EXPECT_EQ(fleet.gang("second").standing, "borrowed") << name;
  }
}

TEST(Order, AStartedSetKeepsItsRoomWhileItsPlanIsPutOff) {
  SharedFleet fleet({.steps_per_quantum = 1}, 2);
  fleet.submit("set", {.slices = 2});
  for (int i = 0; i < 10; ++i) fleet.pass(1s);
  ASSERT_EQ(fleet.bound("set-"), 4);
  fleet.submit("rival", {.ns = "other"});
  for (const char* uid : {"set-2", "set-3"}) fleet.remove(uid);
  for (int i = 0; i < 10; ++i) fleet.pass(1s);
  EXPECT_EQ(fleet.bound("rival-"), 0);
}

TEST(Order, AGangPaysOnceForAHostThatWasReplaced) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 1);
  fleet.submit("job", {.ns = "red"});
  Node successor = fleet.nodes.at("pool0-0");
  successor.name = "pool0-new";
  fleet.remove_node("pool0-0");
  fleet.add(successor);
  fleet.submit("high", {.priority = kHigh});
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Order, AWaiterWhosePlanIsPutOffIsNotPassed) {
  SharedFleet fleet({.steps_per_quantum = 110}, 0);
  fleet.submit("first", {.ns = "red", .slices = 8});
  fleet.submit("second", {.ns = "blue"});
  for (int i = 0; i < 8; ++i) {
    for (const Node& node : tpu_pool("pool" + std::to_string(i), "2x4"))
      fleet.engine->put_node(fleet.nodes[node.name] = node);
  }
  fleet.pass(1s);
  EXPECT_THAT(fleet.running(), ElementsAre("first"));
}

TEST(Order, NamingAGuaranteedOwnerShieldsAPodOnlyOffOtherAccelerators) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 1)}}, 1);
  const auto of_job_set = [](Pod pod) {
    pod.labels.set("jobset.sigs.k8s.io/jobset-name", "train");
    return in("blue", pod);
  };
  for (int i = 0; i < 2; ++i) fleet.add(of_job_set(SharedFleet::pod_of("train", i, {})));
  fleet.schedule();
  fleet.add(NodeBuilder("cpu"));
  fleet.add(tpu_pool("pool1", "2x4"));
  fleet.add(of_job_set(PodBuilder("head-0").job("head", 0).wants(kCpu, "6").on("cpu")));
  fleet.add(of_job_set(PodBuilder("squatter-0").job("squatter", 0).wants(kCpu, "6").on("pool1-0")));

  for (const char* name : {"web-0", "web-1"})
    fleet.add(in("red", PodBuilder(name).gang("web", 2).wants(kCpu, "3").priority(kHigh)));
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("red", i, {.ns = "red"});
    pod.requests += Pod(PodBuilder("").wants(kCpu, "4")).requests;
    fleet.add(pod);
  }
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("squatter", EvictionCause::kReclaim)));
}

TEST(Order, ABorrowersReasonNamesItsGuaranteedTeammate) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 2);
  fleet.submit("low", {.ns = "red", .priority = kLow});
  fleet.submit("mid", {.ns = "red", .priority = kMid, .slices = 2});
  EXPECT_THAT(fleet.reason("mid-0"), HasSubstr("its teammate red/low has a lower priority"));
}

TEST(Order, AGangThatIsOverdueKeepsNoTeammateOutOfTheGuarantee) {
  SharedFleet fleet({.incomplete_timeout = 1min, .teams = {team("red", 1)}}, 2);
  fleet.submit("short", {.ns = "red"});
  fleet.submit("whole", {.ns = "red"});
  fleet.remove("short-1");
  fleet.pass(2min);
  fleet.submit("large", {.priority = kHigh, .slices = 2});
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Order, ABorrowerThatRestartsDoesNotCountAsGuaranteed) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 2);
  fleet.submit("first", {.ns = "red"});
  fleet.submit("second", {.ns = "red"});
  fleet.submit("higher", {.priority = 1, .never_preempts = true});
  // The new pods are seen in the same batch as the end of the old ones.
  for (int i = 0; i < 2; ++i) {
    Pod& old = fleet.pods.at("second-" + std::to_string(i));
    old.phase = PodPhase::kFailed;
    fleet.engine->put_pod(old, fleet.now);
    Pod pod = SharedFleet::pod_of("second", i, {.ns = "red"});
    pod.ref.uid = "again-" + std::to_string(i);
    pod.created = fleet.now;
    fleet.engine->put_pod(fleet.pods[pod.ref.uid] = pod, fleet.now);
  }
  fleet.settle();
  fleet.schedule();
  EXPECT_EQ(fleet.bound("higher"), 2);
}

TEST(Order, APreemptorIsAheadInTheSameLineWhileItsVictimsDrain) {
  SharedFleet fleet({}, 1);
  for (const char* name : {"low", "waiter"}) fleet.submit(name, {});
  fleet.submit("urgent", {.priority = kHigh});
  EXPECT_EQ(fleet.gang("urgent").place_in_line, 1);
  EXPECT_EQ(fleet.gang("waiter").place_in_line, 2);
}

TEST(Order, ALeaderDoesNotEvictAgainWithAPriorityThatItsWorkersTakeAway) {
  SharedFleet fleet({}, 1);
  const auto add_member = [&fleet](const std::string& uid, int rank, int priority) {
    Pod pod = SharedFleet::pod_of("mixed", rank,
                                  {.priority = priority, .terms = {{"start", "as-created"}}});
    pod.ref.uid = uid;
    fleet.add(pod);
    fleet.schedule();
  };
  add_member("mixed-0", 0, kHigh);
  add_member("mixed-1", 1, kLow);
  fleet.submit("mid", {.priority = kMid});
  fleet.let_victims_go();
  ASSERT_THAT(fleet.running(), ElementsAre("mid"));
  add_member("mixed-again", 0, kHigh);
  fleet.pass(1h);
  fleet.restart();
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Order, EachListOfAcceleratorsInAGangIsNarrowedByItself) {
  for (const char* full : {"h100", "l4"}) {
    Rig rig({.teams = {{.name = "red", .namespaces = {"red"}, .limit = {{full, 0}}}}});
    for (const char* name : {"h100", "h200", "l4", "t4"}) rig.add(gpu_node(name, name));
    for (const auto& [name, list] : {std::pair("g-0", "h100,h200"), std::pair("g-1", "l4,t4")}) {
      const std::string selector = fmt::format("{{{}: 'in({})'}}", keys::kGpuAccelerator, list);
      rig.add(in("red", PodBuilder(name).gang("g", 2).wants(kGpu, "8").annotate(
                            "slicepack.io/label-selector", selector)));
    }
    rig.schedule();
    EXPECT_EQ(rig.bound("g-"), 2) << full;
    EXPECT_FALSE(rig.domains("g-", std::string(keys::kGpuAccelerator)).contains(full));
  }
}

TEST(Order, AHeadKeepsItsShieldWhileItsGuaranteedWorkersRestart) {
  SharedFleet fleet({.teams = {team("blue", 1)}}, 1);
  const auto of_job_set = [](Pod pod) {
    pod.labels.set("jobset.sigs.k8s.io/jobset-name", "train");
    return in("blue", pod);
  };
  for (int i = 0; i < 2; ++i) fleet.add(of_job_set(SharedFleet::pod_of("train", i, {})));
  fleet.schedule();
  fleet.add(NodeBuilder("cpu"));
  fleet.add(of_job_set(PodBuilder("head-0").job("head", 0).wants(kCpu, "6").on("cpu")));
  Pod failed = fleet.pods.at("train-0");
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  fleet.remove_all("train-");
  for (const char* name : {"web-0", "web-1"})
    fleet.add(PodBuilder(name).gang("web", 2).wants(kCpu, "3").priority(kHigh));
  fleet.pass(5s);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("head", EvictionCause::kPreemption)));
}

TEST(Order, PodsThatOnlyCallsHaveShownEvictNobody) {
  SharedFleet fleet({}, 1);
  fleet.submit("low", {});
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("high", i, {.priority = kHigh});
    fleet.pods[pod.ref.uid] = pod;
    fleet.filter(pod.ref.uid);
  }
  EXPECT_THAT(fleet.victims(), IsEmpty());
  for (const char* uid : {"high-0", "high-1"}) fleet.add(fleet.pods.at(uid));
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("low", EvictionCause::kPreemption)));
}

TEST(DryRunFirst, NobodyTakesTheRoomThatAHolderIsAboutToClear) {
  SharedFleet fleet({.direct_binding = true}, 3);
  fleet.submit("low", {});
  for (const char* name : {"stays", "ends"}) fleet.submit(name, {.priority = 2});
  fleet.submit("set", {.priority = 1, .slices = 2});
  fleet.submit("small", {.terms = {{"interruptible", "false"}}});
  fleet.pass(10min);
  fleet.finish("ends");
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), testing::ElementsAre("set", "stays"));
  EXPECT_EQ(fleet.evictions, 1);
  EXPECT_TRUE(fleet.pods.contains("small-0"));
}

}  // namespace
}  // namespace slicepack::test
