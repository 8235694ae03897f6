#include <gmock/gmock.h>

#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Backing : public testing::Test, public Rig {
 protected:
  Backing() { add(tpu_pool("a", "4x4")); }

  // The pods of a gang of four that may start before all are there.
  void add_as_created(const std::string& name, int count) {
    for (int i = 0; i < count; ++i) {
      add(PodBuilder(name + "-" + std::to_string(i))
              .owner("StatefulSet", name)
              .tpu("4x4")
              .priority(9)
              .annotate("slicepack.io/start", "as-created"));
    }
    schedule();
  }
  void fill() {
    add_job("low", "4x4", 4);
    schedule();
  }
};

TEST_F(Backing, AJobThatIsTooSmallIsToldAtOnceAndKeepsNoRoom) {
  put(job_object("small", 3));
  add_job("small", "4x4", 3);
  EXPECT_THAT(gang("small").reason, HasSubstr("parallelism and completions to 4"));
  fill();
  EXPECT_EQ(bound("low"), 4);
}

TEST_F(Backing, AJobThatIsEnlargedStarts) {
  put(job_object("j", 3));
  add_job("j", "4x4", 3);
  put(job_object("j", 4));
  add(PodBuilder("j-3").job("j", 3).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j"), 4);
}

TEST_F(Backing, NobodyIsEvictedForPodsUntilAnOwnerAsksForThem) {
  fill();
  add_as_created("high", 1);
  advance(1min);
  EXPECT_EQ(terminating("low"), 0);
  put(workload_object(WorkloadKind::kStatefulSet, "high", {{.pods = 3}}));
  EXPECT_EQ(terminating("low"), 0);
  put(workload_object(WorkloadKind::kStatefulSet, "high", {{.pods = 4}}));
  EXPECT_EQ(terminating("low"), 4);
}

TEST_F(Backing, TheLastPodOfAJobRunsWhenTheFinishedOnesHaveGone) {
  WorkloadObject job = job_object("j", 4);
  job.job->succeeded = 3;
  job.job->finished = {{0, 1}, {3, 3}};
  put(job);
  add(PodBuilder("j-2").job("j", 2).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j"), 1);
}

TEST_F(Backing, TheIndexesBeyondTheLastWholeGangRun) {
  WorkloadObject job = job_object("j", 4);
  job.job = {.parallelism = 4, .completions = 6, .succeeded = 4, .finished = {{0, 3}}};
  put(job);
  add(PodBuilder("j-4").job("j", 4).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j"), 0);
  add(PodBuilder("j-5").job("j", 5).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j"), 2);
}

TEST_F(Backing, TheIndexesBeyondTheLastWholeGangWaitUntilOthersHaveFinished) {
  add(tpu_pool("second", "4x4"));
  WorkloadObject job = job_object("j", 5);
  put(job);
  for (int i = 0; i < 5; ++i) add(PodBuilder("j-" + std::to_string(i)).job("j", i).tpu("4x4"));
  schedule();
  EXPECT_EQ(bound("j"), 4);
  job.job = {.parallelism = 5, .completions = 5, .succeeded = 4, .finished = {{0, 3}}};
  for (int i = 0; i < 4; ++i) remove("j-" + std::to_string(i));
  put(job);
  schedule();
  EXPECT_EQ(bound("j"), 1);
}

TEST_F(Backing, AJobWithTooFewChipsToAPodIsNotToldToAddPods) {
  put(job_object("half", 4));
  for (int i = 0; i < 4; ++i)
    add(PodBuilder("half-" + std::to_string(i)).job("half", i).tpu("4x4", /*chips=*/2));
  schedule();
  EXPECT_EQ(gang("half").state, Phase::kInfeasible);
  EXPECT_THAT(gang("half").reason, testing::AllOf(HasSubstr("request google.com/tpu: 4"),
                                                  testing::Not(HasSubstr("parallelism"))));
}

}  // namespace
}  // namespace slicepack::test
