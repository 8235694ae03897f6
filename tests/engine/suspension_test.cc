#include <gmock/gmock.h>

#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// The Job "low" runs on the only slice.
class Suspending : public testing::Test, public Rig {
 protected:
  Suspending() {
    grace = 30s;
    add(tpu_pool("a", "4x4"));
    put(job_object("low", 4));
    submit("low", 0);
  }

  void submit(const std::string& name, int priority) {
    add_job(name, "4x4", 4, priority);
    schedule();
  }
  [[nodiscard]] bool is_suspended() const { return workloads.at("low").suspended; }
};

TEST_F(Suspending, AVictimIsSuspendedUntilItsPodsHaveGone) {
  submit("high", 9);
  EXPECT_EQ(terminating("low"), 4);
  advance(29s);
  EXPECT_TRUE(is_suspended());
  drain();
  schedule();
  EXPECT_FALSE(is_suspended());
  EXPECT_THAT(workloads.at("low").mark, IsEmpty());
  EXPECT_THAT(deleted_pods, IsEmpty());
  EXPECT_EQ(bound("high"), 4);
}

TEST_F(Suspending, AVictimKeepsItsPlaceInLine) {
  advance(1s);
  submit("later", 0);
  submit("high", 9);
  drain();
  advance(1h);
  submit("low", 0);
  remove_all("high");
  schedule();
  EXPECT_EQ(bound("low"), 4);
}

TEST_F(Suspending, AProcessWithoutStoredStateResumesIt) {
  submit("high", 9);
  stored.reset();
  restart();
  EXPECT_TRUE(is_suspended());
  drain();
  EXPECT_FALSE(is_suspended());
}

TEST_F(Suspending, AProcessThatStopsResumesItAtOnce) {
  submit("high", 9);
  engine->set_mode(Mode::kStopping, now);
  settle();
  EXPECT_FALSE(is_suspended());
}

TEST_F(Suspending, StuckPodsDoNotKeepItSuspended) {
  submit("high", 9);
  advance(61s);
  EXPECT_FALSE(is_suspended());
}

TEST_F(Suspending, AUsersSuspensionIsLeftAlone) {
  submit("high", 9);
  WorkloadObject job = workloads.at("low");
  job.mark_is_void = true;
  put(job);
  drain();
  advance(1min);
  EXPECT_TRUE(is_suspended());
  EXPECT_THAT(workloads.at("low").mark, IsEmpty());
}

TEST_F(Suspending, ItIsResumedOnceTheWriteIsAllowedAgain) {
  submit("high", 9);
  unwritable.insert("low");
  drain();
  advance(1h);
  unwritable.clear();
  advance(31s);
  EXPECT_FALSE(is_suspended());
}

TEST_F(Suspending, PodsAreDeletedIfTheWriteIsRefused) {
  unwritable.insert("low");
  submit("high", 9);
  EXPECT_THAT(deleted_pods, SizeIs(4));
}

TEST_F(Suspending, PodsAreDeletedIfTheWriteHasNoEffect) {
  controllers_act = false;
  submit("high", 9);
  advance(9s);
  EXPECT_THAT(deleted_pods, IsEmpty());
  advance(2s);
  EXPECT_THAT(deleted_pods, SizeIs(4));
  drain();
  EXPECT_FALSE(is_suspended());
}

TEST_F(Suspending, PodsAreDeletedIfThatIsTurnedOff) {
  configure({.suspend_victims = false});
  submit("high", 9);
  EXPECT_FALSE(is_suspended());
  EXPECT_THAT(deleted_pods, SizeIs(4));
}

TEST_F(Suspending, AJobWhoseOtherGangRunsOnIsNotSuspended) {
  add(tpu_pool("b", "4x4"));
  put(job_object("low", 8));
  for (int i = 4; i < 8; ++i) add(PodBuilder("low-" + std::to_string(i)).job("low", i).tpu("4x4"));
  schedule();
  submit("high", 9);
  EXPECT_FALSE(is_suspended());
  EXPECT_EQ(bound("low"), 4);
}

TEST_F(Suspending, OneGangOfASweepGoesWithItsJob) {
  remove_all("low");
  erase("low");
  add(tpu_pool("b", "4x4"));
  const WorkloadObject sweep = workload_object(WorkloadKind::kJobSet, "sweep", {{"run", 2, 4}});
  put(sweep);
  for (const std::string name : {"s0", "s1"}) {
    WorkloadObject child = job_object(name, 4);
    child.controller = sweep.ref;
    put(child);
    for (int i = 0; i < 4; ++i) {
      add(PodBuilder(name + "-" + std::to_string(i))
              .job(name, i)
              .tpu("4x4")
              .annotate("slicepack.io/gang-set-size", "1")
              .label("jobset.sigs.k8s.io/jobset-name", "sweep")
              .label("jobset.sigs.k8s.io/replicatedjob-name", "run")
              .label("jobset.sigs.k8s.io/replicatedjob-replicas", "2"));
    }
    schedule();
  }
  submit("high", 9);
  EXPECT_THAT(deleted_jobs, ElementsAre("s1"));
  EXPECT_THAT(deleted_pods, IsEmpty());
  EXPECT_FALSE(workloads.at("sweep").suspended);
  EXPECT_EQ(bound("s0"), 4);
}

TEST_F(Suspending, PodsThatComeBackAtOnceAreNotTakenForTheOldOnes) {
  controllers_act = false;
  submit("high", 9);
  remove_all("low");
  remove_all("high");
  submit("low", 0);
  EXPECT_EQ(bound("low"), 4);
}

}  // namespace
}  // namespace slicepack::test
