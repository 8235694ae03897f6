#include "report/usage_report.h"

#include <gmock/gmock.h>

namespace slicepack {
namespace {

using namespace std::chrono_literals;

TEST(UsageReport, AddsUpDaysAndSaysWhichItCovers) {
  const Time first = std::chrono::sys_days(2027y / 2 / 1);
  const std::vector<state::UsageDay> days{
      {first, {{"red", "a", "v6e", 1h, 30min, {}, 1}, {"red", "b", "v6e", {}, {}, 2h}}},
      {first + 24h, {{"red", "a", "v6e", 1h}}}};
  const UsageReport report = add_up(days, first + 5h, first + 25h, first + 100h);
  EXPECT_EQ(
      to_table(report),
      "TEAM   NAMESPACE   ACCELERATOR   CHIP-HOURS   GUARANTEED   BORROWED   BOOKED   EVICTIONS\n"
      "red    a           v6e           2.50         2.00         0.50       0.00     1\n"
      "red    b           v6e           2.00         0.00         0.00       2.00     0\n"
      "red    (all)       v6e           4.50         2.00         0.50       2.00     1\n"
      "\nCounted from 2027-02-01T00:00:00Z to 2027-02-03T00:00:00Z.\n");
  EXPECT_EQ(parse_usage_report(to_json(report)).value().rows, report.rows);
}

TEST(UsageReport, ThePeriodBeginsNoEarlierThanWhatIsKept) {
  const Time now = std::chrono::sys_days(2027y / 2 / 10);
  const Time kept = std::chrono::sys_days(2026y / 1 / 1);
  EXPECT_EQ(add_up({}, std::chrono::sys_days(2020y / 1 / 1), now, now).since, kept);
  EXPECT_EQ(add_up({}, Time(), now, now).since, kept);
}

TEST(UsageReport, NamesStayTextInCsv) {
  for (const auto& [name, cell] : {std::pair("ml", R"("ml")"),
                                   {"=1+1", R"("'=1+1")"},
                                   {"007", R"("'007")"},
                                   {"true", R"("'true")"},
                                   {"mar-1", R"("'mar-1")"},
                                   {"marketing-1", R"("marketing-1")"},
                                   {"1e5", R"("'1e5")"},
                                   {"a,\"b", R"("a,""b")"}}) {
    EXPECT_THAT(to_csv({.rows = {{"", name, "v6e", 90min}}}),
                testing::EndsWith(std::string(R"("",)") + cell +
                                  ",\"v6e\",1.500000,1.500000,0.000000,0.000000,0\r\n"));
  }
}

}  // namespace
}  // namespace slicepack
