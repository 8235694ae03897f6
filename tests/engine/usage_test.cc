#include <gmock/gmock.h>

#include "engine/accounts.h"
#include "failing_fleet.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

state::UsageRow used_by(const FailingFleet& fleet, const std::string& ns) {
  state::UsageRow sum;
  for (const state::UsageDay& day : engine::days_until(fleet.engine->accounts(), fleet.now)) {
    for (const state::UsageRow& row : day.rows) {
      if (row.ns == ns) sum.add(row);
    }
  }
  return sum;
}

// Each pass moves the rig's clock on by a millisecond.
auto is_about(Duration time) {
  return testing::AllOf(testing::Ge(time - 100ms), testing::Le(time + 100ms));
}

TEST(Usage, KeepsBookedGuaranteedAndBorrowedTimeApartAndCountsEvictions) {
  FailingFleet fleet(3, {.teams = {team("a", 1), team("b", 1)},
                         .bookings = {{"one", "a", std::string(kV6e), "2x4", 1}},
                         .stores_state = true});
  for (const char* name : {"x", "y", "z"}) fleet.run(name, {.ns = "a"});
  fleet.pass(1h - 1s);
  fleet.run("owner", {.ns = "b"});
  fleet.let_victims_go();
  fleet.pass(1h);
  const state::UsageRow used = used_by(fleet, "a");
  EXPECT_THAT(used.booked, is_about(kSliceChips * (2h + 2s)));
  EXPECT_THAT(used.guaranteed, is_about(kSliceChips * (2h + 1s)));
  EXPECT_THAT(used.borrowed, is_about(kSliceChips * 1h));
  EXPECT_EQ(used.evictions, 1);
  EXPECT_THAT(used_by(fleet, "b").total(), is_about(kSliceChips * 1h));
}

TEST(Usage, CountsSinglePodsWithoutTeamsAndSplitsDaysAtMidnight) {
  FailingFleet fleet(0, {.stores_state = true});
  fleet.add(NodeBuilder("gpu").has(kGpu, "8"));
  fleet.pass(std::chrono::ceil<std::chrono::days>(fleet.now) - fleet.now - 1h);
  fleet.add(PodBuilder("single").wants(kGpu, "2"));
  fleet.pass(0s);
  fleet.pass(3h);
  fleet.remove("single");
  fleet.pass(1h);
  const auto days = fleet.stored->usage.days;
  ASSERT_EQ(days.size(), 2);
  const auto row = [](Duration time) {
    using state::UsageRow;
    using testing::Field;
    return testing::AllOf(Field(&UsageRow::ns, "default"),
                          Field(&UsageRow::accelerator, std::string(kGpu)),
                          Field(&UsageRow::borrowed, is_about(time)));
  };
  EXPECT_THAT(days[0].rows, ElementsAre(row(2h)));
  EXPECT_THAT(days[1].rows, ElementsAre(row(4h)));
  fleet.engine->usage_archived(days[1].start, fleet.now);
  fleet.pass(2s);
  EXPECT_THAT(fleet.stored->usage.days, ElementsAre(days[1]));
  EXPECT_THAT(fleet.stored->usage.in_use, IsEmpty());
}

TEST(Usage, GoesOnThroughDowntimeAndCountsNothingTwice) {
  FailingFleet fleet(2, {.stores_state = true});
  fleet.run("stays", {.ns = "a"});
  const Time start = fleet.now;
  fleet.run("ends", {.ns = "b"});
  for (int restarts = 0; restarts < 3; ++restarts) {
    fleet.pass(100s);
    fleet.restart();
  }
  EXPECT_EQ(used_by(fleet, "a").total(), kSliceChips * (fleet.now - start));
  const Duration before = used_by(fleet, "b").total();

  fleet.now += 50h;
  std::erase_if(fleet.pods, [](const auto& pod) { return pod.first.starts_with("ends"); });
  fleet.restart();
  EXPECT_EQ(used_by(fleet, "a").total(), kSliceChips * (fleet.now - start));
  EXPECT_THAT(used_by(fleet, "b").total() - before,
              testing::AllOf(testing::Ge(0s), testing::Le(kSliceChips * 1min)));
}

}  // namespace
}  // namespace slicepack::test
