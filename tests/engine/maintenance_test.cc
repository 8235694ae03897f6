#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

void announce(FailingFleet& fleet, const std::string& pool, Duration notice) {
  fleet.label(pool, keys::kMaintenanceTime,
              std::to_string((fleet.now + notice).time_since_epoch() / 1s));
}

TEST(Maintenance, AGangTakesTheSliceThatWillLastLongest) {
  FailingFleet fleet(3);
  announce(fleet, "pool0", 10min);
  announce(fleet, "pool1", 5h);
  for (const auto& [name, slice] : {std::pair("a", "pool2"), {"b", "pool1"}, {"c", "pool0"}}) {
    fleet.run(name, {});
    EXPECT_THAT(fleet.slices_of(name), ElementsAre(slice));
  }
}

TEST(Maintenance, ADateThatIsSharedOrFarOffChangesNothing) {
  for (const auto& [pools, notice] :
       {std::pair<const char*, Duration>("pool", 10min), {"pool0", 90 * 24h}}) {
    FailingFleet fleet(4);
    announce(fleet, pools, notice);
    fleet.run("set", {.slices = 2});
    fleet.run("short", {.terms = {{"max-runtime", "5m"}}});
    EXPECT_THAT(fleet.slices_of("set"), ElementsAre("pool0", "pool1"));
    EXPECT_THAT(fleet.slices_of("short"), ElementsAre("pool2"));
  }
}

TEST(Maintenance, ADeclaredEndDecidesWhichDatesMatter) {
  for (const auto& [run_time, slice] : {std::pair("2d", "pool0"), {"4d", "pool1"}}) {
    FailingFleet fleet(2);
    announce(fleet, "pool0", 72h);
    fleet.run("job", {.terms = {{"max-runtime", run_time}}});
    EXPECT_THAT(fleet.slices_of("job"), ElementsAre(slice));
  }
}

TEST(Maintenance, AGangThatPassesAHoldChoosesWithinIt) {
  for (const auto& [due, lasting] : {std::pair("pool1", "pool2"), {"pool2", "pool1"}}) {
    FailingFleet fleet(3);
    fleet.run("running", {});
    fleet.run("large", {.slices = 3});
    fleet.pass(10min);
    announce(fleet, due, 10min);
    fleet.run("urgent", {.priority = 10});
    EXPECT_THAT(fleet.slices_of("urgent"), ElementsAre(lasting));
  }
}

TEST(Maintenance, AShortJobFillsTheGap) {
  FailingFleet fleet(2);
  announce(fleet, "pool1", 2h);
  fleet.run("short", {.terms = {{"max-runtime", "1h"}}});
  EXPECT_THAT(fleet.slices_of("short"), ElementsAre("pool1"));
  EXPECT_FALSE(std::ranges::contains(fleet.events, "MaintenanceScheduled", &Announce::reason));
}

TEST(Maintenance, ASetTakesAsFewSuchSlicesAsItCan) {
  FailingFleet fleet(5);
  for (const char* pool : {"pool0", "pool1", "pool2"}) {
    fleet.label(pool, keys::kMaintenanceTime, std::to_string(500'001 * 3600));
  }
  fleet.run("set", {.slices = 3});
  EXPECT_THAT(fleet.slices_of("set"), ElementsAre("pool0", "pool3", "pool4"));
}

TEST(Maintenance, TheEndOfARentedMachineCountsToo) {
  FailingFleet fleet(0);
  Node rented = NodeBuilder("a").has(kGpu, "8");
  rented.removed_at = fleet.now + 1h;
  fleet.add({rented, NodeBuilder("b").has(kGpu, "8"), NodeBuilder("c").has(kGpu, "8")});
  fleet.add(PodBuilder("single").wants(kGpu, "1"));
  const std::vector<std::string> offered{"a", "b"};
  EXPECT_THAT(fleet.engine->prioritize(fleet.pods.at("single"), offered), ElementsAre(3, 10));
  fleet.remove("single");
  for (const char* name : {"job-0", "job-1"})
    fleet.add(PodBuilder(name).gang("job", 2).wants(kGpu, "8"));
  fleet.schedule();
  EXPECT_THAT((std::set{fleet.pods.at("job-0").node, fleet.pods.at("job-1").node}),
              ElementsAre("b", "c"));
}

TEST(Maintenance, NothingStartsWhereItIsActive) {
  FailingFleet fleet(1);
  fleet.add(NodeBuilder("gpu").has(kGpu, "8"));
  fleet.label("", keys::kActiveMaintenance, "ONGOING");
  fleet.add(PodBuilder("single-0").wants(kGpu, "1"));
  fleet.run("job", {});
  EXPECT_THAT(fleet.running(), IsEmpty());
  EXPECT_THAT(fleet.gang("job").reason, HasSubstr("in maintenance"));
  EXPECT_THAT(fleet.reason("single-0"), HasSubstr("in maintenance"));
  fleet.label("", keys::kActiveMaintenance, "");
  fleet.schedule();
  EXPECT_THAT(fleet.running(), ElementsAre("job", "single"));
}

TEST(Maintenance, ARunningGangIsToldADayAndAnHourAhead) {
  FailingFleet fleet(1);
  fleet.run("job", {});
  announce(fleet, "pool0", 48h);
  for (const auto& [time, events] :
       {std::pair<Duration, int>(23h, 0), {2h, 1}, {21h, 1}, {90min, 2}}) {
    fleet.pass(time);
    EXPECT_EQ(std::ranges::count(fleet.events, "MaintenanceScheduled", &Announce::reason), events);
  }
  EXPECT_THAT(fleet.events.back().message,
              HasSubstr("is due for maintenance at 2027-01-17T08:00:01Z"));
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Maintenance, NewRoomIsKeptForAGangThatItStops) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  fleet.label("pool0", keys::kActiveMaintenance, "ONGOING");
  fleet.remove_all("job-");
  fleet.run("newcomer", {});
  fleet.pass(20s);
  fleet.replace_pods("job");
  EXPECT_THAT(fleet.running(), ElementsAre("job"));
}

TEST(Maintenance, ARestartLeavesASliceThatIsAboutToGoDown) {
  FailingFleet fleet(2);
  fleet.run("job", {});
  announce(fleet, "pool0", 1h);
  fleet.crash("job", "pool0-0");
  EXPECT_THAT(fleet.slices_of("job"), ElementsAre("pool1"));
}

}  // namespace
}  // namespace slicepack::test
