#include <gmock/gmock.h>

#include "model/keys.h"
#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

class Evictions : public testing::Test, public Rig {
 protected:
  explicit Evictions(Config config = {}) : Rig(std::move(config)) {}

  // Each is younger than the one before, and so the better victim.
  void run(std::initializer_list<std::string> names) {
    for (const std::string& name : names) {
      add(tpu_pool("pool-" + name, "2x4"));
      add_job(name, "2x4", 2);
      schedule();
      advance(1s);
    }
  }

  void add_urgent(int slices = 1, const std::string& cpus = "1") {
    for (int i = 0; i < 2 * slices; ++i) {
      PodBuilder pod("urgent-" + std::to_string(i));
      pod.job("urgent", i).tpu("2x4").wants(kCpu, cpus).priority(10);
      if (slices > 1) pod.annotate("slicepack.io/gang-set-size", std::to_string(slices));
      add(pod);
    }
    schedule();
  }

  void add_other(Pod pod) {
    pod.scheduler_name = "default-scheduler";
    add(std::move(pod));
  }

  void protect(const std::string& label, int disruptions) {
    engine->put_budget({"default", label, PodSelector{{label, Operator::kExists}}, disruptions});
  }
};

TEST_F(Evictions, AGangWithAPodThatCannotBeDeletedIsUntouched) {
  run({"a", "b"});
  undeletable.insert("b-1");
  add_urgent();
  EXPECT_EQ(terminating("a"), 2);
  EXPECT_EQ(terminating("b"), 0);
  EXPECT_FALSE(pods.at("b-0").marked_for_eviction);
}

TEST_F(Evictions, NoVictimGoesUnlessAllCan) {
  run({"a", "b"});
  undeletable.insert("a-0");
  add_urgent(2);
  advance(1h);
  EXPECT_EQ(terminating(""), 0);
  EXPECT_THAT(
      reason("urgent-0"),
      HasSubstr("refuses to evict pod default/a-0 on pool-a-0 (it says: denied by policy)"));

  undeletable.clear();
  advance(61s);
  EXPECT_EQ(terminating(""), 4);
}

TEST_F(Evictions, APreemptorTurnsFromAVictimThatNeverEnds) {
  grace = 30s;
  run({"a", "b"});
  add_urgent();
  remove("b-0");
  advance(55s);
  EXPECT_EQ(terminating("a"), 0);
  advance(10s);
  EXPECT_EQ(terminating("a"), 2);
  EXPECT_THAT(events, Contains(Field(&Announce::message,
                                     HasSubstr("default/b-1 on pool-b-1 is still terminating"))));
  remove_all("a");
  schedule();
  EXPECT_THAT(slices("urgent"), ElementsAre("pool-a"));
}

TEST_F(Evictions, VictimsThatNeverEndDoNotEmptyTheFleet) {
  grace = 30s;
  run({"a", "b", "c", "d"});
  add_urgent();
  for (int restarts = 0; restarts < 3; ++restarts) {
    advance(10min);
    restart();
    schedule();
  }
  EXPECT_EQ(terminating(""), 4);
  EXPECT_THAT(reason("urgent-0"), HasSubstr("is still terminating, long past its grace period"));
  drain();
  schedule();
  EXPECT_EQ(bound("urgent"), 2);
}

TEST_F(Evictions, APreemptorDoesNotWaitForEverForAPodThatSomeoneElseDeleted) {
  run({"a", "b"});
  remove("b-0");
  Pod deleted = pods.at("b-1");
  deleted.terminating = true;
  deleted.grace_ends = now;
  add(deleted);
  add_urgent();
  EXPECT_EQ(terminating("a"), 0);
  advance(31s);
  EXPECT_EQ(terminating("a"), 2);
}

TEST_F(Evictions, ABudgetCountsOverAllVictims) {
  for (const std::string rack : {"a", "b"}) {
    for (int i = 0; i < 4; ++i) {
      const std::string name = rack + std::to_string(i);
      add(NodeBuilder(name).label("rack", rack).has(kGpu, "1"));
      add(PodBuilder(name).label(rack, "").wants(kGpu, "1").on(name));
    }
    advance(1s);
  }
  protect("b", 1);
  for (int i = 0; i < 4; ++i) {
    add(PodBuilder("urgent-" + std::to_string(i))
            .gang("urgent", 4)
            .wants(kGpu, "1")
            .priority(10)
            .annotate("slicepack.io/topology-strategy", "{rack: STRICT_PACK}"));
  }
  schedule();
  EXPECT_EQ(terminating("a"), 4);
  EXPECT_EQ(terminating("b"), 0);
}

TEST_F(Evictions, AGangThatMayGoAnywhereTakesOnlyWhatABudgetAllows) {
  for (const std::string name : {"a0", "a1", "a2", "b0", "b1", "b2"}) {
    add(NodeBuilder(name));
    add(PodBuilder(name).label(name.substr(0, 1), "").wants(kCpu, "8").on(name));
    advance(1s);
  }
  protect("b", 1);
  for (const char* name : {"urgent-0", "urgent-1", "urgent-2"}) {
    add(PodBuilder(name).gang("urgent", 3).wants(kCpu, "8").priority(10));
  }
  schedule();
  EXPECT_EQ(terminating("a"), 2);
  EXPECT_EQ(terminating("b"), 1);
}

TEST_F(Evictions, ASetCountsABudgetOverItsSlices) {
  run({"a", "b", "c"});
  for (const char* uid : {"b-0", "b-1", "c-0", "c-1"}) {
    Pod pod = pods.at(uid);
    pod.labels.set("guarded", "");
    add(pod);
  }
  protect("guarded", 2);
  add_urgent(2);
  EXPECT_EQ(terminating("a"), 2);
  EXPECT_EQ(terminating(""), 4);
}

TEST_F(Evictions, AGangBehindAWebhookThatIsDownIsPassedOver) {
  run({"old", "young"});
  undeletable = {"young-1"};
  deletion_error = WriteResult::kUnknown;
  add_urgent();
  advance(10s);
  EXPECT_EQ(terminating("young"), 0);
  EXPECT_EQ(terminating("old"), 2);
}

TEST_F(Evictions, APendingMemberGoesWithItsGang) {
  add(tpu_pool("a", "2x4"));
  ignored.insert("g-1");
  for (const char* name : {"g-0", "g-1"}) {
    add(PodBuilder(name).tpu("2x4").gang("g", 2).annotate("slicepack.io/start", "as-created"));
  }
  schedule();
  ASSERT_EQ(bound("g-"), 1);
  add_urgent();
  EXPECT_TRUE(pods.at("g-0").terminating);
  EXPECT_FALSE(pods.contains("g-1"));
}

TEST_F(Evictions, TheYoungestVictimIsTheLastToStart) {
  const Time submitted = now;
  advance(1h);
  run({"old"});
  advance(9h);
  add(tpu_pool("pool-late", "2x4"));
  for (int i = 0; i < 2; ++i) {
    Pod pod = PodBuilder("late-" + std::to_string(i)).job("late", i).tpu("2x4");
    pod.created = submitted;
    pods[pod.ref.uid] = pod;
    engine->put_pod(pod, now);
  }
  schedule();
  advance(1min);
  add_urgent();
  EXPECT_EQ(terminating("late"), 2);
  EXPECT_EQ(terminating("old"), 0);
}

TEST_F(Evictions, AnotherSchedulersPodIsNamed) {
  add(tpu_pool("a", "2x4"));
  add_other(PodBuilder("hog").wants(kCpu, "7").on("a-1"));
  add_urgent(1, "4");
  EXPECT_EQ(terminating(""), 0);
  EXPECT_THAT(reason("urgent-0"), HasSubstr("another scheduler's pod default/hog on a-1 is in the "
                                            "way; gangs.preemptOthers"));
}

TEST_F(Evictions, PreemptOthersIsNotAdvisedWhereItWouldNotHelp) {
  add(tpu_pool("a", "2x4"));
  add_other(PodBuilder("hog").tpu("2x4").on("a-1"));
  add_urgent();
  EXPECT_THAT(reason("urgent-0"), HasSubstr("pod default/hog on a-1 is in the way"));
  EXPECT_THAT(reason("urgent-0"), Not(HasSubstr("preemptOthers")));
}

class EvictionsOfOthers : public Evictions {
 protected:
  EvictionsOfOthers() : Evictions({.preempt_others = true}) { add(tpu_pool("a", "2x4")); }
};

TEST_F(EvictionsOfOthers, AnOrdinaryPodOfLowerPriorityGoes) {
  add_other(PodBuilder("hog").wants(kCpu, "6").on("a-1"));
  add_other(PodBuilder("small").wants(kCpu, "1").on("a-1"));
  add_urgent(1, "4");
  EXPECT_TRUE(pods.at("hog").terminating);
  EXPECT_FALSE(pods.at("small").terminating);
  drain();
  schedule();
  EXPECT_EQ(bound("urgent"), 2);
}

TEST_F(EvictionsOfOthers, OneThatMayBeInAGangStays) {
  const auto hog = [] { return PodBuilder("hog").wants(kCpu, "7").on("a-1"); };
  for (const Pod& pod :
       std::vector<Pod>{hog().priority(10), hog().wants(kGpu, "1"), hog().wants("amd.com/gpu", "1"),
                        hog().tpu("2x4"), hog().label("scheduling.x-k8s.io/pod-group", "g"),
                        hog().annotate(keys::kVolcanoGroup, "g"),
                        hog().label("kueue.x-k8s.io/pod-group-name", "g")}) {
    add_other(pod);
    add_urgent(1, "4");
    EXPECT_EQ(terminating(""), 0);
    remove_all("");
  }
}

}  // namespace
}  // namespace slicepack::test
