#include <fmt/format.h>

#include <random>

#include "engine/dynamic_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;
using testing::UnorderedElementsAre;

TEST(Forming, AGangIsBoundOnceItsSliceIsReadyAndLabelledAndTheSliceGoesWithIt) {
  for (const bool direct : {true, false}) {
    DynamicFleet fleet({1, 3, 2}, {.direct_binding = direct});
    fleet.ask("job", "4x4x8");
    const DynamicSlice slice = fleet.slice_objects().at(0);
    EXPECT_THAT(slice.partitions, ElementsAre("c0", "c1"));
    EXPECT_EQ(slice.accelerator + " " + slice.topology + " " + slice.formed_by,
              "tpu7x 4x4x8 slicepack");
    EXPECT_THAT(slice.key, testing::MatchesRegex("[a-z][-a-z0-9]{0,48}"));

    // Forming may take longer than assembleTimeout.
    fleet.pass(2min);
    EXPECT_EQ(fleet.gang("job").reason_code, "forming");
    fleet.make_ready(slice);
    fleet.schedule();
    EXPECT_EQ(fleet.bound("job") + fleet.nominated("job"), 0);
    fleet.label(slice);
    fleet.schedule();
    EXPECT_EQ(fleet.bound("job"), 32);
    EXPECT_THAT(fleet.slices("job"), ElementsAre(slice.key));

    fleet.restart();
    fleet.pass(1h);
    EXPECT_THAT(fleet.formed(), SizeIs(1));
    fleet.finish("job");
    EXPECT_THAT(fleet.formed(), IsEmpty());
    EXPECT_EQ(fleet.slices_created, 1);
  }
}

TEST(Forming, SmallSlicesArePackedSoThatCubesStayFree) {
  DynamicFleet fleet({2, 1});
  fleet.run("quarter", "2x2x4");
  fleet.run("host", "2x2x1");
  fleet.run("pair", "2x2x2");
  fleet.run("half", "2x4x4");
  fleet.run("large", "4x4x8");
  EXPECT_THAT(fleet.formed(),
              UnorderedElementsAre("b0.4.00", "b0.1.04", "b0.2.03", "b0.8.01", "a0 a1"));
  EXPECT_THAT(fleet.running(), SizeIs(5));
}

TEST(Forming, OnlyHealthyCubesOfOneBlockAreJoined) {
  DynamicFleet fleet({2, 1});
  Node host = fleet.nodes.at("a1-3");
  host.labels.set("cloud.google.com/gke-tpu-partition-4x4x4-state", "UNHEALTHY");
  fleet.add(host);
  fleet.run("job", "4x4x8");
  EXPECT_EQ(fleet.gang("job").reason,
            "infeasible: needs one tpu7x 4x4x8 slice, formed of 2 4x4x4 partitions in one block; "
            "of 3, 2 are whole and 1 is not whole (a1 has 15 of 16: a1-3 is in an unhealthy "
            "partition); the roomiest block has 1");
  host.labels.set("cloud.google.com/gke-tpu-partition-4x4x4-state", "DEGRADED");
  fleet.add(host);
  EXPECT_THAT(fleet.formed(), ElementsAre("a0 a1"));
}

TEST(Forming, ACubeThatCannotTakeThePodsSpoilsNoOther) {
  DynamicFleet fleet({3});
  Node host = fleet.nodes.at("a1-3");
  host.taints.push_back({.key = "repair", .effect = "NoSchedule"});
  fleet.add(host);
  fleet.run("job", "4x4x8");
  EXPECT_THAT(fleet.formed(), ElementsAre("a0 a2"));
}

TEST(Forming, ASetGetsAllItsSlicesOrNone) {
  DynamicFleet fleet({3});
  fleet.run("first", "4x4x8");
  fleet.ask("set", "4x4x4", {.slices = 2});
  EXPECT_THAT(fleet.formed(), SizeIs(1));
  fleet.finish("first");
  while (fleet.formed().size() < 2 || !fleet.slice_objects()[0].ready) ASSERT_TRUE(fleet.step());
  EXPECT_EQ(fleet.bound("set"), 0);
  fleet.let_gke_act();
  EXPECT_EQ(fleet.bound("set"), 32);
}

TEST(Forming, ASliceIsReusedByTheNextWaiterAndByARestart) {
  DynamicFleet fleet({1});
  fleet.run("first", "4x4x4");
  fleet.ask("second", "4x4x4");
  fleet.finish("first");
  EXPECT_EQ(fleet.bound("second"), 16);

  Pod failed = fleet.pods.at("second-0");
  failed.phase = PodPhase::kFailed;
  fleet.add(failed);
  fleet.finish("second");
  fleet.pass(30s);
  fleet.ask("second", "4x4x4");
  EXPECT_EQ(fleet.bound("second"), 16);
  EXPECT_EQ(fleet.slices_created, 1);
}

TEST(Forming, ASliceThatFailsOrHangsIsDeletedAndAnotherIsTried) {
  for (const bool hangs : {false, true}) {
    DynamicFleet fleet({2});
    fleet.ask("job", "4x4x4");
    DynamicSlice slice = fleet.slice_objects().at(0);
    slice.failure = "SliceCreationFailed";
    hangs ? fleet.pass(3min) : fleet.put(slice);
    EXPECT_THAT(fleet.formed(), ElementsAre("a1"));
    fleet.let_gke_act();
    fleet.finish("job");
    fleet.let_gke_act();
    fleet.pass(1h);
    fleet.run("next", "4x4x4");
    EXPECT_THAT(fleet.formed(), ElementsAre("a1"));
  }
}

TEST(Forming, APartitionsFailureAndRestOutlastARestart) {
  for (const bool is_stored : {true, false}) {
    DynamicFleet fleet({1});
    fleet.ask("job", "4x4x4");
    DynamicSlice slice = fleet.slice_objects().at(0);
    slice.failure = "SliceCreationFailed";
    fleet.put(slice);
    fleet.let_gke_act();
    fleet.pass(2s);
    if (!is_stored) fleet.stored = nullptr;
    fleet.restart();
    fleet.pass(2s);
    EXPECT_EQ(fleet.slices_created, is_stored ? 1 : 2);
    fleet.pass(10s);
    fleet.let_gke_act();
    EXPECT_EQ(fleet.bound("job"), 16);
  }
}

TEST(Forming, ARefusalIsTheReasonUntilItEnds) {
  DynamicFleet fleet({1});
  fleet.slice_refusal = "denied by policy";
  fleet.ask("job", "4x4x4");
  EXPECT_EQ(fleet.gang("job").state, Phase::kWaiting);
  EXPECT_THAT(fleet.gang("job").reason,
              HasSubstr("the API server refuses the Slice: denied by policy"));
  fleet.slice_refusal.clear();
  fleet.pass(10s);
  fleet.let_gke_act();
  EXPECT_EQ(fleet.bound("job"), 16);
}

void fail_next_slice(DynamicFleet& fleet) {
  while (std::ranges::any_of(fleet.slice_objects(), &DynamicSlice::terminating)) {
    const std::vector<DynamicSlice> all = fleet.slice_objects();
    const DynamicSlice& going = *std::ranges::find_if(all, &DynamicSlice::terminating);
    if (going.ready) fleet.label(going, /*present=*/false);
    fleet.erase(CatalogKind::kSlice, going.key);
  }
  fleet.advance(45s);
  for (DynamicSlice slice : fleet.slice_objects()) {
    slice.failure = "FAILED";
    if (!slice.ready) fleet.put(slice);
  }
}

TEST(Forming, NobodyIsEvictedForAPartitionThatHasFailedOnlyTwice) {
  DynamicFleet fleet({2});
  fleet.run("low", "2x2x2");
  fleet.ask("urgent", "4x4x4", {.priority = 100});
  for (int failures = 1; failures <= 3; ++failures) {
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fail_next_slice(fleet);
    if (failures < 3) {
      EXPECT_THAT(fleet.gang("urgent").reason, HasSubstr("FAILED"));
    }
  }
  fleet.pass(1s);
  EXPECT_THAT(fleet.victims(), SizeIs(1));
}

TEST(Forming, NobodyIsEvictedWhileSlicesAreRefused) {
  DynamicFleet fleet({2});
  fleet.run("low", "2x2x2");
  fleet.slice_refusal = "denied by policy";
  fleet.ask("urgent", "4x4x4", {.priority = 100});
  fleet.pass(3min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Forming, AStarvingGangKeepsItsCubesThroughAFailure) {
  DynamicFleet fleet({2});
  fleet.run("first", "4x4x4");
  fleet.ask("large", "4x4x8");
  fleet.pass(5min);
  fleet.ask("later", "2x2x2");
  fleet.finish("first");
  fail_next_slice(fleet);
  fleet.pass(10s);
  fleet.let_gke_act();
  EXPECT_THAT(fleet.running(), ElementsAre("large"));
}

TEST(Forming, AGangKeepsItsRoomWhileGkeLabelsTheNodes) {
  const Team blue{.name = "blue", .namespaces = {"blue"}, .guaranteed = {{"tpu7x", 64}}};
  DynamicFleet fleet({1}, {.direct_binding = true, .teams = {blue}});
  fleet.ask("first", "4x4x4");
  fleet.ask("owner", "2x2x2", {.ns = "blue", .never_preempts = true});
  fleet.let_gke_act();
  EXPECT_THAT(fleet.running(), ElementsAre("first"));
}

TEST(Forming, ASetOfUnlikeShapesFillsABlock) {
  DynamicFleet fleet({5});
  for (const auto& [name, topology] : {std::pair("long", "4x4x12"), {"short", "4x4x8"}}) {
    const DynamicFleet::Job job{.terms = {{"gang-set", "both"}, {"gang-set-size", "2"}},
                                .topology = topology};
    for (int i = 0; i < *topology_chips(topology) / 4; ++i)
      fleet.add(DynamicFleet::member(name, i, job));
  }
  fleet.let_gke_act();
  EXPECT_THAT(fleet.running(), SizeIs(2));
}

TEST(Forming, ACubeWithATakenPortSpoilsNoOther) {
  DynamicFleet fleet({3});
  Pod agent = PodBuilder("agent").on("a1-3");
  agent.rules.edit().host_ports = {{.port = 8471}};
  fleet.add(agent);
  for (int i = 0; i < 32; ++i) {
    Pod pod = DynamicFleet::member("job", i, {.topology = "4x4x8"});
    pod.rules = agent.rules;
    fleet.add(pod);
  }
  fleet.let_gke_act();
  EXPECT_THAT(fleet.formed(), ElementsAre("a0 a2"));
}

TEST(Forming, APinnedGangStartsWhenAnyOfItsHostsComesFree) {
  DynamicFleet fleet({1});
  Pod rival = PodBuilder("rival").tpu("2x2x1").on("a0-1");
  rival.scheduler_name = "default-scheduler";
  fleet.add(rival);
  for (int i = 0; i < 2; ++i) {
    Pod pod = DynamicFleet::member("job", i, {.topology = "2x2x2"});
    pod.node_selector.set(keys::kHostname, fmt::format("a0-{}", i));
    fleet.add(pod);
  }
  EXPECT_THAT(fleet.formed(), IsEmpty());
  fleet.remove("rival");
  EXPECT_THAT(fleet.formed(), ElementsAre("a0.2.00"));
}

TEST(Forming, LabelsThatOutlastAnothersSliceAreNoSlice) {
  DynamicFleet fleet({1});
  fleet.label({.key = "theirs", .topology = "4x4x4", .partitions = {"a0"}});
  fleet.run("job", "4x4x4");
  EXPECT_THAT(fleet.running(), IsEmpty());
}

TEST(Forming, AGangWithAnUnknownRuleEvictsNobodyForASliceThatIsNotFormed) {
  DynamicFleet fleet({1});
  fleet.run("low", "2x2x2");
  for (int i = 0; i < 16; ++i) {
    Pod pod = DynamicFleet::member("urgent", i, {.priority = 100, .topology = "4x4x4"});
    pod.rules.edit().unmodelled = {Unmodelled::Cause::kUnknownField, "it has a new field"};
    pod.unschedulable_message = "0/16 nodes are available: 16 node(s) didn't match.";
    fleet.add(pod);
  }
  fleet.advance(1min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Forming, ASliceStaysWhileItsPodsAreOnHostsThatHaveVanished) {
  DynamicFleet fleet({1});
  fleet.run("job", "2x2x2");
  for (const char* host : {"a0-0", "a0-1"}) fleet.remove_node(host);
  EXPECT_THAT(fleet.formed(), ElementsAre("a0.2.00"));
  fleet.finish("job");
  fleet.pass(2min);
  EXPECT_THAT(fleet.formed(), IsEmpty());
}

TEST(Forming, ANewLeaderGoesOnWithASliceOrDeletesIt) {
  DynamicFleet fleet({3, 2});
  fleet.run("blocker", "4x4x8");
  fleet.ask("job", "4x4x8");
  fleet.finish("blocker");
  fleet.restart();
  fleet.let_gke_act();
  EXPECT_EQ(fleet.bound("job"), 32);
  EXPECT_THAT(fleet.formed(), SizeIs(1));

  fleet.pods.clear();
  fleet.restart();
  fleet.advance(Config().restart_grace + 1s);
  EXPECT_THAT(fleet.formed(), IsEmpty());
}

TEST(Forming, AnothersSliceIsUsedOnceReadyAndNeverDeleted) {
  DynamicFleet fleet({1});
  const DynamicSlice theirs{.key = "slicepack-lookalike",
                            .uid = "u",
                            .accelerator = "tpu7x",
                            .topology = "4x4x4",
                            .partitions = {"a0"}};
  fleet.put(theirs);
  fleet.label(theirs);
  fleet.ask("small", "2x2x2");
  fleet.ask("job", "4x4x4");
  EXPECT_THAT(fleet.running(), IsEmpty());
  fleet.make_ready(theirs);
  EXPECT_THAT(fleet.slices("job"), ElementsAre(theirs.key));
  fleet.finish("job");
  fleet.pass(1h);
  EXPECT_THAT(fleet.formed(), ElementsAre("a0"));
  EXPECT_EQ(fleet.slices_created, 0);
}

TEST(Forming, APreemptorEvictsOnlyWhatLetsItsSliceBeFormed) {
  DynamicFleet fleet({3, 1});
  fleet.run("lone", "4x4x4");
  fleet.run("kept", "4x4x4", {.priority = 200});
  fleet.run("small", "2x2x2");
  fleet.run("urgent", "4x4x8", {.priority = 100});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("small", EvictionCause::kPreemption)));
  EXPECT_THAT(fleet.formed(), SizeIs(3));
  fleet.let_victims_go();
  fleet.let_gke_act();
  EXPECT_THAT(fleet.formed(), UnorderedElementsAre("b0", "a0", "a1 a2"));
  EXPECT_EQ(fleet.bound("urgent"), 32);
}

TEST(Forming, ASliceIsNotDeletedUnderAPodThatIsStillEnding) {
  DynamicFleet fleet({2});
  fleet.run("old", "4x4x8");
  Pod last = fleet.pods.at("old-31");
  last.terminating = true;
  fleet.add(last);
  for (int i = 0; i < 31; ++i) fleet.remove("old-" + std::to_string(i));
  fleet.run("new", "4x4x4");
  EXPECT_THAT(fleet.formed(), ElementsAre("a0 a1"));
  fleet.let_victims_go();
  fleet.let_gke_act();
  EXPECT_EQ(fleet.bound("new"), 16);
}

TEST(Forming, AStarvingGangHoldsCubesAndATeamReclaimsThem) {
  const Team blue{.name = "blue", .namespaces = {"blue"}, .guaranteed = {{"tpu7x", 64}}};
  DynamicFleet fleet({2}, {.direct_binding = true, .teams = {blue}});
  fleet.run("first", "4x4x4");
  fleet.ask("large", "4x4x8");
  fleet.pass(5min);
  fleet.run("later", "2x2x2");
  EXPECT_THAT(fleet.running(), ElementsAre("first"));
  fleet.finish("first");
  fleet.let_gke_act();
  fleet.run("owner", "4x4x4", {.ns = "blue"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("large", EvictionCause::kReclaim)));
}

TEST(Forming, ExclusivePlacementByTheSliceLabelIsMetByForming) {
  DynamicFleet fleet({1});
  for (const std::string name : {"one", "two"}) {
    Pod leader =
        DynamicFleet::member(name, 0, {.terms = {{"start", "as-created"}}, .topology = "2x4x4"});
    leader.labels.set("job-key", name);
    const std::string key(keys::kDynamicSlice);
    leader.rules.edit().affinity = {{{{.key = "job-key", .values = {name}}}, key}};
    leader.rules.edit().anti_affinity = {
        {{{.key = "job-key", .op = Operator::kNotIn, .values = {name}},
          {.key = "job-key", .op = Operator::kExists}},
         key}};
    fleet.add(leader);
  }
  fleet.let_gke_act();
  EXPECT_THAT(fleet.running(), ElementsAre("one", "two"));
}

TEST(Forming, TheReasonSaysWhoMustFormTheSlice) {
  const auto reason = [](Config config, const std::string& topology) {
    Rig rig(std::move(config));
    rig.add(DynamicFleet::cube_of("a0"));
    rig.add(DynamicFleet::member("job", 0, {.topology = topology}));
    return rig.reason("job-0");
  };
  EXPECT_THAT(reason({}, "4x4x4"),
              HasSubstr("must create its Slice object, or set capacity.formSlices"));
  EXPECT_THAT(reason({.form_slices = true}, "4x4x4"), HasSubstr("cannot list and watch slices"));
  EXPECT_THAT(reason({}, "2x2x1"), HasSubstr("or set capacity.formSlices"));
  EXPECT_THAT(reason({.form_slices = true}, "8x4x4"), HasSubstr("in rising order"));
}

TEST(Forming, AWaiterHoldsThePartitionWhoseUsersAreAllThatKeepItsSliceFormed) {
  DynamicFleet fleet({1});
  fleet.run("whole", "4x4x4");
  fleet.remove("whole-15");
  Pod rival = PodBuilder("rival").wants(kTpu, "4").on("a0-15");
  rival.scheduler_name = "default-scheduler";
  fleet.add(rival);
  fleet.ask("small", "2x2x2");
  fleet.advance(std::chrono::minutes(6));
  EXPECT_THAT(fleet.gang("small").reason, HasSubstr("keeping room"));
}

TEST(Forming, AHoldLendsItsRoomWhileAPodInAnotherPartitionKeepsASliceFormed) {
  DynamicFleet fleet({2});
  fleet.run("whole", "4x4x4");
  Pod rival = PodBuilder("rival").wants(kTpu, "4").on(fleet.pods.at("whole-15").node);
  rival.scheduler_name = "default-scheduler";
  fleet.add(rival);
  fleet.finish("whole");
  fleet.ask("set", "2x4x4", {.priority = 1, .slices = 3});
  fleet.advance(std::chrono::minutes(6));
  ASSERT_THAT(fleet.engine->kept_room(), testing::SizeIs(1));
  fleet.run("guest", "2x2x2");
  EXPECT_EQ(fleet.bound("guest"), 2);
}

TEST(Forming, APinnedWaiterMindsEveryHostOfItsPartition) {
  DynamicFleet fleet({1});
  fleet.run("runs", "2x2x1");
  const std::string taken = fleet.pods.at("runs-0").node;
  ASSERT_EQ(taken, "a0-0");
  Pod last = DynamicFleet::member("last", 0, {.terms = {{"gang-size", "1"}}, .topology = "2x2x2"});
  last.node_selector.set("kubernetes.io/hostname", "a0-1");
  fleet.add(last);
  fleet.advance(std::chrono::minutes(6));
  ASSERT_EQ(fleet.engine->kept_room().size(), 1);
  Pod leaving = fleet.pods.at("runs-0");
  leaving.terminating = true;
  EXPECT_NO_THROW(fleet.add(leaving));  // The rig compares the memo with a fresh plan.
}

// The seeded simulation has slices of one partition only.
TEST(Forming, SlicesOfEverySizeComeAndGoWithoutOverlapOrLeak) {
  const std::vector<std::string> shapes{"2x2x1", "2x2x2", "2x2x4", "2x4x4",
                                        "4x4x4", "4x4x8", "4x4x12"};
  for (unsigned seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    DynamicFleet fleet({3, 1});
    for (int i = 0; i < 10; ++i) {
      const std::string& shape = shapes[random() % shapes.size()];
      fleet.ask(fmt::format("job{}", i), shape, {.priority = static_cast<int>(random() % 2)});
      for (auto steps = random() % 3; steps > 0; --steps) fleet.step();
      if (random() % 2 == 0) fleet.drain();
      if (random() % 4 == 0) fleet.restart();
    }
    while (!fleet.pods.empty()) {
      fleet.drain();
      fleet.let_gke_act();
      ASSERT_TRUE(fleet.pods.empty() || !fleet.running().empty() || !fleet.victims().empty())
          << "seed " << seed;
      for (const auto& [uid, pod] : fleet.pods) {
        if (pod.node.empty()) continue;
        EXPECT_EQ(fleet.nodes.at(pod.node).labels.get(keys::kDynamicSlice),
                  pod.annotations.get(keys::kAssignedSlice));
      }
      for (const std::string& name : fleet.running()) fleet.finish(name);
    }
    fleet.let_gke_act();
    EXPECT_THAT(fleet.slice_objects(), IsEmpty()) << "seed " << seed;
  }
}

TEST(Forming, ASliceThatFailsAsItsHostsVanishIsKeptForItsGang) {
  DynamicFleet fleet({1});
  fleet.run("job", "2x2x2");
  DynamicSlice slice = fleet.slice_objects().at(0);
  for (const char* uid : {"job-0", "job-1"}) fleet.remove_node(fleet.pods.at(uid).node);
  slice.ready = false;
  slice.failure = "FAILED";
  fleet.put(slice);
  EXPECT_EQ(fleet.formed().size(), 1);
}

TEST(Forming, AnUnhealthyCubeThatIsInNoSliceIsListedWithItsFault) {
  DynamicFleet fleet({0});
  for (Node host : DynamicFleet::cube_of("a0")) {
    host.labels.set("cloud.google.com/gke-tpu-partition-4x4x4-state", "UNHEALTHY");
    fleet.add(host);
  }
  EXPECT_EQ(fleet.engine->slices().at(0).hosts.at(0).fault, "in an unhealthy partition");
}

}  // namespace
}  // namespace slicepack::test
