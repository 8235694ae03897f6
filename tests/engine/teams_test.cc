#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(Teams, IdleChipsAreLentAndTakenBackAtAnyPriority) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 1)}}, 2);
  fleet.submit("first", {.ns = "red", .priority = 100});
  fleet.submit("second", {.ns = "red-dev", .priority = 100});
  EXPECT_EQ(fleet.gang("first").standing, "guaranteed");
  EXPECT_EQ(fleet.gang("second").standing, "borrowed");
  fleet.submit("owner", {.ns = "blue"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("second", EvictionCause::kReclaim)));

  // Its replacement outranks the owner, and still gets neither the held slice nor the owner's.
  fleet.submit("again", {.ns = "red", .priority = 100});
  fleet.let_victims_go();
  fleet.restart();
  fleet.pass(1h);
  EXPECT_THAT(fleet.running(), ElementsAre("first", "owner"));
  EXPECT_THAT(
      fleet.gang("again").reason,
      HasSubstr(
          "team red is guaranteed 8 chips of tpu-v6e-slice and uses 8; these 8 would be borrowed"));
}

TEST(Teams, TwoWaitersDoNotBothReclaimOnOneGuarantee) {
  SharedFleet fleet({.teams = {team("blue", 1)}}, 2);
  for (const char* name : {"x", "y"}) fleet.submit(name, {});
  for (const char* name : {"one", "two"}) fleet.submit(name, {.ns = "blue"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("y", EvictionCause::kReclaim)));
}

TEST(Teams, BorrowersRunForMinRunTimeUnlessOutranked) {
  SharedFleet fleet({.min_run_time = 10min, .teams = {team("blue", 2)}}, 2);
  for (const char* name : {"x", "y"}) fleet.submit(name, {});
  fleet.submit("owner", {.ns = "blue"});
  fleet.pass(9min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.gang("owner").reason, testing::AllOf(HasSubstr("have run for gangs.minRunTime"),
                                                         testing::Not(HasSubstr("a shape"))));
  fleet.submit("urgent", {.ns = "blue", .priority = 1});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("y", EvictionCause::kPreemption)));
  fleet.pass(1min);
  EXPECT_EQ(fleet.victims().at("x"), EvictionCause::kReclaim);
}

TEST(Teams, ChipsDoNotGuaranteeAShape) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 2)}}, 2);
  fleet.submit("kept", {.ns = "red"});
  fleet.submit("borrower", {.ns = "red"});
  fleet.submit("pair", {.ns = "blue", .priority = 100, .slices = 2});
  EXPECT_THAT(fleet.victims(), IsEmpty());
  EXPECT_THAT(fleet.gang("pair").reason, HasSubstr("chips do not guarantee a shape"));
  EXPECT_THAT(fleet.gang("pair").reason, HasSubstr("keeping room"));
  ASSERT_EQ(fleet.overcommitted.size(), 1);
  EXPECT_EQ(fleet.overcommitted[0].guaranteed, 24);
}

TEST(Teams, PastItsLimitAGangWaitsAndBlocksNobody) {
  SharedFleet fleet({.teams = {team("red", 0, 1)}}, 2);
  fleet.submit("first", {.ns = "red"});
  fleet.submit("second", {.ns = "red"});
  fleet.pass(1h);
  EXPECT_EQ(fleet.gang("second").reason,
            "needs 8 chips of tpu-v6e-slice, and team red has 8 in use of its limit of 8");
  EXPECT_THAT(fleet.engine->kept_room(), IsEmpty());
  fleet.finish("first");
  fleet.submit("third", {.ns = "red"});
  fleet.submit("other", {});
  EXPECT_THAT(fleet.running(), ElementsAre("other", "second"));
}

TEST(Teams, AGangOfASetThatSeemedFinishedWaitsAtTheLimitWhenItReturns) {
  SharedFleet fleet({.teams = {team("red", 0, 2)}}, 3);
  const SharedFleet::Job set{.ns = "red", .slices = 2};
  fleet.submit("set", set);
  Pod done = fleet.pods.at("set-0");
  done.phase = PodPhase::kSucceeded;
  fleet.add(done);
  fleet.remove("set-1");
  fleet.submit("other", {.ns = "red"});
  ASSERT_EQ(fleet.bound("other-"), 2);
  Pod replacement = SharedFleet::pod_of("set", 1, set);
  replacement.ref.uid = "again";
  fleet.add(replacement);
  fleet.schedule();
  EXPECT_EQ(fleet.bound("again"), 0);
  fleet.finish("other");
  EXPECT_EQ(fleet.bound("again"), 1);
}

TEST(Teams, AtItsLimitATeamPreemptsOnlyItsOwn) {
  SharedFleet fleet({.teams = {team("red", 0, 1)}}, 2);
  fleet.submit("own", {.ns = "red", .priority = 5});
  fleet.submit("cheaper", {});
  fleet.submit("urgent", {.ns = "red", .priority = 100});
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("cheaper", "urgent"));
}

TEST(Teams, ALimitOnOneAcceleratorLeavesTheOthers) {
  SharedFleet fleet({.teams = {team("red", 0, 0)}}, 1);
  for (Node node : tpu_pool("spare", "2x4")) {
    node.labels.set(keys::kTpuAccelerator, "tpu7x");
    fleet.add(node);
  }
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("any", i, {.ns = "red"});
    pod.node_selector.erase(keys::kTpuAccelerator);
    fleet.add(pod);
  }
  fleet.schedule();
  EXPECT_THAT(fleet.slices("any"), ElementsAre("spare"));
}

TEST(Teams, WhatIsBorrowedIsSharedByWeight) {
  SharedFleet fleet({.preemption = false, .teams = {team("red", 0, {}, 2), team("blue", 0)}}, 6);
  fleet.submit("all", {.slices = 6});
  for (const std::string ns : {"blue", "red"}) {
    for (int i = 0; i < 6; ++i) fleet.submit(ns + std::to_string(i), {.ns = ns});
  }
  fleet.finish("all");
  EXPECT_THAT(fleet.running(), ElementsAre("blue0", "blue1", "red0", "red1", "red2", "red3"));
}

TEST(Teams, RoomThatIsOnlyHeldDoesNotPutATeamBehindAnother) {
  SharedFleet fleet({.teams = {team("red", 0), team("blue", 0)}}, 1);
  fleet.submit("victim", {});
  fleet.submit("older", {.ns = "red"});
  fleet.submit("younger", {.ns = "blue"});
  fleet.submit("urgent", {.ns = "red", .priority = 10});
  ASSERT_THAT(fleet.victims(), ElementsAre(Pair("victim", EvictionCause::kPreemption)));
  EXPECT_LT(fleet.gang("older").place_in_line, fleet.gang("younger").place_in_line);
  fleet.let_victims_go();
  EXPECT_GT(fleet.gang("older").place_in_line, fleet.gang("younger").place_in_line);
}

TEST(Teams, AGuaranteedWaiterGoesBeforeAHigherPriority) {
  SharedFleet fleet({.preemption = false, .teams = {team("blue", 1)}}, 1);
  fleet.submit("x", {});
  fleet.submit("urgent", {.priority = 100});
  fleet.submit("owner", {.ns = "blue"});
  EXPECT_EQ(fleet.gang("owner").place_in_line, 1);
  fleet.finish("x");
  EXPECT_THAT(fleet.running(), ElementsAre("owner"));
}

TEST(Teams, ThreeGangsDoNotEvictEachOtherInACircle) {
  SharedFleet fleet({.teams = {team("blue", 1)}}, 2);
  fleet.submit("high", {.priority = 10, .slices = 2});
  fleet.submit("middle", {.ns = "blue", .priority = 5, .slices = 2});
  fleet.submit("low", {.ns = "blue"});
  fleet.let_victims_go();
  fleet.pass(1h);
  EXPECT_THAT(fleet.running(), ElementsAre("low"));
}

TEST(Teams, PriorityPreemptsWithinATeam) {
  SharedFleet fleet({.teams = {team("blue", 2)}}, 2);
  for (const char* name : {"x", "y"}) fleet.submit(name, {.ns = "blue"});
  fleet.submit("urgent", {.ns = "blue", .priority = 5, .slices = 2});
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("urgent"));
}

TEST(Teams, ASinglePodIsAGangOfOne) {
  Rig rig({.teams = {{.name = "blue",
                      .namespaces = {"blue"},
                      .guaranteed = {{std::string(kGpu), 4}},
                      .limit = {{std::string(kGpu), 4}}}}});
  rig.add(NodeBuilder("node").has(kGpu, "8"));
  const auto submit = [&rig](const char* name, const char* ns, int priority) {
    rig.add(in(ns, PodBuilder(name).wants(kGpu, "4").priority(priority)));
    rig.schedule();
    rig.drain();
    rig.schedule();
  };
  for (const char* name : {"x1", "x2"}) submit(name, "default", 10);
  for (const char* name : {"own1", "own2"}) submit(name, "blue", 0);
  EXPECT_EQ(rig.bound("own"), 1);
  EXPECT_THAT(rig.reason("own2"), HasSubstr("limit of 4"));
  submit("urgent", "default", 100);
  EXPECT_EQ(rig.bound("own") + rig.bound("urgent"), 2);
}

TEST(Teams, ARestartingWorkloadKeepsItsShare) {
  SharedFleet fleet({.teams = {team("red", 1, 1)}}, 2);
  fleet.submit("job", {.ns = "red"});
  fleet.submit("next", {.ns = "red"});
  fleet.submit("x", {.priority = 200});
  Pod failed = fleet.pods["job-0"];
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  fleet.finish("job");
  fleet.submit("urgent", {.priority = 100});
  fleet.submit("job", {.ns = "red"});
  EXPECT_THAT(fleet.running(), ElementsAre("job", "x"));
}

// The pods of a job that takes any accelerator.
void submit_for_any(SharedFleet& fleet, const std::string& name, const SharedFleet::Job& job) {
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of(name, i, job);
    pod.node_selector.erase(keys::kTpuAccelerator);
    fleet.add(pod);
  }
  fleet.schedule();
}

std::vector<Node> tpu7x_pool(const std::string& name) {
  std::vector<Node> nodes = tpu_pool(name, "2x4");
  for (Node& node : nodes) node.labels.set(keys::kTpuAccelerator, "tpu7x");
  return nodes;
}

TEST(Teams, AtItsLimitOnOneAcceleratorAGangPreemptsOnAnother) {
  SharedFleet fleet({.teams = {team("red", 0, 0)}}, 0);
  fleet.add(tpu7x_pool("other"));
  submit_for_any(fleet, "low", {});
  fleet.add(tpu_pool("idle", "2x4"));
  submit_for_any(fleet, "urgent", {.ns = "red", .priority = 100});
  fleet.let_victims_go();
  EXPECT_THAT(fleet.slices("urgent"), ElementsAre("other"));
}

TEST(Teams, AGangIsNotRelocatedToWhereItsTeamMayNotRun) {
  SharedFleet fleet({.relocate_after = 1min, .teams = {team("red", 0, 0)}}, 1);
  fleet.add(tpu7x_pool("home"));
  submit_for_any(fleet, "job", {.ns = "red"});
  fleet.remove_node("home-0");
  fleet.pass(1h);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Teams, AnAnnotationDoesNotUseUpTheLimit) {
  SharedFleet fleet({.teams = {team("red", 0, 2)}}, 2);
  Pod forged = SharedFleet::pod_of("forged", 0, {.ns = "red-dev", .slices = 20});
  forged.node = "no-such-node";
  fleet.add(forged);
  fleet.submit("job", {.ns = "red"});
  EXPECT_EQ(fleet.bound("job"), 2);
}

TEST(Teams, ALaterTeammateDoesNotTakeTheGuaranteeWhileVictimsLeave) {
  SharedFleet fleet({.teams = {team("blue", 2)}}, 1);
  fleet.add(tpu_pool("large", "4x4"));
  const SharedFleet::Job borrower{.priority = 100, .topology = "4x4", .hosts = 4};
  fleet.submit("borrower", borrower);
  fleet.submit("owner", {.ns = "blue", .topology = "4x4", .hosts = 4});
  fleet.submit("small", {.ns = "blue"});
  EXPECT_EQ(fleet.gang("small").standing, "borrowed");
  fleet.submit("again", borrower);
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("owner", "small"));
  EXPECT_EQ(fleet.gang("owner").standing, "guaranteed");
}

TEST(Teams, ARestartingWorkloadKeepsItsGuaranteeWhenItsSliceIsLost) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 3);
  for (const char* name : {"job", "second"}) fleet.submit(name, {.ns = "red"});
  fleet.submit("borrower", {});
  fleet.remove_node("pool0-0");
  fleet.finish("job");
  fleet.submit("job", {.ns = "red"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
  fleet.let_victims_go();
  EXPECT_EQ(fleet.gang("job").standing, "guaranteed");
}

TEST(Teams, UsageIsCountedByTeamAndNamespace) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 2);
  for (const char* name : {"x", "y", "z"}) fleet.submit(name, {.ns = "red"});
  const std::vector<ChipUsage> usage = fleet.engine->usage();
  ASSERT_EQ(usage.size(), 1);
  EXPECT_THAT(usage[0], testing::FieldsAre("red", "red", kV6e, 16, 0, 8, 8, 0, 1, kTpu));
}

TEST(Teams, TheReasonAtTheLimitDoesNotDependOnWhoCouldBeEvicted) {
  for (const int priority : {0, 100}) {
    SharedFleet fleet({.teams = {team("red", 0, 1)}}, 2);
    fleet.submit("own", {.ns = "red"});
    fleet.submit("large", {.ns = "red", .priority = priority, .topology = "4x4", .hosts = 4});
    EXPECT_EQ(fleet.gang("large").reason_code, "team_limit") << priority;
  }
}

TEST(Teams, AStartedGangCountsTheMembersForWhichItHasNoRoom) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 0);
  for (const char* name : {"h0", "h1"}) fleet.add(NodeBuilder(name).tpu("singles", "2x2"));
  const auto member = [](const std::string& name) {
    return PodBuilder(name).in("red").tpu("2x2").gang("g", 3);
  };
  fleet.add(member("g-0").annotate(keys::kAssignedGang, "g").on("h0"));
  for (const char* name : {"g-1", "g-2"}) fleet.add(member(name));
  EXPECT_EQ(fleet.gang("g").standing, "borrowed");
}

TEST(Teams, AGuaranteedGangThatNeverPreemptsIsToldSo) {
  SharedFleet fleet({.teams = {team("blue", 1)}}, 1);
  fleet.submit("borrower", {});
  fleet.submit("owner", {.ns = "blue", .never_preempts = true});
  EXPECT_THAT(fleet.gang("owner").reason, HasSubstr("its preemptionPolicy is Never"));
}

TEST(Teams, RoomThatIsKeptForARestartCountsAsReserved) {
  SharedFleet fleet({.teams = {team("red", 0)}}, 1);
  fleet.submit("job", {.ns = "red"});
  Pod failed = fleet.pods.at("job-0");
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  fleet.remove_all("job-");
  const ChipUsage row = fleet.engine->usage().at(0);
  EXPECT_EQ(std::tuple(row.team, row.used, row.reserved, row.borrowed), std::tuple("red", 0, 8, 8));
}

TEST(Teams, AGangWhoseLeaderHasNoChipsStopsAtTheLimit) {
  Rig rig({.teams = {{.name = "red", .namespaces = {"red"}, .limit = {{std::string(kGpu), 8}}}}});
  for (const char* name : {"a", "b", "c"}) rig.add(NodeBuilder(name).has(kGpu, "8"));
  for (int rank = 0; rank < 4; ++rank) {
    PodBuilder pod("g-" + std::to_string(rank));
    pod.gang("g", 4).annotate("slicepack.io/start", "as-created");
    rig.add(in("red", rank == 0 ? pod.wants(kCpu, "1") : pod.wants(kGpu, "8")));
    rig.schedule();
  }
  EXPECT_EQ(rig.bound("g-"), 2);
  EXPECT_THAT(rig.reason("g-3"), HasSubstr("limit of 8"));
}

TEST(Teams, TheTeammateThatLosesItsGuaranteeToAWaiterCountsAsABorrower) {
  SharedFleet fleet({.teams = {team("blue", 1)}}, 3);
  fleet.submit("mate", {.ns = "blue"});
  fleet.submit("pair", {.priority = 1, .slices = 2});
  // It holds room until kube-scheduler has tried its pods.
  for (int i = 0; i < 2; ++i)
    fleet.add(SharedFleet::pod_of("urgent", i, {.ns = "blue", .priority = 2}));
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("mate", EvictionCause::kPreemption)));
}

TEST(Teams, ABorrowerThatLosesPartOfItsClearedRoomDoesNotBecomeGuaranteed) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 3);
  fleet.submit("mate", {.ns = "red"});
  fleet.submit("other", {});
  fleet.submit("pair", {.ns = "red", .priority = 10, .slices = 2});
  for (const char* host : {"pool2-0", "pool2-1"}) {
    fleet.nodes.erase(host);
    fleet.engine->remove_node(host);
  }
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("other", EvictionCause::kPreemption)));
}

TEST(Teams, AHostThatWasFreeForAMomentProvesNothingAgainstAHigherPriority) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 0)}}, 1);
  const SharedFleet::Job borrower{.ns = "blue", .priority = 10};
  fleet.submit("borrower", borrower);
  Pod odd = SharedFleet::pod_of("owner", 1, {.ns = "red"});
  odd.rules.edit().unmodelled = {Unmodelled::Cause::kUnknownField, "it has a rule"};
  fleet.add(SharedFleet::pod_of("owner", 0, {.ns = "red"}));
  fleet.add(odd);
  fleet.filter("owner-1", {fleet.pods.at("borrower-0").node});
  fleet.filter("owner-0", {fleet.pods.at("borrower-0").node});
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Teams, AStartedGangPaysForItsWholeSliceWhileItLacksMembers) {
  SharedFleet fleet({.teams = {team("red", 0, 3)}}, 1);
  fleet.add(tpu_pool("large", "4x4"));
  fleet.add(tpu_pool("other", "2x4"));
  const SharedFleet::Job large{.ns = "red", .topology = "4x4", .hosts = 4};
  fleet.submit("large", large);
  for (const char* name : {"large-1", "large-2", "large-3"}) fleet.remove(name);
  for (int i = 1; i < 4; ++i) {
    Pod misfit = SharedFleet::pod_of("large", i, large);
    misfit.ref.uid += "-again";
    misfit.node_selector.set("disk", "none");
    fleet.add(misfit);
  }
  fleet.submit("first", {.ns = "red"});
  fleet.submit("second", {.ns = "red"});
  EXPECT_EQ(fleet.bound("first"), 2);
  EXPECT_EQ(fleet.gang("second").reason_code, "team_limit");
}

}  // namespace
}  // namespace slicepack::test
