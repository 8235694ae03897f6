#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

class DirectBinding : public testing::Test, public Rig {
 protected:
  DirectBinding() : Rig({.direct_binding = true}) { add(tpu_pool("a", "2x4")); }

  static Pod member(const std::string& job, int rank, int priority = 0) {
    return PodBuilder(job + "-" + std::to_string(rank))
        .job(job, rank)
        .tpu("2x4")
        .priority(priority);
  }
  static Pod unmodelled(Pod pod, Unmodelled::Cause cause = Unmodelled::Cause::kUnknownField) {
    pod.rules.edit().unmodelled = {cause, "it has the unknown field spec.example"};
    return pod;
  }
  static Pod single(const std::string& name) { return PodBuilder(name).wants(kCpu, "1"); }
  [[nodiscard]] std::string path(const std::string& uid) const {
    return engine->pod(uid).value().path;
  }
  void preempt_call(const std::string& uid, const std::vector<PreemptCandidate>& candidates) {
    EXPECT_THAT(engine->preempt(pods.at(uid), candidates, now), IsEmpty());
    settle();
  }
};

TEST_F(DirectBinding, AGangIsBoundWholeWithoutACallOrANomination) {
  add(member("j", 0));
  EXPECT_EQ(bound("j"), 0);
  add(member("j", 1));
  EXPECT_EQ(bound("j"), 2);
  EXPECT_EQ(nominations, 0);
  EXPECT_THAT(events,
              Contains(Field(&Announce::message, "Successfully assigned default/j-1 to a-1")));
  restart();
  EXPECT_EQ(path("j-0"), "direct");
}

TEST_F(DirectBinding, AFreedSliceIsHandedOverAtOnce) {
  add_job("first", "2x4", 2);
  add_job("next", "2x4", 2);
  EXPECT_EQ(bound("next") + nominated("next"), 0);
  remove_all("first");
  EXPECT_EQ(bound("next"), 2);
}

TEST_F(DirectBinding, ALargeGangsDeparturesAreBatchedButDelayNobody) {
  add(tpu_pool("large", "16x32"));
  add_job("first", "16x32", 128);
  add_job("next", "16x32", 128);
  remove("first-0");
  EXPECT_EQ(gang("first").bound, 128);
  advance(50ms);
  EXPECT_EQ(gang("first").bound, 127);
  remove("first-1");
  add(PodBuilder("first-1b").job("first", 1).tpu("16x32"));
  EXPECT_EQ(bound("first"), 127);
  remove_all("first");
  EXPECT_EQ(bound("next"), 128);
}

TEST_F(DirectBinding, TheSurplusGangOfASetIsTheYoungestHoweverTheyAreListed) {
  for (const std::string name : {"z", "y", "x"}) {
    add(PodBuilder(name)
            .tpu("2x4")
            .gang(name, 2)
            .annotate("slicepack.io/gang-set", "s")
            .annotate("slicepack.io/gang-set-size", "2"));
  }
  restart();
  EXPECT_EQ(gang("x").reason_code, "surplus");
  EXPECT_NE(gang("z").reason_code, "surplus");
}

TEST_F(DirectBinding, AReplacementIsBoundAtOnce) {
  add_job("j", "2x4", 2);
  remove("j-1");
  add(PodBuilder("j-1b").job("j", 1).tpu("2x4"));
  EXPECT_EQ(pods.at("j-1b").node, "a-1");
}

TEST_F(DirectBinding, OneUnmodelledMemberSendsTheGangThroughKubeScheduler) {
  add(member("j", 0));
  add(unmodelled(member("j", 1)));
  EXPECT_EQ(bound("j"), 0);
  EXPECT_EQ(nominated("j"), 2);
  schedule();
  restart();
  EXPECT_EQ(path("j-0"), "extender");
  EXPECT_EQ(engine->pod("j-1").value().unmodelled, "it has the unknown field spec.example");
}

TEST_F(DirectBinding, AModelledGangPreemptsWithoutCalls) {
  add_job("low", "2x4", 2);
  add_job("urgent", "2x4", 2, 9);
  EXPECT_EQ(terminating("low"), 2);
  EXPECT_EQ(bound("urgent"), 0);
  drain();
  EXPECT_EQ(bound("urgent"), 2);
}

TEST_F(DirectBinding, AnUnmodelledGangEvictsOnlyWhereKubeSchedulerWouldTakeIt) {
  add(tpu_pool("b", "2x4"));
  add_job("dear", "2x4", 2, 5);
  add_job("cheap", "2x4", 2);
  for (const int rank : {0, 1}) add(unmodelled(member("urgent", rank, 9)));
  preempt_call("urgent-0", {{pods.at("dear-0").node, {"dear-0"}}});
  preempt_call("urgent-1", {{pods.at("dear-0").node, {"dear-0"}}});
  EXPECT_EQ(terminating(""), 0);
  preempt_call("urgent-1", {{pods.at("dear-1").node, {"dear-1"}}});
  EXPECT_EQ(terminating("dear"), 2);
  EXPECT_EQ(terminating("cheap"), 0);
}

TEST_F(DirectBinding, APodThatKubeSchedulerFoundInTheWayGoesToo) {
  add_job("low", "2x4", 2);
  add(PodBuilder("disk-user").wants(kCpu, "1").on("a-0"));
  for (const int rank : {0, 1}) add(unmodelled(member("urgent", rank, 9)));
  preempt_call("urgent-0", {{"a-0", {"low-0", "disk-user"}}, {"a-1", {"low-1"}}});
  preempt_call("urgent-1", {});
  EXPECT_EQ(terminating(""), 3);
}

TEST_F(DirectBinding, AGangWhoseBindingsAreRefusedDoesNotKeepEvicting) {
  add_job("low", "2x4", 2);
  add_job("urgent", "2x4", 2, 9);
  add_job("again", "2x4", 2);
  binding_results = {WriteResult::kRefused, WriteResult::kRefused};
  drain();
  ASSERT_EQ(bound("again"), 2);
  advance(9min);
  EXPECT_EQ(terminating("again"), 0);
}

TEST_F(DirectBinding, AReplacementKeepsToItsAffinityThoughItsSlotWasPlannedWithout) {
  const auto near_a_cache = [](Pod pod) {
    pod.rules.edit().affinity = {{{{"cache", Operator::kExists}}, std::string(keys::kHostname)}};
    return pod;
  };
  const auto add_cache = [this](const std::string& node) {
    add(PodBuilder("cache-" + node).label("cache", "yes").on(node));
  };
  add_cache("a-0");
  add_cache("a-1");
  for (const int rank : {0, 1}) add(near_a_cache(member("j", rank)));
  ASSERT_EQ(bound("j"), 2);
  remove("cache-a-1");
  remove("j-1");
  add(near_a_cache(PodBuilder("j-1b").job("j", 1).tpu("2x4")));
  advance(1min);
  EXPECT_EQ(bound("j"), 1);
  add(PodBuilder("new-cache").label("cache", "yes").on("a-1"));
  advance(2s);
  EXPECT_EQ(bound("j"), 2);
}

TEST_F(DirectBinding, AnUnknownRuleThatIgnoresTheHostNeedsNoProof) {
  add_job("low", "2x4", 2);
  for (const int rank : {0, 1}) {
    add(unmodelled(member("urgent", rank, 9), Unmodelled::Cause::kSchedulingGroup));
  }
  EXPECT_EQ(terminating("low"), 0);
  schedule();
  EXPECT_EQ(terminating("low"), 2);
}

TEST_F(DirectBinding, ARefusedMemberIsTriedAgainOnlyAfterAPause) {
  binding_results = {WriteResult::kDone, WriteResult::kRefused};
  add_job("j", "2x4", 2);
  EXPECT_EQ(bound("j"), 1);
  advance(11s);
  EXPECT_EQ(bound("j"), 2);
}

TEST_F(DirectBinding, ABoundPodThatIsCalledUnschedulableIsSetRight) {
  add_job("j", "2x4", 2);
  Pod pod = pods.at("j-0");
  pod.said_unscheduled = true;
  add(pod);
  EXPECT_FALSE(pods.at("j-0").said_unscheduled);
}

TEST_F(DirectBinding, AFilterCallIsHeldOnlyWhileItsGangIsBeingCreatedOrBound) {
  add(member("j", 0));
  EXPECT_TRUE(engine->is_binding_directly("j-0", now));
  EXPECT_FALSE(engine->is_binding_directly("j-0", now + 1s));
  add(member("j", 1));
  add_job("waiter", "2x4", 2);
  EXPECT_FALSE(engine->is_binding_directly("waiter-0", now));
  EXPECT_FALSE(engine->is_binding_directly("j-0", now + 1s));
}

TEST_F(DirectBinding, ASinglePodGoesThroughKubeSchedulerUnlessThatIsBehind) {
  add(NodeBuilder("cpu"));
  add(single("prompt"));
  schedule();
  EXPECT_EQ(path("prompt"), "extender");
  add(single("late"));
  advance(900ms);
  EXPECT_EQ(bound("late"), 0);
  advance(200ms);
  EXPECT_EQ(path("late"), "direct");
}

TEST_F(DirectBinding, TheOlderOfTwoSinglePodsGoesFirstAlsoAfterARestart) {
  for (const char* name : {"older", "newer"}) {
    add(PodBuilder(name).wants(kCpu, "8"));
    advance(5s);
  }
  restart();
  advance(5s);
  add(NodeBuilder("cpu"));
  advance(5s);
  EXPECT_EQ(bound("older"), 1);
}

TEST_F(DirectBinding, ASinglePodWithPreferencesOrUnknownRulesWaitsForKubeScheduler) {
  add(NodeBuilder("cpu"));
  Pod choosy = single("p-choosy");
  choosy.rules.edit().has_preferences = true;
  add(choosy);
  add(unmodelled(single("p-unknown")));
  advance(1h);
  EXPECT_EQ(bound("p-"), 0);
}

TEST_F(DirectBinding, SinglePodsAvoidScarceNodesAndEachOther) {
  add(NodeBuilder("big").has(kCpu, "1000"));
  add(NodeBuilder("small"));
  Node discouraged = NodeBuilder("leaving");
  discouraged.discouraged = true;
  add(discouraged);
  for (const char* name : {"web-0", "web-1", "web-2", "web-3"}) {
    add(PodBuilder(name).wants(kCpu, "1").tolerates(kTpu).owner("ReplicaSet", "web"));
  }
  advance(2s);
  EXPECT_THAT(domains("web", std::string(keys::kHostname)),
              ElementsAre("big", "big", "small", "small"));
}

TEST_F(DirectBinding, SinglePodsThatFoundNoRoomAreBoundWhenSomeComes) {
  for (const char* name : {"p-0", "p-1", "p-2"}) add(single(name));
  advance(1min);
  add(NodeBuilder("cpu"));
  advance(2s);
  EXPECT_EQ(bound("p-"), 3);
}

TEST_F(DirectBinding, AProofThatNamesAPodWhichMustStayRulesOutOnlyItsHost) {
  add(tpu_pool("b", "2x4"));
  add_job("cheap", "2x4", 2);
  add_job("costly", "2x4", 2, 1);
  add(PodBuilder("disk-user").wants(kCpu, "1").priority(9).on(pods.at("cheap-0").node));
  add(member("urgent", 0, 9));
  add(unmodelled(member("urgent", 1, 9)));
  preempt_call("urgent-1", {{pods.at("cheap-0").node, {"cheap-0", "disk-user"}},
                            {pods.at("costly-0").node, {"costly-0"}}});
  EXPECT_EQ(terminating("costly"), 2);
  EXPECT_EQ(terminating(""), 2);
}

TEST_F(DirectBinding, VictimsComeFromTheProofOfTheMemberThatIsPlacedThere) {
  add_job("low", "2x4", 2);
  add(PodBuilder("disk-user").wants(kCpu, "1").on("a-1"));
  add(unmodelled(member("urgent", 0, 9)));
  Pod other = unmodelled(member("urgent", 1, 9), Unmodelled::Cause::kUnknownField);
  other.rules.edit().unmodelled->text = "it has another unknown field";
  other.rules.edit().anti_affinity = {
      {{{"cache", Operator::kExists}}, std::string(keys::kHostname)}};
  add(other);
  preempt_call("urgent-0", {{"a-0", {"low-0"}}, {"a-1", {"low-1"}}});
  preempt_call("urgent-1", {{"a-1", {"low-1", "disk-user"}}});
  EXPECT_EQ(terminating("disk-user"), 1);
}

TEST(DirectReplacement, ACallForAnotherHostDoesNotSucceed) {
  Rig rig({.direct_binding = true});
  for (const char* pool : {"a", "b"}) rig.add(tpu_pool(pool, "2x4"));
  const auto replica = [](const char* name) -> Pod {
    return PodBuilder(name).owner("ReplicaSet", "server").tpu("2x4");
  };
  for (const char* name : {"runs", "fails"}) rig.add(replica(name));
  Pod unmodelled = replica("unmodelled");
  unmodelled.rules.edit().unmodelled = {Unmodelled::Cause::kSchedulingGroup, "it has a rule"};
  rig.add(replica("spare"));
  rig.add(unmodelled);
  const std::string first_host = rig.filter("spare").at(0);
  const CallId call = rig.bind("spare", first_host);
  for (const char* name : {"fails", "unmodelled"}) rig.remove(name);
  ASSERT_EQ(rig.bound("spare"), 1);
  ASSERT_NE(rig.pods.at("spare").node, first_host);
  EXPECT_NE(rig.answers.at(call), "");
}

}  // namespace
}  // namespace slicepack::test
