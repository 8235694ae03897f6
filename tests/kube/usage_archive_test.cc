#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "kube/state/archive.h"
#include "kube/state/format.h"
#include "kube/state/packing.h"

namespace slicepack::state::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

constexpr Time kNewYear = std::chrono::sys_days(2027y / 1 / 1);

class UsageArchive : public testing::Test {
 protected:
  static UsageDay day(int number, Duration time = 1h) {
    return {kNewYear + days(number), {{"red", "ns", "v6e", time}}};
  }
  void put(const std::vector<UsageDay>& all) { ASSERT_TRUE(archive(call_, state_, all)); }
  std::vector<UsageDay> read(int since, int until, std::vector<UsageDay> recent = {}) {
    return read_days(call_, state_, std::move(recent), kNewYear + days(since),
                     kNewYear + days(until))
        .value();
  }

  const Location state_{"ns", "s"};
  std::map<std::string, nlohmann::json> maps_;
  const Call call_ = [this](const ApiRequest& request) {
    const std::string path = request.path.substr(0, request.path.find('?'));
    const std::string name = path.substr(path.rfind('/') + 1);
    if (request.verb == ApiVerb::kPatch) {
      maps_[name] = nlohmann::json::parse(request.body);
      maps_[name]["metadata"]["uid"] = name;
    }
    if (maps_.contains(name)) return ApiReply{.status = 200, .body = maps_[name].dump()};
    return ApiReply{.status = 404, .body = nlohmann::json{{"details", {{"name", name}}}}.dump()};
  };
};

TEST_F(UsageArchive, KeepsThirteenWholeMonthsInFourteenConfigMaps) {
  std::vector<UsageDay> all;
  for (int number = 0; number <= 731; ++number) all.push_back(day(number));
  put(all);
  EXPECT_EQ(maps_.size(), 14);
  const std::vector<UsageDay> kept = read(0, 732);
  EXPECT_EQ(kept.front().start, std::chrono::sys_days(2027y / 12 / 1));
  EXPECT_EQ(kept.size(), 31 + 366 + 1);
  EXPECT_EQ(read(731 - 31, 731).size(), 31);
}

TEST_F(UsageArchive, ADayCountsOnceThoughItIsWrittenAgainOrIsStillInTheState) {
  put({day(0)});
  put({day(0, 2h), day(1)});
  EXPECT_THAT(read(0, 9, {day(1, 3h), day(2)}), testing::ElementsAre(day(0), day(1), day(2)));
}

TEST_F(UsageArchive, LeavesANewerReleasesMonthAlone) {
  put({day(0)});
  nlohmann::json& map = maps_.at(archive_for(state_, kNewYear).name);
  map["data"]["format"] = "99";
  const nlohmann::json before = map;
  EXPECT_THAT(archive(call_, state_, std::vector{day(1)}).error(),
              testing::HasSubstr("its format is 99"));
  EXPECT_EQ(map, before);
}

TEST(UsageFormat, Version1StillOpens) {
  const State state = decode(R"({"usage":{"countedTo":5,
      "inUse":[{"team":"t","namespace":"n","accelerator":"a","resource":"r","entitlement":"booked","chips":4}],
      "days":[{"start":86400000,"rows":[{"team":"t","namespace":"n","accelerator":"a",
                                         "guaranteed":1,"borrowed":2,"booked":3,"evictions":4}]}],
      "recent":[{"namespace":"n","resource":"r","time":6}]},
      "bookings":{"ff":{"slices":["s"],"hasOpened":true}}})")
                          .value();
  const Usage usage{Time(5ms),
                    {{"t", "n", "a", "r", Entitlement::kBooked, 4}},
                    {{Time(24h), {{"t", "n", "a", 1ms, 2ms, 3ms, 4}}}},
                    {{"n", "r", 6ms}}};
  EXPECT_EQ(state, (State{.bookings = {{0xff, {{"s"}, true}}}, .usage = usage}));
}

TEST(UsageFormat, PastItsBoundTheSmallestRowsLoseTheirNamespaceAndTheTotalStays) {
  std::mt19937_64 random(1);
  State state{.usage = {.days = {{kNewYear, {{"red", "large", "v6e", 1000h}}}}}};
  for (int i = 0; i < 2000; ++i)
    state.usage.days[0].rows.push_back({"red", std::to_string(random()), "v6e", 1h});
  const Packed packed = pack(state, 8 << 10);
  EXPECT_LE(packed.bytes.size(), 8 << 10);
  const std::vector<UsageRow> rows = unpack(packed.bytes).value().usage.days.at(0).rows;
  UsageRow total;
  for (const UsageRow& row : rows) total.add(row);
  EXPECT_EQ(total.total(), 3000h);
  EXPECT_TRUE(std::ranges::contains(rows, "large", &UsageRow::ns));
  EXPECT_EQ(std::ranges::count(rows, kOtherNamespaces, &UsageRow::ns), 1);
}

}  // namespace
}  // namespace slicepack::state::test
