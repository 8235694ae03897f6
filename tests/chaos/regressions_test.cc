// Faults that the seeded simulation has found, each in its smallest form.

#include <gmock/gmock.h>

#include "chaos/simulation.h"
#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

class Regression : public testing::Test, public Rig {
 protected:
  // A member of a gang without ranks, on a two-host slice.
  static PodBuilder member(const std::string& name, const std::string& gang) {
    return PodBuilder(name).tpu("2x4").gang(gang, 2);
  }
  static PodBuilder eager(const std::string& name) {
    return member(name, "g").annotate("slicepack.io/start", "as-created");
  }
  // A gang runs whole beside a free slice, and a third pod comes in calls alone.
  CallId call_ahead_of_the_watch() {
    add(tpu_pool("a", "2x4"));
    add(tpu_pool("b", "2x4"));
    add(eager("g-0"));
    add(eager("g-1"));
    schedule();

    pods["g-2"] = eager("g-2");
    return bind("g-2", filter("g-2").at(0));
  }
  static auto event_saying(const std::string& words) {
    return Field(&Announce::message, HasSubstr(words));
  }
};

TEST_F(Regression, AReplacementThatIsAheadOfTheWatchStartsNoSecondGang) {
  call_ahead_of_the_watch();
  EXPECT_EQ(bound("g-2"), 0);
  remove("g-1");
  add(eager("g-2"));
  schedule();
  EXPECT_EQ(bound("g-"), 2);
  EXPECT_EQ(slices("g-").size(), 1);
}

TEST_F(Regression, AFurtherGangStartsOnceTheWatchShowsIt) {
  call_ahead_of_the_watch();
  add(eager("g-2"));
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, AGangThatTheWatchNeverShowsTimesOut) {
  const CallId call = call_ahead_of_the_watch();
  advance(65s);
  EXPECT_THAT(answers[call], HasSubstr("dropped"));
}

TEST_F(Regression, AReplacementJoinsAGangWhoseOtherMembersHaveSucceeded) {
  add(tpu_pool("a", "2x4"));
  add(member("g-0", "g"));
  add(member("g-1", "g"));
  schedule();
  Pod done = pods.at("g-0");
  done.phase = PodPhase::kSucceeded;
  add(done);
  add(member("g-2", "g"));
  remove("g-1");
  schedule();
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, TwoStartedGangsInOneSliceDoNotDisplaceEachOther) {
  add(tpu_pool("a", "4x4"));
  add(PodBuilder("x-0").tpu("4x4").gang("x", 2).on("a-0"));
  add(PodBuilder("y-0").tpu("4x4").gang("y", 2).on("a-1"));
  add(PodBuilder("x-1").tpu("4x4").gang("x", 2));
  add(PodBuilder("y-1").tpu("4x4").gang("y", 2));
  schedule();
  EXPECT_EQ(bound(""), 4);
}

TEST_F(Regression, AStartedGangTakesAPodFromAWaitingGangOfItsWorkload) {
  add(tpu_pool("a", "2x4"));
  for (const char* name : {"g-0", "g-1", "g-2", "g-3"}) add(member(name, "g"));
  schedule();
  remove("g-0");
  schedule();
  EXPECT_EQ(bound("g-"), 2);
}

TEST_F(Regression, AStartedGangExchangesAPodThatLacksItsVolume) {
  add(tpu_pool("a", "2x4"));
  add(member("g-0", "g").annotate(keys::kAssignedGang, "g").on("a-0"));
  for (const char* name : {"g-1", "g-2"}) {
    Pod refused = member(name, "g");
    refused.unschedulable_message = "0/2 nodes are available: persistentvolumeclaim not found.";
    add(refused);
  }
  // The second pod's claim appears, so kube-scheduler calls for it.
  ignored.insert("g-1");
  schedule();
  EXPECT_EQ(bound("g-2"), 1);
}

TEST_F(Regression, AGangWaitsWhileItCannotTellWhichRackItRunsIn) {
  const Node first = NodeBuilder("first").label("rack", "1");
  add(NodeBuilder("other").label("rack", "0"));
  add(NodeBuilder("second").label("rack", "1"));
  const auto in_one_rack = [](const std::string& name) {
    return PodBuilder(name).gang("g", 2).wants(kCpu, "8").annotate("slicepack.io/topology-strategy",
                                                                   "{rack: STRICT_PACK}");
  };
  add(in_one_rack("g-0").annotate(keys::kAssignedGang, "g").on("first"));
  add(in_one_rack("g-1"));
  schedule();
  EXPECT_EQ(bound("g-1"), 0);
  EXPECT_THAT(reason("g-1"), HasSubstr("a bound member's node has vanished"));
  add(first);
  schedule();
  EXPECT_EQ(pods["g-1"].node, "second");
}

TEST_F(Regression, AGangOnSingleHostsNamesTheOneThatItLost) {
  for (const char* name : {"h0", "h1"}) add(NodeBuilder(name).tpu("singles", "2x2"));
  for (const char* name : {"g-0", "g-1"}) add(PodBuilder(name).tpu("2x2").gang("g", 2));
  schedule();
  remove_node("h1");
  EXPECT_THAT(gang("g").reason, HasSubstr("h1 has 0 of 1"));
}

TEST_F(Regression, AMemberThatFellAsleepBeforeItsGangStartedGivesUpItsHost) {
  for (const char* name : {"n0", "n1", "n2"}) add(NodeBuilder(name));
  const auto whole_node = [](const std::string& name) {
    return PodBuilder(name).gang("g", 2).wants(kCpu, "8").annotate("slicepack.io/start",
                                                                   "as-created");
  };
  Pod asleep = whole_node("g-1");
  asleep.unschedulable_message = "0/3 nodes are available: 3 Insufficient cpu.";
  ignored.insert("g-1");
  add(asleep);
  add(whole_node("g-0"));
  const std::string planned = pods["g-1"].nominated_node;
  schedule();
  ASSERT_EQ(bound("g-0"), 1);
  advance(65s);
  EXPECT_THAT(pods["g-1"].nominated_node, testing::AllOf(Not(planned), Not("")));
}

// Which slice each hold is drawn to depends on the whole cluster, so this is no smaller.
TEST(RegressionSeed, TwoHoldsDoNotChaseEachOther) {
  for (const int seed : {3150, 22810}) EXPECT_EQ(chaos::simulate(seed).violation, "");
}

TEST(RegressionSeed, VictimsThatWereNeverMarkedDoNotCountAsDraining) {
  for (const int seed : {32721, 78429}) EXPECT_EQ(chaos::simulate(seed).violation, "");
}

TEST(RegressionSeed, AStartedGangGivesUpAHostOnWhichItsMemberSleeps) {
  EXPECT_EQ(chaos::simulate(65406).violation, "");
}

TEST_F(Regression, APodDealtIntoAGangMakesWayForOneThatAnotherLeaderBound) {
  add(tpu_pool("a", "2x4"));
  engine->set_mode(Mode::kStandby, now);
  const auto running = [](const std::string& name, const std::string& node) {
    return member(name, "g").annotate(keys::kAssignedGang, "g").on(node);
  };
  add(running("g-0", "a-0"));
  for (const char* name : {"g-1", "g-2", "g-3"}) add(member(name, "g"));
  add(running("g-3", "a-1"));
  engine->set_mode(Mode::kActive, now);
  add(tpu_pool("b", "2x4"));
  schedule();
  EXPECT_EQ(bound("g-"), 4);
}

TEST_F(Regression, AStartedGangSaysThatAMemberLacksItsVolume) {
  add(tpu_pool("a", "2x4"));
  add(eager("g-0"));
  schedule();
  add(eager("g-1"));
  Pod refused = pods.at("g-1");
  refused.nominated_node.clear();
  refused.unschedulable_message = "0/2 nodes are available: persistentvolumeclaim \"v\" not found.";
  add(refused);
  const int written = nominations;
  advance(1h);
  EXPECT_THAT(events, Contains(event_saying("persistentvolumeclaim")));
  EXPECT_EQ(nominations, written);
}

TEST_F(Regression, AReplacedFirstMemberGetsItsOwnEvent) {
  add_job("j", "2x4", 2);
  advance(2min);
  events.clear();
  engine->remove_pod("j-0", now);
  pods.erase("j-0");
  add(PodBuilder("again").job("j", 0).tpu("2x4"));
  advance(2min);
  EXPECT_THAT(events, Contains(Field(&Announce::pod, Field(&PodRef::name, "again"))));
}

TEST_F(Regression, ANewLeaderDoesNotAnnounceThatAnotherLeads) {
  add_job("j", "2x4", 2);
  engine->set_mode(Mode::kStandby, now);
  advance(1min);
  engine->set_mode(Mode::kActive, now);
  settle();
  advance(1min);
  EXPECT_THAT(events, Contains(event_saying("2x4")));
  EXPECT_THAT(events, Each(Not(event_saying("another replica"))));
}

TEST_F(Regression, AWaitingCallEndsWithItsTermEvenIfTheNextHasBegun) {
  add(tpu_pool("a", "2x4"));
  add_job("j", "2x4", 2);
  const CallId call = bind("j-0", filter("j-0").at(0));
  engine->set_mode(Mode::kStandby, now);
  engine->set_mode(Mode::kActive, now);
  advance(2s);
  EXPECT_THAT(answers[call], HasSubstr("another replica"));
}

TEST_F(Regression, AGangThatStaysIncompleteLeavesTheQueue) {
  add(tpu_pool("a", "2x4"));
  add_job("first", "2x4", 2);
  schedule();
  add_job("short", "2x4", 1);
  advance(2min);
  EXPECT_EQ(gang("short").state, Phase::kIncomplete);
  remove_all("first");
  EXPECT_EQ(nominated("short"), 0);
}

TEST_F(Regression, AnInfeasibleGangStartsWhenADaemonSetsPodGoes) {
  add(NodeBuilder("n"));
  Pod daemon = PodBuilder("daemon").wants(kCpu, "4").on("n");
  daemon.permanent = true;
  add(daemon);
  for (const char* name : {"g-0", "g-1"}) add(PodBuilder(name).gang("g", 2).wants(kCpu, "3"));
  EXPECT_EQ(gang("g").state, Phase::kInfeasible);
  remove("daemon");
  schedule();
  EXPECT_EQ(bound("g-"), 2);
}

TEST_F(Regression, AGangWithoutASliceDoesNotBorrowItsSiblingsReason) {
  add(tpu_pool("a", "2x4"));
  const auto in_set = [](const std::string& name, const std::string& gang) {
    return member(name, gang)
        .annotate("slicepack.io/gang-set", "s")
        .annotate("slicepack.io/gang-set-size", "2");
  };
  add(in_set("x-0", "x").annotate(keys::kAssignedSlice, "a").on("a-0"));
  remove_node("a-1");
  add(in_set("x-1", "x"));
  for (const char* name : {"y-0", "y-1"}) add(in_set(name, "y"));
  EXPECT_EQ(gang("x").reason_code, "slice_damaged");
  EXPECT_THAT(gang("y").reason, HasSubstr("needs one whole"));
}

}  // namespace
}  // namespace slicepack::test
