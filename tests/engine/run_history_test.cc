#include <gmock/gmock.h>

#include "support/rig.h"

namespace slicepack::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::Field;
using testing::IsEmpty;

// The Job "j" has run for an hour on the only slice.
class Runs : public testing::Test, public Rig {
 protected:
  Runs() : Rig({.reads_holdups = true}) {
    add(tpu_pool("a", "2x4"));
    add_job("j", "2x4", 2);
    schedule();
    advance(1h);
  }

  void end(const std::string& uid, PodPhase phase) {
    Pod pod = pods.at(uid);
    pod.phase = phase;
    add(pod);
  }
};

TEST_F(Runs, AnEndIsRecordedOnceWithItsChipsAndDuration) {
  end("j-0", PodPhase::kSucceeded);
  EXPECT_THAT(ends, IsEmpty());
  end("j-1", PodPhase::kSucceeded);
  remove_all("j");
  ASSERT_THAT(ends, ElementsAre(Field(&GangEnded::outcome, "succeeded")));
  EXPECT_EQ(ends[0].chips, 8);
  EXPECT_EQ(ends[0].accelerator, kV6e);
  EXPECT_EQ(ends[0].ran, 1h);
}

TEST_F(Runs, TheFirstMishapIsTheOutcome) {
  end("j-0", PodPhase::kFailed);
  remove("j-1");
  EXPECT_THAT(ends, ElementsAre(Field(&GangEnded::outcome, "failed")));
}

TEST_F(Runs, AnEvictionEndsARun) {
  add_job("urgent", "2x4", 2, 10);
  schedule();
  drain();
  EXPECT_THAT(ends, ElementsAre(Field(&GangEnded::outcome, "evicted")));
}

TEST_F(Runs, AWaiterThatIsDeletedHasHadNoRun) {
  add_job("waiter", "2x4", 2);
  remove_all("waiter");
  EXPECT_THAT(ends, IsEmpty());
}

TEST_F(Runs, AStandbyRecordsNothing) {
  engine->set_mode(Mode::kStandby, now);
  remove_all("j");
  EXPECT_THAT(ends, IsEmpty());
}

TEST_F(Runs, AHoldupIsToldUntilAMemberJoins) {
  add(tpu_pool("b", "4x4"));
  add_job("k", "4x4", 1);
  EXPECT_EQ(gang("k").reason, "the gang has 1 of its 4 pods; waiting for the other pods");
  engine->note_holdup("k-0", "a quota", now);
  settle();
  EXPECT_EQ(gang("k").reason, "the gang has 1 of its 4 pods; a quota");
  add(PodBuilder("k-1").job("k", 1).tpu("4x4"));
  EXPECT_THAT(gang("k").reason, EndsWith("waiting for the other pods"));
}

}  // namespace
}  // namespace slicepack::test
