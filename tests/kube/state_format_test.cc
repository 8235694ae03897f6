#include <gmock/gmock.h>

#include "kube/access/access.h"
#include "kube/state/format.h"
#include "kube/state/packing.h"
#include "kube/state/shedding.h"
#include "kube/state_examples.h"
#include "model/quantity.h"

namespace slicepack::state::test {
namespace {

using testing::HasSubstr;

TEST(StateFormat, EveryMemberReadsBack) {
  State state = all_of_format_1();
  state.groups.at(0).history.seniority.lowered_to = -1;
  state.groups.at(0).workload = "ml/train";
  state.groups.at(0).run->interim_room = state.groups.at(0).run->room;
  state.groups.at(0).run->bound = 3;
  state.groups.at(0).run->is_spare = state.restarts.at(0).is_spare = true;
  state.evictions.at(0).cause = EvictionCause::kDeadlock;
  state.machines[1] = {.failures = {{2, 3, 4, at(1), Duration(5), EarlyFailures::Blame::kMachine},
                                    {.blame = EarlyFailures::Blame::kWorkload}},
                       .outages = {at(2), at(3)},
                       .down_since = at(4)};
  state.proofs = {{"member", {{"a", {"victim"}}, {"b", {}}}}};
  state.partitions = {{"4x4x4", "cube", 2, "FAILED", true, at(5)}};
  state.denied_at = state.refused_at = state.timed_out_at;
  state.groups.at(0).owner = state.restarts.at(0).owner;
  state.groups.at(0).history.detour_since = state.saved_at;
  state.groups.at(0).history.stopped_since = state.saved_at;
  const Packed packed = pack(state);
  EXPECT_EQ(packed.dropped, 0);
  EXPECT_TRUE(unpack(packed.bytes) == state);
}

TEST(StateFormat, ReadsWhatFormat1Wrote) {
  const auto state = unpack(read_whole_file("tests/kube/data/state-1.json.zst").value());
  ASSERT_TRUE(state.has_value()) << state.error();
  EXPECT_TRUE(*state == all_of_format_1());
}

TEST(StateFormat, LeavesOutDefaults) {
  EXPECT_EQ(encode({}).json, "{}");
  EXPECT_EQ(encode({.groups = {{.key = 255, .hold = Hold()}}}).json,
            R"({"groups":[{"key":"ff","hold":{}}]})");
}

TEST(StateFormat, WritesNothingThatItWouldRefuse) {
  const Room room{.spots = {{.amount = {{kCpu, -1}, {kMemory, kMaxAmount + 1}}}}};
  const State odd{
      .saved_at = Time::max(),
      .groups = {{.history = {.backoff = {.count = -1, .until = Time::min()}}}},
      .restarts = {{.name = "\xff", .grace = Duration::max(), .hold = Hold{.room = room}}}};
  const auto state = decode(encode(odd).json);
  ASSERT_TRUE(state.has_value()) << state.error();
  EXPECT_GT(state->saved_at, at(0));
  EXPECT_TRUE(state->groups.at(0) == Group());
  EXPECT_TRUE(state->restarts.at(0).hold->room.spots.at(0).amount ==
              Resources({{kMemory, kMaxAmount}}));
}

TEST(StateFormat, NamesWhatIsWrong) {
  for (const auto& [json, error] : std::initializer_list<std::pair<const char*, const char*>>{
           {"[]", "state: must be an object"},
           {R"({"saved":1})", R"(state: "saved" is not a field)"},
           {R"({"savedAt":1,"savedAt":1})", R"("savedAt" is repeated)"},
           {R"({"savedAt":-1})", "state.savedAt: must be a whole number from 0"},
           {R"({"savedAt":1.5})", "state.savedAt: must be a whole number"},
           {R"({"savedAt":9223372036854775807})", "state.savedAt: must be a whole number"},
           {R"({"groups":{}})", "state.groups: must be a list"},
           {R"({"groups":[{},{"key":1}]})", "state.groups.1.key: a key must be"},
           {R"({"groups":[{"key":"10000000000000000"}]})", "a key must be"},
           {R"({"groups":[{"run":null}]})", "state.groups.0.run: must be an object"},
           {R"({"groups":[{"run":{"name":1}}]})", "name: must be a string"},
           {R"({"groups":[{"run":{"priority":2147483648}}]})", "priority: must be a whole number"},
           {R"({"groups":[{"hold":{"kind":"x"}}]})", R"(kind: "x" is not one of its values)"},
           {R"({"groups":[{"history":{"timedOut":1}}]})", "timedOut: must be true or false"},
           {R"({"groups":[{"history":{"backoff":{"count":2147483647}}}]})", "count: must be"},
           {R"({"groups":[{"run":{"room":{"spots":[{"amount":{"cpu":-4}}]}}}]})", "amount: must"},
           {R"({"restarts":[{"grace":9000000000000000000}]})", "grace: must be a whole number"},
           {R"({"movedAt":{"a":1,"0a":2}})", R"(state.movedAt: "0a" is repeated)"}}) {
    EXPECT_THAT(decode(json).error_or("accepted"), HasSubstr(error)) << json;
  }
}

TEST(StateFormat, RefusesWhatWouldTakeTooMuchMemory) {
  std::string json = R"({"groups":[{})";
  for (size_t i = 0; i < kMaxMemoryBytes / sizeof(Group); ++i) json += ",{}";
  EXPECT_THAT(decode(json + "]}").error_or(""), HasSubstr("too many entries"));
  EXPECT_THAT(decode("{}" + std::string(kMaxJsonBytes, ' ')).error_or(""), HasSubstr("too large"));
  // A frame's header that announces a terabyte.
  const std::string header("\x28\xb5\x2f\xfd\xe0\0\0\0\0\0\1\0\0\1\0\0", 16);
  EXPECT_THAT(unpack(header).error_or(""), HasSubstr("does not decompress"));
}

TEST(StateFormat, NoticesAChangedOrMissingByte) {
  const std::string bytes = pack(all_of_format_1()).bytes;
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(unpack(bytes.substr(0, i)).has_value()) << i;
    std::string changed = bytes;
    changed[i] ^= 1;
    EXPECT_TRUE(unpack(changed).value_or(all_of_format_1()) == all_of_format_1()) << i;
  }
}

TEST(StateBound, TenThousandWorkloadsFitWholeIfMostWait) {
  const State state = busy_fleet(1250, 4, 8750);
  const Packed packed = pack(state);
  EXPECT_EQ(packed.dropped, 0);
  EXPECT_TRUE(unpack(packed.bytes) == state);
}

TEST(StateBound, TenThousandThatRunLoseOnlyRuns) {
  const State state = busy_fleet(10'000, 4, 0);
  const Packed packed = pack(state);
  EXPECT_LE(packed.bytes.size(), kMaxPackedBytes);
  EXPECT_GT(packed.bytes.size(), kMaxPackedBytes * 9 / 10);
  State expected = state;
  ASSERT_THAT(packed.dropped, testing::AllOf(testing::Gt(0), testing::Lt(10'000)));
  for (size_t i = 1; i <= packed.dropped; ++i) expected.groups[10'000 - i].run.reset();
  EXPECT_TRUE(unpack(packed.bytes) == expected);
}

TEST(StateBound, WhatCompressesWellIsStillReadable) {
  const State long_text{.evictions = {{.uid = "a"}, {.message = std::string(kMaxJsonBytes, 'x')}}};
  EXPECT_TRUE(unpack(pack(long_text).bytes) == State{.evictions = {{.uid = "a"}}});
  const State many{.groups = std::vector<Group>((kMaxMemoryBytes / sizeof(Group)) + 1)};
  EXPECT_TRUE(unpack(pack(many).bytes).has_value());
}

TEST(StateBound, AnOwnerThatCannotBeRealGoesFirst) {
  State expected = busy_fleet(100, 4, 0);
  expected.groups[0].run->owner.reset();
  expected.restarts.emplace_back();
  State state = expected;
  state.groups[0].run->owner = state.restarts[0].owner = {.uid = std::string(kMaxJsonBytes, 'x')};
  EXPECT_TRUE(unpack(pack(state).bytes) == expected);
}

TEST(StateBound, PartsGoInTheDocumentedOrder) {
  const auto group = [](Key key, int since, size_t spots = 0) {
    Group made{.key = key, .history = {.seniority = {.place = {.since = at(since)}}}};
    if (spots == 0) return made;
    made.history.seniority.started_at = at(since);
    made.run = state::Run{.room = {.spots = {{.nodes = std::vector<std::string>(spots, "n")}}}};
    return made;
  };
  State state{.groups = {group(1, 1, 1), group(2, 2, 1), group(3, 3, 2), group(4, 4), group(5, 5),
                         group(6, 6), group(7, 7)},
              .restarts = {{}},
              .evictions = {{}},
              .moved_at = {{1, at(2)}, {2, at(1)}},
              .timed_out_at = {{1, at(0)}},
              .machines = {{1, {.outages = {at(0)}}}, {2, {.failures = {{.count = 9}}}}}};
  state.groups[5].hold = Hold{.slices = {"a-long-name"}};
  state.groups[6].history.seniority.loan = Loan();

  State expected = state;
  const auto expect_next = [&] {
    EXPECT_EQ(shed(state, 1), 1);
    EXPECT_EQ(encode(state).json, encode(expected).json);
  };
  const auto expect_groups_go = [&](std::initializer_list<Key> keys) {
    for (const Key key : keys) {
      std::erase_if(expected.groups, [key](const Group& each) { return each.key == key; });
      expect_next();
    }
  };
  for (const Key key : {2, 1}) {
    expected.machines.erase(key);
    expect_next();
  }
  for (const size_t index : {1, 0, 2}) {
    expected.groups[index].run.reset();
    expect_next();
  }
  expect_groups_go({5, 4, 3, 2, 1});
  for (const Key key : {2, 1}) {
    expected.moved_at.erase(key);
    expect_next();
  }
  expected.timed_out_at.clear();
  expect_next();
  expect_groups_go({6, 7});
  expected.restarts.clear();
  expect_next();
  expected.evictions.clear();
  expect_next();
  EXPECT_EQ(shed(state, 1), 0);
}

}  // namespace
}  // namespace slicepack::state::test
