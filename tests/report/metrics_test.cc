#include "report/metrics.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

void expect_series(const std::string& text, std::initializer_list<std::string> lines) {
  for (const std::string& line : lines) EXPECT_THAT(text, HasSubstr("\nslicepack_" + line + "\n"));
}

TEST(Metrics, KnownSeriesStartAtZero) {
  const std::string text = Metrics(Config(), "1.2.3").render({});
  expect_series(text, {R"(build_info{version="1.2.3"} 1)", "cache_synced 0", "leader 0",
                       R"(gangs{state="backing_off"} 0)", "gang_wait_seconds_count 0",
                       R"(evictions_total{cause="relocation"} 0)",
                       R"(scarce_node_placements_total{resource="nvidia.com/gpu"} 0)",
                       R"(request_duration_seconds_count{verb="preempt"} 0)",
                       "oldest_waiting_gang_seconds 0"});
  EXPECT_THAT(text, Not(HasSubstr("version_skew")));
  EXPECT_THAT(text, HasSubstr("\nprocess_resident_memory_bytes "));
}

TEST(Metrics, CountsWhatHappens) {
  Metrics metrics(Config(), "1");
  metrics.decided("filter", "rejected", "no_room", 2ms);
  metrics.observe(GangStarted{.gang = "team/secret", .waited = 1500ms});
  metrics.observe(Evicted{.pods = 4});
  metrics.api_request(ApiVerb::kPatch, 429);
  metrics.api_request(ApiVerb::kWatch, 0);
  metrics.set_version_skew(2);
  const std::string text = metrics.render({});
  expect_series(
      text, {R"(decisions_total{outcome="rejected",reason="no_room",verb="filter"} 1)",
             "gang_wait_seconds_sum 1.5", R"(evictions_total{cause="preemption"} 4)",
             R"(api_requests_total{code="429",verb="patch"} 1)",
             R"(api_requests_total{code="error",verb="watch"} 1)", "kubernetes_version_skew 2"});
  EXPECT_THAT(text, Not(HasSubstr("secret")));
}

TEST(Metrics, TeamsFollowTheConfiguration) {
  Metrics metrics({.teams = {{.name = "old", .limit = {{"v6e", 8}}}}}, "1");
  metrics.config_rejected();
  expect_series(metrics.render({}),
                {"config_valid 0", R"(dear_plans_total{team="old"} 0)",
                 R"(team_configured_chips{accelerator="v6e",kind="limit",team="old"} 8)"});

  metrics.config_reloaded({.teams = {{.name = "new", .limit = {{"v6e", 4}}}}},
                          std::vector<std::string_view>{"nominate"});
  const std::string text = metrics.render({});
  expect_series(text,
                {"config_valid 1", "config_reloads_total 1",
                 R"(config_awaits_restart{key="nominate"} 1)", R"(dear_plans_total{team="new"} 0)",
                 R"(team_configured_chips{accelerator="v6e",kind="limit",team="new"} 4)"});
  EXPECT_THAT(text, Not(HasSubstr(R"("old")")));
}

TEST(Metrics, GaugesFollowTheSnapshot) {
  const Metrics metrics(Config(), "1");
  const Totals totals{
      .gangs = {{Phase::kWaiting, 2}},
      .waiting_by_reason = {{"no_room", 2}},
      .slices = {{{"v6e", "4x4", SliceState::kFree}, 3}, {{"v6e", "4x4", SliceState::kUsed}, 1}},
      .chips = {{{"a\"b", ChipState::kStranded}, 12}},
      .oldest_waiter = Time(10s)};
  expect_series(
      metrics.render({.totals = totals, .now = Time(70s), .synced = true}),
      {R"(slices{accelerator="v6e",state="free",topology="4x4"} 3)",
       R"(slices{accelerator="v6e",state="broken",topology="4x4"} 0)",
       R"(tpu_chips{accelerator="a\"b",state="stranded"} 12)", R"(gangs{state="waiting"} 2)",
       R"(waiting_gangs{reason="no_room"} 2)", "oldest_waiting_gang_seconds 60", "cache_synced 1"});
  EXPECT_THAT(metrics.render({}), Not(HasSubstr("v6e")));
}

}  // namespace
}  // namespace slicepack
