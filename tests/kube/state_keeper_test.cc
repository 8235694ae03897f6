#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "kube/state/keeper.h"
#include "kube/state_examples.h"

namespace slicepack::state::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

// Against a stand-in for the API server that has one ConfigMap.
class StateKeeper : public testing::Test {
 protected:
  Keeper leader(std::string writer) {
    return {{.location = {"ns", "s"}, .longest_pause = 30s, .writer = std::move(writer)},
            [this](const ApiRequest& request) { return answer(request); },
            health_,
            now_};
  }
  Keeper leader_that_has_saved(std::string writer, int mark) {
    Keeper keeper = leader(std::move(writer));
    EXPECT_TRUE(keeper.load(now_).has_value());
    EXPECT_EQ(keeper.save(marked(mark), now_), WriteResult::kDone);
    return keeper;
  }
  void check(Keeper& keeper) { keeper.check(now_ = keeper.next_check()); }

  static StatePtr marked(int mark) { return std::make_shared<State>(State{.saved_at = at(mark)}); }
  [[nodiscard]] bool holds(int mark) const {
    const auto found = found_in({.status = 200, .body = map_.dump()}, {});
    return found && unpack(found->packed) == *marked(mark);
  }
  void edit(const char* change) {
    map_.merge_patch(nlohmann::json::parse(change));
    map_["metadata"]["uid"] = "uid";
    map_["metadata"]["resourceVersion"] = std::to_string(++version_);
  }
  [[nodiscard]] std::vector<std::string_view> problems() const {
    std::vector<std::string_view> names;
    for (const Problem problem : kProblems) {
      if (health_.has(problem, now_)) names.push_back(name_of(problem));
    }
    return names;
  }

  ApiReply answer(const ApiRequest& request) {
    ++requests_;
    if (refusal_) return *refusal_;
    if (request.verb == ApiVerb::kPatch) {
      const auto metadata = nlohmann::json::parse(request.body)["metadata"];
      if (map_.is_null() ? metadata.contains("uid")
                         : metadata["resourceVersion"] != map_["metadata"]["resourceVersion"]) {
        return {.status = 409};
      }
      edit(request.body.c_str());
      if (std::exchange(loses_reply_, false)) return {.failure = "the connection broke"};
    }
    if (map_.is_null()) return {.status = 404, .body = R"({"details":{"name":"s"}})"};
    return {.status = 200, .body = map_.dump()};
  }

  nlohmann::json map_;
  int version_ = 1;
  int requests_ = 0;
  std::optional<ApiReply> refusal_;
  bool loses_reply_ = false;
  Clock::time_point now_ = Clock::now();
  Health health_{"ns/s"};
};

TEST_F(StateKeeper, ASaveIsOneRequestAndTheNextLeaderReadsIt) {
  Keeper first = leader_that_has_saved("a", 1);
  requests_ = 0;
  EXPECT_EQ(first.save(marked(2), now_), WriteResult::kDone);
  EXPECT_EQ(requests_, 1);

  Keeper second = leader("b");
  EXPECT_TRUE(*second.load(now_).value() == *marked(2));
  check(second);
  EXPECT_TRUE(holds(2));
  EXPECT_EQ(map_["data"]["writer"], "b");
  const int version = version_;
  check(second);
  EXPECT_EQ(version_, version);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, ADeposedLeaderLeavesItsSuccessorsStateAlone) {
  Keeper deposed = leader_that_has_saved("a", 1);
  Keeper successor = leader_that_has_saved("b", 2);
  EXPECT_EQ(deposed.save(marked(3), now_), WriteResult::kUnknown);
  EXPECT_EQ(deposed.save(marked(3), now_ + 29s), WriteResult::kUnknown);
  EXPECT_EQ(successor.save(marked(4), now_), WriteResult::kDone);
  check(deposed);
  check(deposed);
  EXPECT_TRUE(holds(4));
  // The other has gone quiet and this one still schedules, so it was no successor after all.
  EXPECT_EQ(deposed.save(marked(5), now_), WriteResult::kDone);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, APredecessorsLateWriteIsReplaced) {
  Keeper deposed = leader_that_has_saved("a", 1);
  Keeper successor = leader("b");
  ASSERT_TRUE(successor.load(now_).has_value());
  EXPECT_EQ(deposed.save(marked(2), now_), WriteResult::kDone);
  EXPECT_EQ(successor.save(marked(3), now_), WriteResult::kDone);
  EXPECT_TRUE(holds(3));
}

TEST_F(StateKeeper, ALostReplyIsNotTakenForAnotherLeader) {
  Keeper keeper = leader_that_has_saved("a", 1);
  loses_reply_ = true;
  EXPECT_EQ(keeper.save(marked(2), now_), WriteResult::kUnknown);
  EXPECT_EQ(keeper.save(marked(3), now_ += 1s), WriteResult::kDone);
  EXPECT_TRUE(holds(3));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, DeletedOrDamagedStateIsWrittenAgainWithNoSave) {
  Keeper keeper = leader_that_has_saved("a", 1);
  map_ = nullptr;
  check(keeper);
  EXPECT_TRUE(holds(1));
  EXPECT_THAT(problems(), ElementsAre("missing"));
  for (const char* damage :
       {R"({"data":{"format":"one"}})", R"({"data":{"format":null}})", R"({"binaryData":null})",
        R"({"binaryData":{"state.json.zst":"e30="}})"}) {
    now_ += Health::kLossShownFor;
    EXPECT_THAT(problems(), IsEmpty());
    edit(damage);
    keeper.check(now_);
    EXPECT_TRUE(holds(1)) << damage;
    EXPECT_THAT(problems(), ElementsAre("damaged")) << damage;
  }
}

TEST_F(StateKeeper, AnEmptyConfigMapIsAFirstStart) {
  edit("{}");
  leader_that_has_saved("a", 1);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, NewerStateStaysUntilItIsDeleted) {
  Keeper keeper = leader_that_has_saved("a", 1);
  edit(R"({"data":{"format":"999"}})");
  const nlohmann::json newer = map_;
  EXPECT_EQ(leader("b").load(now_), StatePtr());
  EXPECT_EQ(keeper.save(marked(2), now_), WriteResult::kRefused);
  check(keeper);
  EXPECT_EQ(map_, newer);
  EXPECT_THAT(problems(), ElementsAre("newer"));

  map_ = nullptr;
  check(keeper);
  EXPECT_TRUE(holds(2));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, AMissingRightIsAskedForSeldomAndUsedOnceGranted) {
  refusal_ = {.status = 403};
  Keeper keeper = leader("a");
  EXPECT_EQ(keeper.load(now_), StatePtr());
  for (int second = 0; second < 600; ++second) {
    EXPECT_EQ(keeper.save(marked(1), now_ += 1s), WriteResult::kRefused);
  }
  EXPECT_LT(requests_, 30);
  EXPECT_THAT(problems(), ElementsAre("forbidden"));

  refusal_.reset();
  check(keeper);
  EXPECT_TRUE(holds(1));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(StateKeeper, RetryAfterIsHonoured) {
  refusal_ = {.status = 429, .retry_after = 20s};
  Keeper keeper = leader("a");
  EXPECT_EQ(keeper.load(now_), std::nullopt);
  EXPECT_EQ(keeper.save(marked(1), now_ + 19s), WriteResult::kUnknown);
  EXPECT_EQ(requests_, 1);
  EXPECT_THAT(problems(), ElementsAre("failing"));
}

TEST(StateLocation, NamesThePartThatIsNotValid) {
  EXPECT_EQ(parse_location("ns/a.b-c")->text(), "ns/a.b-c");
  EXPECT_EQ(parse_location("name").error(), R"("name" is not NAMESPACE/NAME)");
  EXPECT_EQ(parse_location("a.b/c").error(), R"("a.b" is not a valid name for a namespace)");
  EXPECT_EQ(parse_location("/c").error(), R"("" is not a valid name for a namespace)");
  EXPECT_EQ(parse_location("a/b/c").error(), R"("b/c" is not a valid name for a ConfigMap)");
  EXPECT_EQ(parse_location("a/").error(), R"("" is not a valid name for a ConfigMap)");
}

}  // namespace
}  // namespace slicepack::state::test
