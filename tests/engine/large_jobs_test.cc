#include <gmock/gmock.h>

#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

std::vector<std::string> holders_in(const Rig& rig) {
  std::vector<std::string> names;
  for (const KeptRoom& room : rig.engine->kept_room()) names.push_back(room.owner);
  return names;
}

void end_job(FailingFleet& fleet, const std::string& name) {
  fleet.erase(name);
  fleet.finish(name);
}

// A borrowing set holds pool0, which is free, and pool1, where a guaranteed gang runs. Another
// borrower runs on pool2.
struct CollectingSet : FailingFleet {
  explicit CollectingSet(int borrowers_priority = 0, Duration borrowers_grace = 30s,
                         int further_borrowers = 0)
      : FailingFleet(3 + further_borrowers,
                     {.teams = {team("a", 0), team("b", 3)}, .stores_state = true}) {
    run("first", {.ns = "b"});
    run("second", {.ns = "b"});
    for (const int index : {0, 1}) {
      Pod pod = pod_of("borrower", index, {.ns = "a", .priority = borrowers_priority});
      pod.grace_period = borrowers_grace;
      add(pod);
    }
    for (int i = 0; i < further_borrowers; ++i) run("further" + std::to_string(i), {.ns = "a"});
    run("set", {.ns = "a", .slices = 2});
    pass(5min);
    end_job(*this, "first");
  }
};

TEST(LargeJobs, AGuaranteedGangEvictsABorrowerAndLeavesThemTheirRoom) {
  for (const bool crashes : {false, true}) {
    CollectingSet fleet;
    fleet.run("small", {.ns = "b"});
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
    if (crashes) fleet.restart();
    fleet.pass(29s);
    EXPECT_THAT(fleet.running(), ElementsAre("second"));
    fleet.let_victims_go();
    EXPECT_THAT(fleet.slices_of("small"), ElementsAre("pool2"));
    end_job(fleet, "second");
    EXPECT_THAT(fleet.running(), ElementsAre("set", "small"));
  }
}

TEST(LargeJobs, AGuaranteedGangWhosePodsComeOneByOneLeavesThemTheirRoomToo) {
  CollectingSet fleet;
  for (const int index : {0, 1}) {
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fleet.add(SharedFleet::pod_of("small", index, {.ns = "b"}));
    fleet.pass(1s);
  }
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
}

TEST(LargeJobs, AGuaranteedGangTakesTheirRoomIfTheBorrowerOutranksThemOrIsSlowToEnd) {
  for (const auto& [priority, grace] : {std::pair(1, 30s), std::pair(0, 61s)}) {
    CollectingSet fleet(priority, grace);
    fleet.run("small", {.ns = "b"});
    EXPECT_THAT(fleet.slices_of("small"), ElementsAre("pool0"));
    EXPECT_THAT(fleet.victims(), IsEmpty());
  }
}

TEST(LargeJobs, AGuaranteedGangTakesTheirRoomOnceItsVictimIsStuck) {
  CollectingSet fleet;
  fleet.run("small", {.ns = "b"});
  ASSERT_EQ(fleet.bound("small"), 0);
  fleet.pass(61s);
  EXPECT_THAT(fleet.slices_of("small"), ElementsAre("pool0"));
}

TEST(LargeJobs, AGuaranteedGangTakesTheirRoomIfItsMembersAreSlowToCome) {
  CollectingSet fleet;
  fleet.add(SharedFleet::pod_of("small", 0, {.ns = "b"}));
  fleet.pass(29s);

  fleet.restart();
  fleet.pass(2s);
  fleet.add(SharedFleet::pod_of("small", 1, {.ns = "b"}));
  fleet.schedule();
  EXPECT_THAT(fleet.slices_of("small"), ElementsAre("pool0"));
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(LargeJobs, AGuaranteedGangTakesTheirRoomIfItsEvictionsGetNoAnswer) {
  CollectingSet fleet;
  fleet.run("small", {.ns = "b"});
  for (const char* uid : {"borrower-0", "borrower-1"}) {
    Pod pod = fleet.pods.at(uid);
    pod.grace_ends.reset();
    fleet.add(pod);
  }
  fleet.pass(2min + 1s);
  EXPECT_THAT(fleet.slices_of("small"), ElementsAre("pool0"));
}

TEST(LargeJobs, AGuaranteedGangEvictsOnlyOnceForTheirSake) {
  CollectingSet fleet(0, 30s, 1);
  fleet.run("small", {.ns = "b"});
  ASSERT_EQ(fleet.victims().size(), 1);
  const auto first = fleet.victims();
  const std::string node = fleet.pods.at(first.begin()->first + "-0").node;
  fleet.set_ready(node, false);
  fleet.schedule();
  EXPECT_EQ(fleet.victims(), first);
  EXPECT_EQ(fleet.bound("small"), 2);
}

TEST(LargeJobs, AGuaranteedGangDoesNotStartInTheirRoomAsABorrowerAfterItHasEvicted) {
  CollectingSet fleet;
  fleet.run("small", {.ns = "b", .priority = 1});
  ASSERT_THAT(fleet.victims(), ElementsAre(Pair("borrower", EvictionCause::kReclaim)));
  EXPECT_EQ(fleet.bound("small"), 0);
}

TEST(LargeJobs, ASetKeepsItsHoldAheadOfOneThatWasTakenAtTheSameMoment) {
  for (const char* name : {"a", "b", "c", "d"}) {
    FailingFleet fleet(3);
    for (const char* each : {"p", "q", "r"}) fleet.run(each, {});
    for (int index = 0; index < 4; ++index)
      fleet.add(SharedFleet::pod_of("set", index, {.slices = 2}));
    for (int index = 0; index < 2; ++index) fleet.add(SharedFleet::pod_of(name, index, {}));
    fleet.pass(6min);
    EXPECT_THAT(holders_in(fleet), testing::Contains("default/set")) << name;
  }
}

TEST(LargeJobs, APreemptorChoosesAnEqualVictimOutsideTheirRoom) {
  FailingFleet fleet(3);
  for (const char* name : {"p", "q", "r"}) fleet.run(name, {});
  end_job(fleet, "p");
  fleet.run("newest", {});
  fleet.run("set", {.slices = 2});
  fleet.pass(5min);
  fleet.run("urgent", {.priority = 1});
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("r", EvictionCause::kPreemption)));
}

TEST(LargeJobs, ABorrowerKeepsItsHoldBesideThatOfAGuaranteedGang) {
  FailingFleet fleet(3, {.teams = {team("a", 0), team("b", 4)}});
  for (const char* name : {"p", "q", "r"}) fleet.run(name, {.ns = "b"});
  fleet.run("set", {.ns = "a", .slices = 2});
  fleet.pass(5min);
  fleet.run("guaranteed", {.ns = "b"});
  EXPECT_THAT(holders_in(fleet), UnorderedElementsAre("a/set", "b/guaranteed"));
}

TEST(LargeJobs, OnlyAWaiterWithFewerGangsHoldsBesideASet) {
  FailingFleet fleet(6);
  for (const char* name : {"p", "q", "r", "s", "t", "u"}) fleet.run(name, {});
  for (const char* name : {"set", "next-set"}) fleet.run(name, {.slices = 2});
  for (const char* name : {"gang", "next-gang"}) fleet.run(name, {});
  fleet.pass(6min);
  EXPECT_THAT(holders_in(fleet), UnorderedElementsAre("default/set", "default/gang"));
}

}  // namespace
}  // namespace slicepack::test
