#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/status_json.h"
#include "report/status_text.h"
#include "report/terminal.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

constexpr Time kNoon{std::chrono::sys_days{2026y / 1 / 2} + 12h};

SliceStatus broken_slice() {
  return {.name = "pool-3",
          .pool = "pool-3",
          .accelerator = "tpu-v6e-slice",
          .topology = "2x4",
          .state = SliceState::kBroken,
          .chips_per_host = 4,
          .expected_hosts = 2,
          .hosts = {{.name = "h0", .state = ChipState::kStranded, .fault = "not ready"}}};
}

GangStatus waiting_gang() {
  return {.ns = "ml",
          .name = "train",
          .state = Phase::kBackingOff,
          .size = 2,
          .present = 1,
          .priority = -5,
          .created = kNoon,
          .place_in_line = 2,
          .reason_code = "timeout",
          .reason = "timed out",
          .members = {{.ref = {"ml", "train-0", "u0"}, .gang = "train", .reason = "timed out"}}};
}

Snapshot served(std::vector<GangStatus> gangs, Mode mode = Mode::kActive) {
  return {.mode = mode, .gangs = std::move(gangs), .usage = std::vector<ChipUsage>()};
}

TEST(StatusJson, SlicesHaveTheDocumentedForm) {
  EXPECT_EQ(slices_json({}), R"({"slices":[],"shapes":[],"bookings":[]})");
  EXPECT_EQ(
      slices_json({.slices = {broken_slice()}}),
      R"({"slices":[{"name":"pool-3","pool":"pool-3","accelerator":"tpu-v6e-slice",)"
      R"("topology":"2x4","state":"broken","chipsPerHost":4,"expectedHosts":2,)"
      R"("usableHosts":0,"gangs":[],"cordoned":false,"downAt":null,"bookings":[],)"
      R"("hosts":[{"name":"h0","state":"stranded","gang":null,"fault":"not ready",)"
      R"("heldFor":null,"pod":null,"suspicion":null,"downAt":null,"bookings":[],"held":false}]}],)"
      R"("shapes":[{"accelerator":"tpu-v6e-slice","topology":"2x4","slices":1,"free":0,"broken":1}],)"
      R"("bookings":[]})");
}

TEST(StatusJson, GangsHaveTheDocumentedForm) {
  EXPECT_EQ(gangs_json(served({waiting_gang()}, Mode::kStandby)),
            R"({"mode":"standby","gangs":[{"namespace":"ml","name":"train","id":"",)"
            R"("set":null,"spare":false,)"
            R"("state":"backing_off","size":2,"present":1,"bound":0,"priority":-5,)"
            R"("created":"2026-01-02T12:00:00Z","placeInLine":2,"slices":[],)"
            R"("reasonCode":"timeout","reason":"timed out","team":null,"accelerator":null,)"
            R"("topology":null,"chips":0,"standing":null,"booking":null,"notices":[],)"
            R"("started":null,"startsBy":null,)"
            R"("members":[{"namespace":"ml",)"
            R"("name":"train-0","uid":"u0","gang":"train","node":null,"slice":null,)"
            R"("bound":false,"reason":"timed out","path":null,"notModelled":null}]}],)"
            R"("pods":[],"usage":[],"teams":[],"bookings":[],"remarks":[],"workloads":[]})");
}

TEST(StatusJson, ReadsBackWhatItWrites) {
  const std::string slices = slices_json({.slices = {broken_slice(), broken_slice()}});
  EXPECT_EQ(slices_json(parse_slices(slices).value()), slices);

  Snapshot view = served({waiting_gang()}, Mode::kStale);
  view.singles = waiting_gang().members;
  view.teams = {{.chips = {"a", "", "v6e", 1, 2, 3, 4, 5, 6}, .guaranteed = 7, .limit = 8}};
  const std::string gangs = gangs_json(view);
  EXPECT_EQ(gangs_json(parse_gangs(gangs).value()), gangs);
}

TEST(StatusJson, ReplacesInvalidUtf8) {
  GangStatus gang = waiting_gang();
  gang.name = "a\xff\"b";
  EXPECT_EQ(parse_gangs(gangs_json(served({gang}))).value().gangs[0].name, "a\uFFFD\"b");
}

TEST(StatusJson, EscapesWhatATerminalWouldActOn) {
  GangStatus gang = waiting_gang();
  gang.name = {'\xc2', '\x9b', '\xe2', '\x80', '\xae'};
  EXPECT_THAT(gangs_json(served({gang})), HasSubstr(R"("\u009b\u202e")"));
}

TEST(StatusJson, NamesWhatIsWrongWithAReply) {
  EXPECT_THAT(parse_slices("<html>").error(), HasSubstr("parse error"));
  EXPECT_THAT(parse_slices("{}").error(), HasSubstr("'slices' not found"));
  EXPECT_FALSE(parse_slices(R"({"slices":7})"));
  EXPECT_EQ(parse_gangs(R"({"mode":"asleep"})").error(), R"(unknown mode "asleep")");
}

TEST(Terminal, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(printable("a\x1b[2Jb\r\n"), R"(a\x1b[2Jb\r\n)");
  EXPECT_EQ(printable("\xc2\x9b|\xff|\x7f"), R"(\x9b|\xff|\x7f)");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  EXPECT_EQ(printable(R"(say "größe\n" \)"), R"(say "größe\n" \)");
}

TEST(StatusText, ListsSlicesWithTheirFaults) {
  EXPECT_EQ(slices_text({broken_slice()}),
            "SLICE    ACCELERATOR     TOPOLOGY   STATE    HOSTS   GANGS   FAULTS\n"
            "pool-3   tpu-v6e-slice   2x4        broken   0/2     -       "
            "lacks 1 host, h0: not ready\n");
}

TEST(StatusText, ListsGangsAndThenSinglePods) {
  const Snapshot snapshot{.gangs = {waiting_gang()},
                          .singles = {{.ref = {"web", "api", "u1"}, .reason = "no\nroom"}}};
  EXPECT_EQ(gangs_text(snapshot, kNoon + 5min),
            "NAMESPACE   GANG    STATE         BOUND   PRIORITY   AGE   CHIPS   START     SLICES   "
            "REASON\n"
            "ml          train   backing_off   0/2     -5         5m    -       unknown   -        "
            "timed out\n"
            "\n"
            "NAMESPACE   PENDING POD   REASON\n"
            "web         api           no\\nroom\n");
}

TEST(StatusText, AStartTimeIsRoundedUp) {
  Snapshot found{.gangs = {waiting_gang()}};
  found.gangs[0].starts_by = kNoon + 61s;
  EXPECT_THAT(explanation_text(found, kNoon), HasSubstr("by 2026-01-02T12:01:01Z (<2m)"));
  EXPECT_THAT(gangs_text(found, kNoon - 3h), HasSubstr(" <4h "));
  EXPECT_THAT(gangs_text(found, kNoon + 1h), HasSubstr(" due "));
}

TEST(StatusText, AddsUpATeamsNamespaces) {
  const std::vector<ChipUsage> usage{{"b", "b2", "v6e", 4, 0, 8, 4},
                                     {"a", "a1", "v6e", 16, 0, 0, 0},
                                     {"b", "b1", "v6e", 8, 16, 0, 0}};
  EXPECT_EQ(
      usage_text(parse_gangs(gangs_json({.mode = Mode::kActive, .usage = usage}))->usage.value()),
      "TEAM   NAMESPACE   ACCELERATOR   USED   RESERVED   WAITING   BORROWED\n"
      "a      a1          v6e           16     0          0         0\n"
      "b      b1          v6e           8      16         0         0\n"
      "b      b2          v6e           4      0          8         4\n"
      "b      (all)       v6e           12     16         8         4\n");
}

TEST(StatusText, ExplainsAGangWithItsEvents) {
  const PodRef pod = waiting_gang().members[0].ref;
  const Snapshot found{.gangs = {waiting_gang()},
                       .remarks = {{pod, "slicepack", "GangWaiting", "no slice", kNoon},
                                   {pod, "kube-scheduler", "Unschedulable", "no claim"}}};
  EXPECT_EQ(explanation_text(found, kNoon + 30s),
            "Gang ml/train: backing_off\n"
            "  Why:              timed out\n"
            "  Start:            unknown\n"
            "  Pods:             1 of 2 exist, 0 bound\n"
            "  Priority:         -5\n"
            "  Age:              30s\n"
            "  Event:            GangWaiting, 30s ago: no slice\n"
            "  kube-scheduler:   train-0: no claim\n");
}

TEST(StatusText, ATeamsRowForAResourceCountsAllItsAccelerators) {
  const std::vector<Team> teams{
      {.name = "a", .guaranteed = {{"v6e", 16}}, .limit = {{"google.com/tpu", 64}}},
      {.name = "idle", .guaranteed = {{"v6e", 8}}}};
  const std::vector<ChipUsage> usage{
      {"a", "a1", "v6e", 16, 0, 32, 0, 0, 2, "google.com/tpu"},
      {"a", "a2", "v6e", 8, 4, 0, 12, 0, 0, "google.com/tpu"},
      {"a", "a2", "google.com/tpu", 4, 0, 0, 4, 0, 0, "google.com/tpu"},
      {"default", "x", "v6e", 4, 0, 0, 4, 0, 0, "google.com/tpu"}};
  EXPECT_EQ(teams_text(team_totals(teams, usage)), R"(
TEAM      ACCELERATOR      GUARANTEED   LIMIT   USED   RESERVED   BORROWED   BOOKED   WAITING   QUEUED
a         google.com/tpu   0            64      28     4          16         0        32        2
a         v6e              16           none    24     4          12         0        32        2
default   v6e              0            none    4      0          4          0        0         0
idle      v6e              8            none    0      0          0          0        0         0
)");
}

}  // namespace
}  // namespace slicepack
