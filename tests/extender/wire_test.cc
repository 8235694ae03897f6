#include "extender/wire.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace slicepack::wire {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string kPod = R"({"metadata":{"name":"p","namespace":"n","uid":"u"}})";

TEST(Wire, FiltersNodeNamesWithKeysInAnyCase) {
  const Offer offer =
      parse_offer(R"({"pod":)" + kPod + R"(,"Nodes":null,"nodenames":["a","b","c","d"]})").value();
  EXPECT_EQ(offer.pod.ref.uid, "u");
  EXPECT_EQ(filter_reply(offer, {.allowed = {0, 3},
                                 .rejected = {{1, "say \"no\"", true}, {2, "full", false}}}),
            R"({"NodeNames":["a","d"],"Nodes":null,"FailedNodes":{"c":"full"},)"
            R"("FailedAndUnresolvableNodes":{"b":"say \"no\""},"Error":""})");
}

TEST(Wire, RepliesNameNothingInAnotherNamespace) {
  const Offer offer = parse_offer(R"({"Pod":)" + kPod + R"(,"NodeNames":["a","b","c"]})").value();
  EXPECT_THAT(
      filter_reply(offer, {.rejected = {{0, "by m/x"}, {1, "by m/x"}, {2, "by n/own"}}}),
      HasSubstr(
          R"({"a":"by <another namespace's>","b":"by <another namespace's>","c":"by n/own"})"));
  EXPECT_EQ(bind_reply({.pod = offer.pod.ref}, "by m/x"),
            R"({"Error":"by <another namespace's>"})");
}

TEST(Wire, ReturnsWholeNodesToThoseWhoSendThem) {
  const Offer offer = parse_offer(R"({"Pod":)" + kPod + R"(,"NodeNames":null,"Nodes":{"items":[
      {"metadata":{"name":"a"}}, {"metadata":{"name":"b"},"other":[1]}]}})")
                          .value();
  EXPECT_EQ(filter_reply(offer, {.allowed = {1}}),
            R"({"NodeNames":null,"Nodes":{"items":[{"metadata":{"name":"b"},"other":[1]}]},)"
            R"("FailedNodes":{},"FailedAndUnresolvableNodes":{},"Error":""})");
  EXPECT_EQ(prioritize_reply(offer, std::vector{10, 0}),
            R"([{"Host":"a","Score":10},{"Host":"b","Score":0}])");
}

TEST(Wire, ReadsBothFormsOfVictims) {
  for (const std::string victims :
       {R"("NodeNameToVictims":null,"NodeNameToMetaVictims":{"a":{"Pods":null},
           "b":{"Pods":[{"UID":"1"},{"uid":"2"}],"NumPDBViolations":1}})",
        R"("NodeNameToMetaVictims":null,"nodeNameToVictims":{"a":{},"b":{"numPDBViolations":1,
           "pods":[{"metadata":{"uid":"1"}},{"metadata":{"uid":"2"}}]}})"}) {
    const Preemption preemption =
        parse_preemption(fmt::format(R"({{"Pod":{},{}}})", kPod, victims)).value();
    EXPECT_THAT(preemption.candidates.at(1).victim_uids, ElementsAre("1", "2"));
    EXPECT_EQ(preempt_reply(preemption, std::vector<size_t>{1}),
              R"({"NodeNameToMetaVictims":{"b":{"Pods":[{"UID":"1"},{"UID":"2"}],)"
              R"("NumPDBViolations":1}}})");
    EXPECT_EQ(preempt_reply(preemption, {}), R"({"NodeNameToMetaVictims":{}})");
  }
}

TEST(Wire, ReadsABind) {
  const BindRequest request =
      parse_bind(R"({"podName":"p","PodNamespace":"n","PODUID":"u","node":"a"})").value();
  EXPECT_EQ(request.pod, (PodRef{"n", "p", "u"}));
  EXPECT_EQ(request.node, "a");
  EXPECT_EQ(parse_bind(R"({"PodName":"p","PodNamespace":"n","Node":"a"})").error(),
            "PodUID must be a non-empty string");
}

TEST(Wire, NamesTheFaultInABadRequest) {
  const std::string with_pod = R"({"Pod":)" + kPod;
  const std::pair<std::string, std::string> cases[] = {
      {"", "invalid JSON"},
      {with_pod, "invalid JSON"},
      {"[]", "must be a JSON object"},
      {std::string(100000, '[') + std::string(100000, ']'), "deeper than 128 levels"},
      {R"({"NodeNames":[]})", "Pod must be a pod object"},
      {R"({"Pod":{},"NodeNames":[]})", "metadata.name is missing"},
      {with_pod + "}", "either NodeNames or Nodes"},
      {with_pod + R"(,"NodeNames":"a"})", "NodeNames must be a list"},
      {with_pod + R"(,"NodeNames":[1]})", "each of NodeNames must be"},
      {with_pod + R"(,"Nodes":{"items":[{}]}})", "each node's metadata.name"},
  };
  for (const auto& [body, fault] : cases) {
    EXPECT_THAT(parse_offer(body).error_or("accepted"), HasSubstr(fault));
  }
}

}  // namespace
}  // namespace slicepack::wire
