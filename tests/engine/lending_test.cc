#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

// One of two slices is in use, and the other is held for a set that needs both.
struct HeldSlice : SharedFleet {
  explicit HeldSlice(const Job& blocker = {.priority = 5}, Config config = {})
      : SharedFleet(std::move(config), 2) {
    submit("blocker", blocker);
    submit("holder", {.priority = 5, .slices = 2});
    pass(5min);
  }
};

TEST(Lending, GuestsAreThoseThatCanBeEvicted) {
  const std::vector<std::pair<SharedFleet::Job, bool>> cases{
      {{.priority = 4}, true},
      {{.priority = 5}, false},
      {{.priority = 5, .terms = {{"interruptible", "true"}}}, true},
      {{.priority = 4, .terms = {{"interruptible", "false"}}}, false},
      {{.priority = 5, .terms = {{"max-runtime", "1m"}}}, false}};
  for (const auto& [job, is_lent] : cases) {
    HeldSlice fleet;
    fleet.submit("guest", job);
    ASSERT_EQ(fleet.running().contains("guest"), is_lent);
    if (!is_lent) continue;
    EXPECT_EQ(fleet.engine->slices()[1].hosts[0].held_for, "default/holder");
    fleet.restart();
    fleet.pass(1h);
    EXPECT_THAT(fleet.victims(), IsEmpty());
    fleet.finish("blocker");
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("guest", EvictionCause::kBackfill)));
    fleet.submit("next", job);
    fleet.let_victims_go();
    EXPECT_THAT(fleet.running(), ElementsAre("holder"));
  }
}

TEST(Lending, NothingIsLentWherePreemptionIsOff) {
  HeldSlice fleet({.priority = 5}, {.preemption = false});
  fleet.submit("guest", {.terms = {{"interruptible", "true"}}});
  EXPECT_THAT(fleet.running(), ElementsAre("blocker"));
}

TEST(Lending, AGangThatWasNeverAGuestIsNotEvictedAsOne) {
  HeldSlice fleet({.priority = 5, .terms = {{"interruptible", "true"}, {"max-runtime", "1m"}}});
  fleet.pass(1h);
  EXPECT_THAT(fleet.victims(), IsEmpty());
}

TEST(Lending, ADeclaredRunTimeMustEndBeforeTheRoomIsNeeded) {
  HeldSlice fleet({.priority = 5, .terms = {{"max-runtime", "1h"}}});
  fleet.submit("long", {.priority = 5, .terms = {{"max-runtime", "56m"}}});
  fleet.submit("short", {.priority = 5, .terms = {{"max-runtime", "50m"}}});
  EXPECT_THAT(fleet.running(), ElementsAre("blocker", "short"));

  // It has the time that it was promised, and no more.
  fleet.finish("blocker");
  fleet.pass(49min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("short", EvictionCause::kBackfill)));
}

TEST(Lending, AGuestCannotWithdrawItsConsent) {
  for (const std::string_view key :
       {std::string_view("slicepack.io/interruptible"), keys::kLenders}) {
    HeldSlice fleet;
    fleet.submit("guest", {.priority = 5, .terms = {{"interruptible", "true"}}});
    for (const char* uid : {"guest-0", "guest-1"}) {
      Pod pod = fleet.pods.at(uid);
      pod.annotations.erase(key);
      fleet.add(pod);
    }
    fleet.finish("blocker");
    EXPECT_THAT(fleet.victims(), ElementsAre(Pair("guest", EvictionCause::kBackfill)));
  }
}

TEST(Lending, RoomTakenBackFromAGuestThatHadNotStartedIsNotLentAgain) {
  HeldSlice fleet;
  fleet.ignored = {"guest-0"};
  fleet.submit("guest", {.priority = 5, .terms = {{"interruptible", "true"}}});
  for (const char* uid : {"blocker-0", "blocker-1"}) {
    Pod pod = fleet.pods.at(uid);
    pod.terminating = true;
    fleet.add(pod);
  }
  fleet.ignored.clear();
  fleet.let_victims_go();
  EXPECT_THAT(fleet.running(), ElementsAre("holder"));
}

TEST(Lending, ThePodsOwnDeadlineIsItsRunTime) {
  HeldSlice fleet({.priority = 5, .terms = {{"max-runtime", "1h"}}});
  for (int i = 0; i < 2; ++i) {
    Pod pod = SharedFleet::pod_of("guest", i, {.priority = 5});
    pod.active_deadline = 10min;
    fleet.add(pod);
  }
  fleet.schedule();
  EXPECT_EQ(fleet.bound("guest"), 2);
}

// Two pools of two sub-slices. One sub-slice of each is in use, and a waiter needs a whole pool.
struct Fragmented : SharedFleet {
  explicit Fragmented(Config config = {}) : SharedFleet(std::move(config), 0) {
    for (const std::string pool : {"p", "q"}) {
      for (int i = 0; Node node : tpu_pool(pool, "4x4")) {
        node.labels.set("cloud.google.com/gke-tpu-slice-2x4-id", pool + std::to_string(i++ / 2));
        add(node);
      }
    }
  }

  void start(const std::string& name, bool interruptible, bool has_controller = true) {
    advance(1s);
    for (int i = 0; i < 2; ++i) {
      Pod pod = pod_of(
          name, i,
          {.terms = {{"interruptible", interruptible ? "true" : "false"}}, .topology = "4x4"});
      pod.annotations.set(keys::kSliceTopology, "2x4");
      if (!has_controller) pod.controller.reset();
      add(pod);
    }
    schedule();
  }

  void fill(bool interruptible, bool has_controller = true) {
    start("mover", interruptible, has_controller);
    start("filler", false);
    start("fixed", false);
    finish("filler");
    submit("large", {.topology = "4x4", .hosts = 4});
  }
};

TEST(Moves, AnInterruptibleGangMakesWayAndKeepsItsNewRoom) {
  Fragmented fleet;
  fleet.fill(true);
  fleet.pass(4min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("mover", EvictionCause::kMove)));
  fleet.start("thief", false);
  fleet.let_victims_go();
  fleet.start("mover", true);
  EXPECT_THAT(fleet.running(), ElementsAre("fixed", "large", "mover"));
}

TEST(Moves, AGangWhoseBindingsTheWatchShowedLateIsMovedToo) {
  Fragmented fleet;
  fleet.bindings_lag = true;
  fleet.fill(true);
  fleet.pass(2min);
  for (const auto& [uid, pod] : std::map(fleet.pods)) fleet.add(pod);
  fleet.pass(3min);
  EXPECT_THAT(fleet.victims(), ElementsAre(Pair("mover", EvictionCause::kMove)));
}

TEST(Moves, NobodyIsMovedWithoutConsentAControllerAndRoom) {
  for (const auto [consent, controller, room] :
       {std::array{false, true, true}, {true, false, true}, {true, true, false}}) {
    Fragmented fleet;
    fleet.fill(consent, controller);
    if (!room) fleet.remove_node("q-3");
    fleet.pass(1h);
    EXPECT_THAT(fleet.victims(), IsEmpty());
  }
}

TEST(Moves, AGangRunsForMinRunTimeFirst) {
  Fragmented fleet({.min_run_time = 20min});
  fleet.fill(true);
  fleet.pass(19min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_EQ(fleet.terminating("mover"), 2);
}

TEST(Moves, AWorkloadIsMovedAtMostOnceAnHour) {
  Fragmented fleet;
  fleet.fill(true);
  fleet.pass(5min);
  fleet.let_victims_go();
  fleet.start("mover", true);
  fleet.finish("large");
  fleet.start("stays", false);
  fleet.finish("fixed");
  fleet.submit("again", {.topology = "4x4", .hosts = 4});
  fleet.pass(59min);
  EXPECT_THAT(fleet.victims(), IsEmpty());
  fleet.pass(1min);
  EXPECT_EQ(fleet.terminating("mover"), 2);
}

TEST(Holds, ChooseTheSliceWithTheLeastLeftToEnd) {
  Fragmented fleet;
  fleet.submit("whole", {.topology = "4x4", .hosts = 4});
  fleet.start("half", false);
  fleet.submit("waiter", {.topology = "4x4", .hosts = 4});
  fleet.pass(5min);
  EXPECT_EQ(fleet.engine->kept_room().at(0).spots.at(0).node, "q-0");
}

}  // namespace
}  // namespace slicepack::test
