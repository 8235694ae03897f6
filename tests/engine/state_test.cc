// What is stored and when, what a new process makes of it, and new settings in a running one.

#include "engine/shared_fleet.h"
#include "model/digest.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Pair;

TEST(StoredState, ARestartAfterAReclaimEvictsNobody) {
  SharedFleet fleet({.teams = {team("red", 1), team("blue", 0)}}, 2);
  fleet.submit("borrower", {.ns = "blue", .priority = 3, .slices = 2});
  fleet.submit("small", {.ns = "red", .priority = 1});
  fleet.submit("large", {.ns = "red", .priority = 2, .slices = 2});
  fleet.let_victims_go();
  fleet.submit("again", {.ns = "blue", .priority = 3, .slices = 2});
  for (const bool is_lost : {false, true}) {
    if (is_lost) fleet.stored = nullptr;
    fleet.restart();
    fleet.pass(1h);
    EXPECT_THAT(fleet.running(), ElementsAre("small"));
    EXPECT_EQ(fleet.evictions, 1);
  }
}

TEST(StoredState, AWorkloadWhosePodsWentUnseenKeepsItsSlice) {
  SharedFleet fleet({}, 1);
  fleet.submit("job", {});
  fleet.submit("rival", {});
  fleet.pass(1s);
  for (const char* uid : {"job-0", "job-1"}) fleet.pods.erase(uid);
  fleet.restart();
  fleet.pass(30s);
  EXPECT_THAT(fleet.running(), IsEmpty());
  fleet.pass(31s);
  EXPECT_THAT(fleet.running(), ElementsAre("rival"));
}

TEST(StoredState, AGangThatLacksPodsKeepsItsSliceIfAMemberWentUnseen) {
  for (const bool goes_unseen : {false, true}) {
    SharedFleet fleet({}, 1);
    fleet.submit("job", {});
    fleet.submit("rival", {});
    fleet.remove("job-1");
    fleet.pass(5s);
    if (goes_unseen) fleet.pods.erase("job-0");
    fleet.restart();
    if (!goes_unseen) fleet.remove("job-0");
    fleet.pass(30s);
    EXPECT_EQ(fleet.bound("rival"), goes_unseen ? 0 : 2);
  }
}

TEST(StoredState, ASinglePodThatWaitsKeepsItsHold) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "8"), NodeBuilder("b").has(kGpu, "8")});
  rig.add(PodBuilder("one").wants(kGpu, "4").on("a"));
  for (const char* name : {"two", "three"}) rig.add(PodBuilder(name).wants(kGpu, "4").on("b"));
  rig.add(PodBuilder("large").wants(kGpu, "8"));
  rig.schedule();
  rig.advance(10min);
  rig.pods["small"] = PodBuilder("small").wants(kGpu, "4");
  rig.pods["small"].created = rig.now;
  rig.restart();
  rig.schedule();
  EXPECT_EQ(rig.bound("small"), 0);
}

TEST(StoredState, TheHostsThatKubeSchedulerHasAcceptedOutlastARestart) {
  for (const bool is_stored : {true, false}) {
    SharedFleet fleet({.preemption = false, .incomplete_timeout = 1min}, 1);
    fleet.submit("part", {});
    fleet.remove("part-1");
    for (int i = 0; i < 2; ++i) {
      Pod pod = SharedFleet::pod_of("job", i, {.priority = 1});
      pod.rules.edit().unmodelled = {Unmodelled::Cause::kUnknownField, "it has an unknown field"};
      pod.unschedulable_message = "0/2 nodes are available: 2 Insufficient google.com/tpu.";
      fleet.add(pod);
    }
    fleet.schedule();
    fleet.pass(30s);
    state::State stored = *fleet.stored;
    if (!is_stored) stored.proofs.clear();
    fleet.stored = std::make_shared<const state::State>(stored);
    fleet.restart();
    fleet.advance(2min);  // kube-scheduler does not call again.
    EXPECT_EQ(fleet.terminating("part"), is_stored ? 1 : 0);
  }
}

TEST(StoredState, AnEvictionWaitsForTheStoreButNotForEver) {
  SharedFleet fleet({}, 2);
  fleet.save_result = WriteResult::kUnknown;
  for (const char* name : {"a", "b"}) fleet.submit(name, {});
  EXPECT_THAT(fleet.running(), ElementsAre("a", "b"));
  fleet.submit("high", {.priority = 1});
  fleet.pass(9s);
  EXPECT_EQ(fleet.evictions, 0);
  fleet.pass(2s);
  EXPECT_EQ(fleet.evictions, 1);
}

TEST(StoredState, OnlyUsageChangesAtRest) {
  SharedFleet fleet({}, 1);
  for (const char* name : {"runs", "waits"}) fleet.submit(name, {});
  fleet.pass(10min);
  state::State expected = *fleet.stored;
  fleet.pass(1h);
  expected.saved_at = fleet.stored->saved_at;
  expected.usage = fleet.stored->usage;
  EXPECT_EQ(*fleet.stored, expected);
}

TEST(Reload, ANewGuaranteeEvictsOnlyWhatItCallsFor) {
  SharedFleet fleet({.teams = {team("red", 0), team("blue", 3)}}, 3);
  for (const char* name : {"a", "b", "c"}) fleet.submit(name, {.ns = "blue"});
  for (const char* name : {"one", "two"}) fleet.submit(name, {.ns = "red"});
  fleet.configure({.teams = {team("red", 0), team("blue", 0, 1)}});
  EXPECT_EQ(fleet.evictions, 0);
  fleet.configure({.teams = {team("red", 1), team("blue", 2)}});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("c", EvictionCause::kReclaim)));
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("a", "b", "one"));
}

TEST(Reload, AHoldEndsWithTheGuaranteeThatGaveIt) {
  SharedFleet fleet({.teams = {team("red", 2), team("blue", 1)}}, 2);
  fleet.submit("kept", {.ns = "blue"});
  fleet.submit("set", {.ns = "red", .slices = 2});
  ASSERT_EQ(fleet.engine->kept_room().size(), 1);
  fleet.configure({.teams = {team("red", 0), team("blue", 1)}});
  EXPECT_THAT(fleet.engine->kept_room(), IsEmpty());
}

TEST(Reload, AnAcceleratorThatNoNodeHasIsReportedOnceWithTheNearest) {
  SharedFleet fleet({}, 1);
  fleet.configure({.teams = {{.name = "red", .namespaces = {"red"}, .limit = {{"tpu-v6e", 16}}}}});
  fleet.add(tpu_pool("more", "2x4"));
  EXPECT_THAT(fleet.unknown_accelerators, ElementsAre(Field(&UnknownAccelerator::nearest, kV6e)));
}

TEST(StoredState, AFailureJustBeforeACrashStillShowsARestart) {
  for (const bool is_stored : {false, true}) {
    SharedFleet fleet({}, 1);
    fleet.submit("job", {});
    fleet.submit("rival", {});
    fleet.pass(1s);
    fleet.pods.at("job-0").phase = PodPhase::kFailed;
    if (is_stored) {
      fleet.add(fleet.pods.at("job-0"));
      fleet.remove("job-0");
      fleet.pass(1s);
    }
    fleet.restart();
    fleet.remove_all("job-");
    fleet.pass(30s);
    EXPECT_THAT(fleet.running(), IsEmpty());
  }
}

TEST(StoredState, ASinglePodThatWasAboutToStartKeepsItsPlace) {
  Rig rig({.starvation_timeout = 1s});
  rig.add(NodeBuilder("a").has(kGpu, "8"));
  rig.add(PodBuilder("runs").wants(kGpu, "8").on("a"));
  for (const char* name : {"first", "second"}) {
    rig.add(PodBuilder(name).wants(kGpu, "8"));
    rig.schedule();
    rig.advance(2s);
  }
  rig.remove("runs");
  ASSERT_EQ(rig.nominated("first"), 1);
  rig.restart();
  rig.schedule();
  EXPECT_EQ(rig.bound("first"), 1);
}

TEST(StoredState, RoomThatIsReservedOutlastsAShutdown) {
  SharedFleet fleet({.teams = {team("red", 0), team("blue", 0)}}, 2);
  fleet.submit("runs", {.ns = "red"});
  fleet.ignored = {"slow-1"};
  fleet.submit("slow", {.ns = "red"});
  fleet.submit("rival", {.ns = "blue"});
  fleet.engine->set_mode(Mode::kStopping, fleet.now);
  fleet.settle();
  fleet.ignored.clear();
  fleet.restart();
  fleet.pass(1s);
  EXPECT_THAT(fleet.running(), ElementsAre("runs", "slow"));
}

TEST(StoredState, OldStateRevivesNoWorkloadWhoseRoomIsInUse) {
  SharedFleet fleet({.teams = {team("red", 1)}}, 1);
  fleet.submit("ended", {.ns = "red"});
  fleet.pass(1s);
  const auto old = fleet.stored;
  fleet.finish("ended");
  fleet.submit("runs", {.ns = "red"});
  fleet.submit("urgent", {.priority = 1});
  fleet.stored = old;
  fleet.restart();
  EXPECT_EQ(fleet.gang("runs").standing, "guaranteed");
}

TEST(StoredState, AGangThatOnceHadABindingRefusedStillCountsAsWhole) {
  SharedFleet fleet({}, 1);
  fleet.binding_results = {WriteResult::kDone, WriteResult::kRefused};
  fleet.submit("job", {});
  fleet.pass(5s);
  ASSERT_EQ(fleet.bound("job-"), 2);
  fleet.submit("rival", {});
  fleet.pass(1s);
  for (const char* uid : {"job-0", "job-1"}) fleet.pods.erase(uid);
  fleet.restart();
  fleet.pass(30s);
  EXPECT_THAT(fleet.running(), IsEmpty());
}

TEST(StoredState, AGangThatWaitsForItsOwnPodToGoIsNotOverdueAfterARestart) {
  SharedFleet fleet({.incomplete_timeout = 1min}, 1);
  fleet.submit("job", {});
  fleet.submit("waiter", {.priority = 1, .never_preempts = true});
  fleet.pass(10min);
  Pod old = fleet.pods.at("job-1");
  old.terminating = true;
  old.grace_ends = fleet.now + 1h;
  fleet.add(old);
  Pod again = SharedFleet::pod_of("job", 1, {});
  again.ref = {"default", "job-again", "job-again"};
  fleet.add(again);
  fleet.pass(5min);
  ASSERT_THAT(fleet.victims(), IsEmpty());
  fleet.restart();
  fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(StoredState, ANewProcessChoosesTheSameOfEqualVictims) {
  std::set<std::string> victims;
  for (const bool restarts : {false, true}) {
    Rig rig;
    rig.add(NodeBuilder("n").has(kGpu, "8"));
    for (const char* name : {"z", "a"}) rig.add(PodBuilder(name).wants(kGpu, "4").on("n"));
    if (restarts) rig.restart();
    rig.add(PodBuilder("high").wants(kGpu, "4").priority(1));
    rig.schedule();
    ASSERT_EQ(rig.terminating(""), 1);
    victims.insert(rig.terminating("a") == 1 ? "a" : "z");
  }
  EXPECT_EQ(victims.size(), 1);
}

TEST(StoredState, MembersToComeKeepTheirVerySpots) {
  Rig rig;
  rig.add({NodeBuilder("a").has(kGpu, "4"), NodeBuilder("b").has(kGpu, "4")});
  rig.add(PodBuilder("first").wants(kGpu, "1").on("a"));
  rig.add(PodBuilder("second").wants(kGpu, "2").on("b"));
  rig.add(
      PodBuilder("g-0").gang("g", 5).wants(kGpu, "1").annotate("slicepack.io/start", "as-created"));
  rig.schedule();
  for (const char* uid : {"first", "second"}) rig.remove(uid);
  rig.add(PodBuilder("large").wants(kGpu, "3"));
  rig.schedule();
  rig.advance(2s);
  ASSERT_EQ(rig.bound("large"), 0);
  rig.restart();
  rig.schedule();
  EXPECT_EQ(rig.bound("large"), 0);
}

// The rest of the gang is often about to leave too, so nothing moves for the first moments.
TEST(StoredState, AGangThatHasJustLostAMemberStaysPut) {
  for (const bool restarts : {false, true}) {
    Rig rig;
    rig.add({NodeBuilder("a").has(kGpu, "1"), NodeBuilder("b").has(kGpu, "1")});
    for (const char* name : {"g-0", "g-1"}) rig.add(PodBuilder(name).gang("g", 2).wants(kGpu, "1"));
    rig.schedule();
    rig.add(NodeBuilder("c").has(kGpu, "1"));
    rig.advance(2s);
    Pod leaving = rig.pods.at("g-1");
    leaving.terminating = true;
    rig.add(leaving);
    if (restarts) rig.restart();
    rig.add(PodBuilder("other").wants(kGpu, "1"));
    rig.schedule();
    EXPECT_EQ(rig.bound("other"), 1) << restarts;
  }
}

TEST(StoredState, AFailedPodThatWasReplacedLongAgoIsNoSignOfARestart) {
  Rig rig;
  rig.add(tpu_pool("a", "2x4"));
  rig.add_job("old", "2x4", 2);
  rig.schedule();
  rig.advance(1min);
  Pod failed = rig.pods.at("old-1");
  failed.phase = PodPhase::kFailed;
  rig.add(failed);
  rig.add(PodBuilder("old-again").tpu("2x4").job("old", 1));
  rig.schedule();
  rig.add_job("next", "2x4", 2);
  rig.advance(1min);

  for (const char* name : {"old-0", "old-again"}) rig.pods.at(name).terminating = true;
  rig.restart();
  rig.drain();
  rig.schedule();
  EXPECT_EQ(rig.bound("next"), 2);
}

TEST(StoredState, ASetThatLosesAHostKeepsTheSameRoomForItsMissingPodsAfterARestart) {
  const auto others_bound = [](bool restarts) {
    Rig rig;
    for (const char* name : {"a", "b", "c", "d"}) rig.add(NodeBuilder(name).has(kGpu, "1"));
    rig.add(PodBuilder("g-0")
                .gang("g", 2)
                .wants(kGpu, "1")
                .annotate("slicepack.io/start", "as-created")
                .annotate("slicepack.io/gang-set", "s")
                .annotate("slicepack.io/gang-set-size", "2"));
    rig.schedule();
    rig.advance(2s);
    rig.remove_node("b");
    if (restarts) rig.restart();
    rig.add(PodBuilder("other").wants(kGpu, "1"));
    rig.schedule();
    return rig.bound("other");
  };
  EXPECT_EQ(others_bound(true), others_bound(false));
}

TEST(StoredState, ReservedRoomIsAsSafeAfterARestart) {
  for (const bool restarts : {false, true}) {
    SharedFleet fleet({}, 1);
    fleet.ignored = {"slow-1"};
    fleet.submit("slow", {});
    fleet.submit("polite", {.priority = 1, .never_preempts = true});
    fleet.pass(1s);
    if (restarts) fleet.restart();
    fleet.ignored.clear();
    fleet.pass(1s);
    EXPECT_THAT(fleet.running(), ElementsAre("slow")) << restarts;
  }
}

TEST(StoredState, GangsWithoutRanksKeepTheirPlacesUnderNewNumbers) {
  SharedFleet fleet({}, 1);
  const auto add_replicas = [&fleet](const std::string& name) {
    fleet.advance(1s);
    for (const char* each : {"-0", "-1"})
      fleet.add(PodBuilder(name + each).owner("ReplicaSet", "server").tpu("2x4"));
    fleet.schedule();
  };
  add_replicas("first");
  add_replicas("second");
  fleet.submit("job", {.priority = 1});
  fleet.let_victims_go();
  fleet.advance(5min);
  fleet.submit("rival", {});
  add_replicas("third");
  fleet.pass(1s);
  fleet.restart();
  fleet.finish("job");
  EXPECT_THAT(fleet.running(), ElementsAre("second"));
}

TEST(StoredState, GangsWithoutRanksKeepTheirPlacesIfTheirPodsAreDealtOtherwise) {
  SharedFleet fleet({.starvation_timeout = 1h}, 2);
  const auto add_replica = [&fleet](const char* name) {
    fleet.advance(1s);
    fleet.add(PodBuilder(name).owner("ReplicaSet", "server").tpu("2x4"));
  };
  fleet.submit("job", {.slices = 2});
  for (const char* name : {"server-a", "server-b", "server-c", "server-d"}) add_replica(name);
  fleet.submit("rival", {});
  fleet.remove("server-c");
  add_replica("server-e");
  fleet.remove("server-d");
  add_replica("server-f");
  fleet.pass(2s);

  // As if the gangs had been b with f, and a with e.
  const auto key_of = [](std::string_view uid) { return Digest().add(uid).value(); };
  state::State stored = *fleet.stored;
  for (const auto& [was, is] : {std::pair("server-a", "server-b"), {"server-e", "server-a"}}) {
    const auto record = std::ranges::find(stored.groups, key_of(was), &state::Group::pod);
    ASSERT_NE(record, stored.groups.end());
    record->pod = key_of(is);
  }
  fleet.stored = std::make_shared<state::State>(stored);
  fleet.restart();
  fleet.finish("job");
  EXPECT_THAT(fleet.running(), ElementsAre("server"));
}

TEST(StoredState, AGangWithoutRanksKeepsItsPlaceIfItsOldestPodIsDealtToAStartedGang) {
  SharedFleet fleet({.starvation_timeout = 1h}, 2);
  const auto add_replica = [&fleet](const char* name) {
    fleet.advance(1s);
    fleet.add(PodBuilder(name).owner("ReplicaSet", "server").tpu("2x4"));
  };
  fleet.submit("job", {});
  for (const char* name : {"server-a", "server-b"}) add_replica(name);
  fleet.schedule();
  fleet.nodes.at("pool1-1").cordoned = true;
  fleet.engine->put_node(fleet.nodes.at("pool1-1"));
  fleet.remove("server-b");
  for (const char* name : {"server-c", "server-d", "server-e"}) add_replica(name);
  fleet.submit("rival", {});
  for (const char* name : {"server-f", "server-g"}) add_replica(name);
  // The started gang takes g in its place. A new process gives it h.
  fleet.remove("server-c");
  add_replica("server-h");
  fleet.pass(2s);
  fleet.restart();
  fleet.finish("job");
  EXPECT_THAT(fleet.running(), testing::Not(testing::Contains("rival")));
}

TEST(StoredState, ANewProcessFillsAStartedGangWithTheYoungestPod) {
  SharedFleet fleet({}, 1);
  for (const char* name : {"server-a", "server-b", "server-c", "server-d", "server-e"}) {
    fleet.advance(1s);
    fleet.add(PodBuilder(name).owner("ReplicaSet", "server").tpu("2x4"));
    fleet.schedule();
  }
  fleet.pods.erase("server-b");
  fleet.restart();
  fleet.pass(1s);
  EXPECT_EQ(fleet.bound("server-e"), 1);
}

TEST(StoredState, AHoldStaysWhereItIsThoughANewProcessListsPodsInAnotherOrder) {
  Rig rig({.starvation_timeout = 10min});
  const auto gpus = [](const char* name, const char* count) {
    return PodBuilder(name).wants(kGpu, count);
  };
  for (const char* name : {"m", "n"}) rig.add(NodeBuilder(name).has(kGpu, "4"));
  for (const char* name : {"gang-0", "gang-1"}) rig.add(gpus(name, "4").gang("gang", 2));
  rig.schedule();
  rig.add(NodeBuilder("shared").has(kGpu, "4"));
  rig.add(gpus("large", "2").on("shared"));
  for (const char* name : {"a", "b"}) rig.add(gpus(name, "1").on("shared"));
  rig.add(gpus("waiter", "2"));
  rig.schedule();
  rig.advance(11min);
  const auto held = [&rig] { return rig.engine->kept_room().at(0).spots.at(0).node; };
  const std::string before = held();
  rig.restart();
  EXPECT_EQ(held(), before);
}

TEST(StoredState, AHoldStaysAwayFromAGangWhoseEvictionWasRefusedToAnother) {
  SharedFleet fleet({}, 3);
  for (const char* name : {"first", "second"}) fleet.submit(name, {.priority = 1});
  fleet.submit("guarded", {});
  fleet.undeletable = {"guarded-0"};
  fleet.submit("high", {.priority = 1});
  fleet.finish("high");
  fleet.submit("set", {.priority = 1, .slices = 2});
  fleet.pass(10min);
  const auto is_held = [&fleet] {
    return std::ranges::contains(fleet.engine->kept_room().at(0).spots, "pool2-0",
                                 &KeptRoom::Spot::node);
  };
  ASSERT_FALSE(is_held());
  fleet.restart();
  EXPECT_FALSE(is_held());
}

TEST(StoredState, ASetThatHasLostASliceMeanwhileKeepsItsOthers) {
  SharedFleet fleet({}, 5);
  for (const char* name : {"one", "two"}) fleet.submit(name, {});
  fleet.add(SharedFleet::pod_of("set", 0, {.slices = 3, .terms = {{"start", "as-created"}}}));
  fleet.schedule();
  for (const char* name : {"one", "two"}) fleet.finish(name);
  fleet.pass(1s);
  fleet.nodes.at("pool4-0").cordoned = true;
  fleet.restart();
  EXPECT_EQ(fleet.engine->slices()[3].state, SliceState::kReserved);
}

TEST(StoredState, ABurstOfChangesIsStoredAsOne) {
  SharedFleet fleet({}, 2);
  for (const char* name : {"a", "b"}) fleet.submit(name, {});
  fleet.pass(10s);
  const auto before = fleet.stored;
  fleet.remove_all("a-");
  EXPECT_EQ(fleet.stored, before);
  fleet.remove_all("b-");
  fleet.pass(200ms);
  EXPECT_THAT(fleet.stored->groups, IsEmpty());
}

TEST(StoredState, AReservationOutlastsARestartThoughAHigherTierHoldsTheRoom) {
  SharedFleet fleet({.stores_state = true}, 2);
  fleet.submit("runs", {});
  fleet.ignored = {"reserved-0", "reserved-1"};
  fleet.submit("reserved", {});
  const auto slices = fleet.gang("reserved").slices;
  ASSERT_EQ(slices.size(), 1);
  Config config{.starvation_timeout = 1s, .stores_state = true};
  fleet.configure(config);
  fleet.submit("high", {.priority = 9, .slices = 2, .never_preempts = true});
  fleet.pass(5s);
  ASSERT_THAT(fleet.gang("high").reason, testing::HasSubstr("keeping room"));
  fleet.restart();
  EXPECT_EQ(fleet.gang("reserved").slices, slices);
}

}  // namespace
}  // namespace slicepack::test
