// Faults that need a watch that lags, or a change of leader.

#include "chaos/regression.h"

namespace slicepack::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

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

TEST_F(Regression, AReplacementThatIsAheadOfTheWatchStartsNoFurtherGangOfAStartedSet) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  for (const char* name : {"g-0", "g-1"}) add(in_set(eager(name)));
  schedule();
  pods["g-2"] = in_set(eager("g-2"));
  bind("g-2", filter("g-2").at(0));
  EXPECT_EQ(bound("g-2"), 0);
}

TEST_F(Regression, AGangThatIsAheadOfTheWatchEvictsOnlyOnceTheWatchShowsIt) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  for (const char* name : {"g-0", "g-1"}) add(eager(name).priority(10));
  add_job("low", "2x4", 2);
  schedule();
  for (const char* name : {"g-2", "g-3"}) {
    pods[name] = eager(name).priority(10);
    filter(name);
  }
  EXPECT_EQ(terminating("low"), 0);
  for (const char* name : {"g-2", "g-3"}) add(eager(name).priority(10));
  EXPECT_EQ(terminating("low"), 2);
}

TEST_F(Regression, AStartedGangTakesAReplacementFromAGangThatIsInDoubt) {
  add(NodeBuilder("n"));
  for (const char* name : {"g-0", "g-1"}) add(on_cpus(name, 2, 1));
  schedule();
  for (const char* name : {"g-2", "g-3"}) {
    pods[name] = on_cpus(name, 2, 1);
    filter(name);
  }
  remove("g-1");
  EXPECT_EQ(gang("g").present, 2);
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

TEST_F(Regression, APodThatOnlyCallsHaveShownHoldsBackAnIncompleteGangBehindIt) {
  add(tpu_pool("c", "2x4"));
  call_ahead_of_the_watch();
  for (const char* name : {"g-3", "g-4"}) add(eager(name));
  schedule();
  EXPECT_EQ(bound("g-4"), 0);
  add(eager("g-2"));
  schedule();
  EXPECT_EQ(bound("g-4"), 1);
}

TEST_F(Regression, ARelocationThatAwaitsItsDryRunHoldsNothingOnStandby) {
  for (const char* pool : {"a", "b"}) add(tpu_pool(pool, "2x4"));
  for (int i = 0; i < 2; ++i) {
    add(PodBuilder(fmt::format("j-{}", i))
            .job("j", i)
            .tpu("2x4")
            .annotate("slicepack.io/relocate-after", "1m"));
  }
  schedule();
  remove_node("a-1");
  now += 2min;
  ASSERT_THAT(engine->settle(now), Contains(testing::VariantWith<DryRun>(testing::_)));
  engine->set_mode(Mode::kStandby, now);
  EXPECT_THAT(engine->kept_room(),
              Not(Contains(Field(&KeptRoom::kind, KeptRoom::Kind::kRelocationHold))));
}

// The bound pod may be the replacement for the one that the watch then shows.
TEST_F(Regression, NoFurtherGangStartsWhileTheWatchHasNotShownABoundMember) {
  add(tpu_pool("a", "2x4"));
  add(tpu_pool("b", "2x4"));
  add(eager("g-0"));
  schedule();
  bindings_lag = true;
  pods["g-2"] = eager("g-2");
  bind("g-2", filter("g-2").at(0));
  ASSERT_EQ(bound("g-2"), 1);
  add(eager("g-1"));
  schedule();
  EXPECT_EQ(slices("g-").size(), 1);
}

TEST_F(Regression, AReplacementThatIsAheadOfTheWatchJoinsItsSucceededSibling) {
  add(NodeBuilder("cpu").has(kCpu, "8"));
  for (const char* name : {"g-0", "g-1", "g-2", "g-3"}) add(on_cpus(name, 2, 1));
  schedule();
  for (const char* name : {"g-0", "g-1"}) remove(name);
  Pod done = pods.at("g-2");
  done.phase = PodPhase::kSucceeded;
  add(done);
  pods["g-4"] = on_cpus("g-4", 2, 1);
  filter("g-4");
  remove("g-3");
  add(pods.at("g-4"));
  schedule();
  EXPECT_EQ(bound("g-4"), 1);
}

TEST_F(Regression, ALateCallForAPodThatWasDeletedBeforeARestartCompletesNoGang) {
  add(tpu_pool("a", "2x4"));
  add(member("g-0", "g"));
  const Pod deleted = pods.at("g-0");
  advance(1h);
  remove("g-0");
  restart();
  pods["g-0"] = deleted;
  filter("g-0");
  pods.erase("g-0");
  add(member("g-1", "g"));
  EXPECT_THAT(gang("g").members, testing::SizeIs(1));
}

}  // namespace
}  // namespace slicepack::test
