#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// Team a books slices. Team b is guaranteed the whole fleet. Pods have a grace period of 30 s.
class BookedFleet : public FailingFleet {
 public:
  explicit BookedFleet(int slices) : FailingFleet(slices, {.stores_state = true}) {
    configure(config);
  }

  void book(int slices, std::optional<Duration> from_now = {}, Duration length = 1h,
            const std::string& team = "a") {
    Booking booking{"for-" + team, team, std::string(kV6e), "2x4", slices};
    if (from_now) {
      booking.start = now + *from_now;
      booking.end = *booking.start + length;
    }
    config.bookings.push_back(booking);
    configure(config);
    schedule();
  }

  void run_with_grace(const std::string& name, Duration period, const std::string& ns = "b",
                      const std::map<std::string, std::string>& terms = {}) {
    for (const int index : {0, 1}) {
      Pod pod = pod_of(name, index, {.ns = ns, .terms = terms});
      pod.grace_period = period;
      add(pod);
    }
    schedule();
  }

  [[nodiscard]] BookingStatus booking(size_t index = 0) const {
    return engine->bookings().at(index);
  }

  Config config{.teams = {team("a", 0, 0), team("b", 9), team("c", 0)}, .stores_state = true};
};

TEST(Bookings, AStandingOneIsLentUntilItsTeamComesAndBeatsAnyGuarantee) {
  BookedFleet fleet(2);
  fleet.book(1);
  for (const char* name : {"x", "y"}) fleet.run(name, {.ns = "b", .priority = 100});
  EXPECT_THAT(fleet.running(), ElementsAre("x", "y"));
  const std::string chosen = fleet.booking().slices.at(0);

  for (const char* name : {"first", "second"}) fleet.run(name, {.ns = "a"});
  ASSERT_THAT(fleet.victims(), ElementsAre(Pair(testing::_, EvictionCause::kBooking)));
  fleet.replace_pods(fleet.victims().begin()->first);
  EXPECT_THAT(fleet.slices_of("first"), ElementsAre(chosen));
  EXPECT_EQ(fleet.gang("first").standing, "booked");
  EXPECT_EQ(fleet.gang("first").booking, "for-a");
  EXPECT_EQ(fleet.booking().used, 1);
  EXPECT_THAT(fleet.gang("second").reason, HasSubstr("too few are left for this gang"));
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Bookings, VictimsGoAsLateAsTheirGracePeriodsAllow) {
  for (const bool crashes : {false, true}) {
    BookedFleet fleet(2);
    fleet.run_with_grace("slow", 10min);
    fleet.run_with_grace("quick", 30s);
    fleet.run("set", {.ns = "a", .slices = 2});
    fleet.book(2, 1h);
    EXPECT_THAT(fleet.gang("set").reason,
                HasSubstr("booking for-a gives team a 2 such slices from"));
    fleet.pass(49min + 54s);
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fleet.pass(1s);
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("slow", EvictionCause::kBooking)));
    fleet.let_victims_go();
    fleet.run("filler", {.ns = "b"});
    if (crashes) fleet.restart();
    fleet.pass(9min + 28s);
    EXPECT_THAT(fleet.running(), ElementsAre("quick"));
    fleet.pass(1s);
    fleet.let_victims_go();
    EXPECT_THAT(fleet.running(), ElementsAre("set"));
  }
}

TEST(Bookings, AGangEvictsSoonerThanWaitForPodsThatAreSlowToEnd) {
  for (const auto& [left, victims] : {std::pair(1min, 0), std::pair(20min, 1)}) {
    BookedFleet fleet(3);
    for (const char* name : {"slow", "slow2", "other"}) fleet.run(name, {.ns = "c"});
    fleet.book(1);
    for (const char* uid : {"slow-0", "slow-1", "slow2-0", "slow2-1"}) {
      Pod pod = fleet.pods.at(uid);
      pod.terminating = true;
      pod.grace_ends = fleet.now + left;
      fleet.add(pod);
    }
    fleet.run("booked", {.ns = "a"});
    EXPECT_EQ(fleet.victims().size(), victims);
  }
}

TEST(Bookings, OneThatNobodyUsesEvictsNobody) {
  BookedFleet fleet(1);
  fleet.run("guest", {.ns = "c"});
  fleet.book(1, 1min);
  fleet.pass(2h);
  EXPECT_THAT(fleet.running(), ElementsAre("guest"));
  EXPECT_THAT(fleet.engine->bookings(), IsEmpty());
}

TEST(Bookings, WhenOneEndsItsGangsRunOnAtTheirOrdinaryTier) {
  BookedFleet fleet(1);
  fleet.book(1, 0s);
  fleet.run("job", {.ns = "a"});
  fleet.pass(2h);
  EXPECT_EQ(fleet.gang("job").standing, "borrowed");
  EXPECT_THAT(fleet.running(), ElementsAre("job"));
  fleet.run("owner", {.ns = "b"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("job", EvictionCause::kReclaim)));
}

TEST(Bookings, ABookedGangUsesNoGuaranteeAndOtherShapesAreNotBooked) {
  BookedFleet fleet(2);
  fleet.add(tpu_pool("large", "4x4"));
  fleet.config.teams[0] = team("a", 1);
  fleet.book(1);
  for (const char* name : {"first", "second"}) fleet.run(name, {.ns = "a"});
  fleet.run("other", {.ns = "a", .topology = "4x4", .hosts = 4});
  EXPECT_EQ(fleet.gang("first").standing, "booked");
  EXPECT_EQ(fleet.gang("second").standing, "guaranteed");
  EXPECT_EQ(fleet.gang("other").standing, "borrowed");
}

TEST(Bookings, AHigherPriorityTakesATeammatesPlaceAndNoFurtherSlice) {
  BookedFleet fleet(2);
  fleet.book(1);
  fleet.run("low", {.ns = "a"});
  fleet.run("other", {.ns = "b"});
  fleet.run("high", {.ns = "a", .priority = 10});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("low", testing::_)));
}

TEST(Bookings, ASliceThatBreaksIsReplaced) {
  BookedFleet fleet(2);
  fleet.book(1);
  fleet.run("job", {.ns = "a"});
  fleet.run("other", {.ns = "b"});
  fleet.set_ready("pool0-1", false);
  EXPECT_THAT(fleet.booking().slices, ElementsAre("pool1"));
  fleet.pass(2min);
  fleet.replace_pods("other");
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
  EXPECT_EQ(fleet.gang("job").standing, "booked");
}

TEST(Bookings, TakeTheSlicesThatAreCheapestToDrain) {
  BookedFleet fleet(2);
  fleet.book(1, 1h);
  fleet.run("owner", {.ns = "b"});
  fleet.run("borrower", {.ns = "c"});
  EXPECT_THAT(fleet.booking().slices, testing::ElementsAreArray(fleet.slices_of("borrower")));
}

TEST(Bookings, SayWhyTheyAreAtRisk) {
  BookedFleet fleet(2);
  fleet.book(2, 1h);
  fleet.book(2, 2h, 1h, "c");
  EXPECT_EQ(fleet.booking(0).risk + fleet.booking(1).risk, "");
  fleet.book(1, 90min, 1min, "b");
  EXPECT_THAT(fleet.booking(1).risk, HasSubstr("it clashes with for-a, which leaves 0"));
  fleet.set_ready("pool0-1", false);
  EXPECT_EQ(fleet.booking().risk,
            "it needs 2 whole slices of tpu-v6e-slice 2x4, and the fleet has 1");
  fleet.set_ready("pool0-1", true);
  Pod foreign = PodBuilder("foreign").tpu("2x4").on("pool1-0");
  foreign.scheduler_name = "default-scheduler";
  fleet.add(foreign);
  EXPECT_EQ(fleet.booking().risk, "another scheduler's pod uses slice pool1");
  fleet.remove("foreign");
  EXPECT_EQ(fleet.booking().risk, "");
}

TEST(Bookings, OneOfGpusIsToldThatOnlyTpusCanBeBooked) {
  BookedFleet fleet(1);
  fleet.add(
      NodeBuilder("gpu").has(kGpu, "8").label("cloud.google.com/gke-accelerator", "nvidia-l4"));
  fleet.config.bookings = {{"gpus", "a", "nvidia-l4", "2x4", 1}};
  fleet.configure(fleet.config);
  fleet.schedule();
  EXPECT_THAT(fleet.booking().risk, HasSubstr("only TPU slices can be booked"));
}

TEST(Bookings, AMistypedAcceleratorGetsTheNearestName) {
  BookedFleet fleet(1);
  fleet.config.bookings = {{"typo", "a", "tpu-v6e", "2x4", 1}};
  fleet.configure(fleet.config);
  fleet.schedule();
  EXPECT_THAT(fleet.booking().risk, HasSubstr("the nearest accelerator is tpu-v6e-slice"));
}

TEST(Bookings, TwoOfOverlappingShapesAreBothMetWhateverTheirNames) {
  for (const auto& [divisible, plain] : {std::pair("p", "q"), {"q", "p"}}) {
    for (const char* large : {"a-large", "z-large"}) {
      BookedFleet fleet(0);
      for (int i = 0; Node node : tpu_pool(divisible, "4x4")) {
        node.labels.set("cloud.google.com/gke-tpu-slice-2x4-id", "half" + std::to_string(i++ / 2));
        fleet.add(node);
      }
      fleet.add(tpu_pool(plain, "4x4"));
      fleet.config.bookings = {{large, "a", std::string(kV6e), "4x4", 1},
                               {"small", "c", std::string(kV6e), "2x4", 1}};
      fleet.configure(fleet.config);
      fleet.schedule();
      EXPECT_EQ(fleet.booking(0).risk + fleet.booking(1).risk, "");
      fleet.run("job", {.ns = "a", .topology = "4x4", .hosts = 4});
      EXPECT_THAT(fleet.slices_of("job"), ElementsAre(plain));
    }
  }
}

TEST(Bookings, TellThoseWhomTheyWillStartOrStop) {
  BookedFleet fleet(1);
  fleet.config.teams[1].max_runtime = 2h;
  fleet.book(1, 1h);
  const Time start = *fleet.config.bookings[0].start;
  fleet.run("owner", {.ns = "b"});
  for (const char* name : {"first", "second"}) fleet.run(name, {.ns = "a"});
  EXPECT_EQ(fleet.gang("first").starts_by, start);
  EXPECT_EQ(fleet.gang("second").starts_by, std::nullopt);
  EXPECT_THAT(fleet.gang("owner").notices,
              ElementsAre(HasSubstr("booking for-a takes this gang's slice"),
                          HasSubstr("reaches its team's maxRuntime")));

  fleet.pass(1h);
  fleet.replace_pods("owner");
  fleet.pass(10min);
  EXPECT_THAT(fleet.gang("first").notices, IsEmpty());
  EXPECT_THAT(fleet.gang("owner").reason, HasSubstr("a gang of another team's booking"));
  EXPECT_THAT(fleet.gang("owner").reason, testing::Not(HasSubstr("for-a")));
}

TEST(Bookings, ABookedWorkloadKeepsItsSliceThroughItsRestartAndOurs) {
  BookedFleet fleet(1);
  fleet.book(1);
  fleet.run("job", {.ns = "a"});
  fleet.run("owner", {.ns = "b", .priority = 100});
  fleet.fail_pod_on("pool0-0");
  fleet.remove_all("job-");
  fleet.pass(5s);
  fleet.restart();
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.running(), ElementsAre("job"));
}

TEST(Bookings, AGangWhoseNodeHasGoneIsStillBookedAfterOurRestart) {
  BookedFleet fleet(1);
  fleet.book(1);
  fleet.run("job", {.ns = "a"});
  fleet.remove_node("pool0-1");
  fleet.restart();
  EXPECT_EQ(fleet.gang("job").standing, "booked");
}

TEST(Bookings, SingleHostSlicesCanBeBooked) {
  BookedFleet fleet(0);
  fleet.add(NodeBuilder("host").tpu("pool", "2x2"));
  fleet.config.bookings = {{"small", "a", std::string(kV6e), "2x2", 1}};
  fleet.configure(fleet.config);
  fleet.add(in("b", PodBuilder("owner-0").tpu("2x2")));
  fleet.schedule();
  fleet.add(in("a", PodBuilder("booked-0").tpu("2x2")));
  fleet.schedule();
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("owner", EvictionCause::kBooking)));
}

TEST(Bookings, OneThatFollowsAnotherOfItsTeamAddsNoSlice) {
  BookedFleet fleet(2);
  fleet.book(1, 0s, 1h);
  fleet.config.bookings[0].name = "earlier";
  fleet.book(1, 1h, 1h);
  fleet.run("first", {.ns = "a"});
  fleet.run("owner", {.ns = "b"});
  fleet.run("second", {.ns = "a"});
  fleet.pass(90min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Bookings, OneThatHasNotStartedShieldsNobodyFromOneThatHas) {
  BookedFleet fleet(1);
  fleet.config.teams[0] = team("a", 0);
  fleet.book(1, 0s, 1h, "b");
  fleet.book(1, 1h, 1h, "a");
  fleet.run_with_grace("early", 50min, "a");
  fleet.pass(30min);
  fleet.run("owner", {.ns = "b"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("early", EvictionCause::kBooking)));
}

TEST(Bookings, MaxRuntimeEvictsABookedGangOnlyForOneThatFitsInItsPlace) {
  BookedFleet fleet(2);
  fleet.config.teams[0] = team("a", 0);
  fleet.config.teams[0].max_runtime = 1h;
  fleet.book(1);
  fleet.run("job", {.ns = "a"});
  fleet.run("set", {.ns = "a", .slices = 2});
  fleet.pass(2h);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Bookings, MaxRuntimeEvictsABookedGangForALargerOneThatIsBookedToo) {
  BookedFleet fleet(2);
  fleet.config.teams[0].max_runtime = 1h;
  fleet.book(3);
  fleet.run("job", {.ns = "a"});
  fleet.run("set", {.ns = "a", .slices = 2});
  fleet.pass(2h);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("job", EvictionCause::kMaxRuntime)));
}

TEST(Bookings, SpareATeammateThatCannotBeBookedIfABorrowerWillDo) {
  BookedFleet fleet(3);
  fleet.config.teams[0] = team("a", 2);
  fleet.book(1);
  fleet.run("set", {.ns = "a", .priority = 100, .slices = 2});
  fleet.run("borrower", {.ns = "c"});
  fleet.run("job", {.ns = "a"});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kBooking)));
}

TEST(Bookings, BothSidesOfAClashAreAtRiskOnceTheLaterHasTheSlice) {
  BookedFleet fleet(1);
  fleet.book(1);
  fleet.book(1, {}, {}, "b");
  fleet.run("job", {.ns = "b"});
  EXPECT_EQ(fleet.booking().risk, "another booking's gang uses slice pool0");
}

TEST(Bookings, ADeclaredEndMakesNoBookedGangLate) {
  BookedFleet fleet(1);
  fleet.run_with_grace("slow", 30min, "b", {{"max-runtime", "1m"}});
  fleet.run("job", {.ns = "a"});
  fleet.book(1, 1h);
  fleet.pass(30min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("slow", EvictionCause::kBooking)));
}

TEST(Bookings, AGangThatAcceptsAnotherAcceleratorIsNotHeldToABrokenBooking) {
  BookedFleet fleet(1);
  fleet.config.teams[0] = team("a", 0);
  for (Node node : tpu_pool("older", "2x4")) {
    node.labels.set(keys::kTpuAccelerator, "tpu-v5-lite-podslice");
    fleet.add(node);
  }
  fleet.book(1);
  fleet.set_ready("pool0-1", false);
  for (const int index : {0, 1}) {
    Pod pod = FailingFleet::pod_of("job", index, {.ns = "a"});
    pod.node_selector.erase(keys::kTpuAccelerator);
    fleet.add(pod);
  }
  fleet.schedule();
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("older"));
}

}  // namespace
}  // namespace slicepack::test
