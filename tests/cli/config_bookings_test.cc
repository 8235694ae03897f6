#include <fmt/format.h>
#include <gmock/gmock.h>

#include "cli/config_file.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;

// Its keys are on lines 4 to 9. An empty value leaves its key out.
std::string file_with_booking(const std::string& key = "", const std::string& value = "") {
  std::string text = "teams: {red: {namespaces: [red], maxRuntime: 1d}}\nbookings:\n  launch:\n";
  for (const auto& [name, usual] : {std::pair<std::string, std::string>("team", "red"),
                                    {"accelerator", "tpu-v6e-slice"},
                                    {"topology", "16x16"},
                                    {"slices", "4"},
                                    {"start", "2027-03-01T09:00:00-08:00"},
                                    {"duration", "72h"}}) {
    if (name != key || !value.empty())
      text += fmt::format("    {}: {}\n", name, name == key ? value : usual);
  }
  return text + "fairShare: {halfLife: 0s}\n";
}

TEST(ConfigBookings, AreRead) {
  const Config config = parse_config(file_with_booking(), "c.yaml").value();
  const Booking& booking = config.bookings.at(0);
  EXPECT_EQ(booking.start, std::chrono::sys_days(2027y / 3 / 1) + 17h);
  EXPECT_EQ(booking.end, *booking.start + 72h);
  EXPECT_EQ(booking.slices, 4);
  EXPECT_EQ(config.teams[0].max_runtime, 24h);
  EXPECT_EQ(config.half_life, 0s);
  EXPECT_EQ(parse_config("{}", "").value().half_life, 7 * 24h);
}

TEST(ConfigBookings, AMistakeGetsItsLineAndCause) {
  for (const auto& [key, value, line, cause] :
       {std::tuple("team", "rde", 4, "one of the teams: red"),
        {"accelerator", "a b", 5, "a TPU accelerator"},
        {"topology", "16x17", 6, "a topology of tpu-v6e-slice: 1x1,"},
        {"topology", "4x4x4", 6, "a topology of tpu-v6e-slice"},
        {"slices", "0", 7, "from 1"},
        {"start", "2027-03-01T09:00:00", 8, "has no time zone"},
        {"start", "2027-02-30T09:00:00Z", 8, "a real date"},
        {"start", "2027-03-01T09:00:00+25:00", 8, "a real date"},
        {"start", "Monday 09:00 PST", 8, "a real date"},
        {"start", "", 8, "needs a start"},
        {"duration", "", 8, "needs a duration"},
        {"duration", "3", 9, "with its unit"}}) {
    EXPECT_THAT(
        parse_config(file_with_booking(key, value), "c.yaml").error(),
        testing::AllOf(testing::StartsWith(fmt::format("c.yaml:{}: bookings.launch.", line)),
                       testing::HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace slicepack
