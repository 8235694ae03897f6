#include "engine/shared_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

TEST(Expedite, SwapsPlacesWithTheFirstOfItsNamespaceForGood) {
  SharedFleet fleet({}, 1);
  fleet.submit("running", {});
  fleet.submit("ahead", {.ns = "other"});
  fleet.submit("first", {});
  fleet.submit("between", {.ns = "other"});
  fleet.submit("last", {});
  const auto mark = [&fleet](const char* value) {
    Pod pod = fleet.pods["last-1"];
    pod.annotations.set("slicepack.io/expedite", value);
    fleet.add(pod);
    return std::pair(*fleet.gang("last").place_in_line, *fleet.gang("first").place_in_line);
  };
  EXPECT_THAT(mark("true"), Pair(2, 4));
  EXPECT_THAT(mark("false"), Pair(4, 2));
  EXPECT_THAT(mark("true"), Pair(2, 4));
  fleet.restart();
  for (const char* name : {"running", "ahead", "last", "between", "first"}) {
    EXPECT_THAT(fleet.running(), ElementsAre(name));
    fleet.finish(name);
  }
}

TEST(Forecast, FollowsTheDeclaredRunTimesOfThoseInTheWay) {
  SharedFleet fleet({}, 2);
  fleet.submit("soon", {.terms = {{"max-runtime", "1h"}}});
  const Time start = fleet.now;
  fleet.submit("endless", {});
  fleet.submit("first", {.terms = {{"max-runtime", "30m"}}});
  fleet.submit("second", {});
  fleet.submit("third", {});
  EXPECT_EQ(fleet.gang("first").starts_by, start + 1h);
  EXPECT_EQ(fleet.gang("second").starts_by, start + 90min);
  EXPECT_EQ(fleet.gang("third").starts_by, std::nullopt);
  fleet.pass(1h);
  EXPECT_EQ(fleet.gang("first").starts_by, std::nullopt);
}

TEST(RelocateAfter, AWorkloadsOwnSettingWins) {
  for (const auto& [configured, own, moves] :
       {std::tuple(std::optional<Duration>(), "1m", true), {1min, "never", false}}) {
    SharedFleet fleet({.relocate_after = configured}, 2);
    fleet.submit("job", {.terms = {{"relocate-after", own}}});
    fleet.remove_node("pool0-1");
    EXPECT_THAT(fleet.gang("job").reason,
                HasSubstr(moves ? "it moves as soon as" : "slicepack.io/relocate-after is off"));
    fleet.pass(2min);
    EXPECT_EQ(fleet.victims().size(), moves ? 1 : 0);
  }
}

TEST(Reasons, ASetIsToldHowFewSlicesExist) {
  SharedFleet fleet({}, 1);
  fleet.submit("pair", {.slices = 2});
  EXPECT_EQ(fleet.gang("pair").reason,
            "infeasible: needs 2 whole v6e 2x4 slices, and only one exists");
}

TEST(Reasons, AnotherSchedulersPodIsNamed) {
  SharedFleet fleet({}, 1);
  Pod foreign = PodBuilder("foreign").tpu("2x4").on("pool0-1");
  foreign.scheduler_name = "default-scheduler";
  fleet.add(foreign);
  fleet.submit("job", {});
  EXPECT_THAT(fleet.gang("job").reason, HasSubstr("pod default/foreign on pool0-1"));
  EXPECT_THAT(fleet.engine->slices()[0].hosts[1].pod, "default/foreign");
}

TEST(Terms, ABadValueIsNamed) {
  for (const auto& [key, value] : {std::pair("max-runtime", "90"),
                                   {"max-runtime", "0s"},
                                   {"interruptible", "yes"},
                                   {"expedite", "1"},
                                   {"relocate-after", "soon"}}) {
    SharedFleet fleet({}, 1);
    fleet.submit("job", {.terms = {{key, value}}});
    EXPECT_THAT(fleet.reason("job-0"),
                HasSubstr(std::string("slicepack.io/") + key + ": \"" + value + "\""));
  }
}

}  // namespace
}  // namespace slicepack::test
