#include "report/explain.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "report/outside_view.h"
#include "report/status_text.h"
#include "support/builders.h"

namespace slicepack {
namespace {

using test::PodBuilder;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// One slice of two hosts, seen from outside.
class Explain : public ::testing::Test {
 protected:
  void add_job(const std::string& name, bool running = false, std::string_view ns = "default") {
    for (int i = 0; i < 2; ++i) {
      PodBuilder pod(name + "-" + std::to_string(i) + "-x");
      pod.in(ns).job(name, i).tpu("2x4");
      if (running) pod.on("pool-" + std::to_string(i));
      pods_.push_back(pod);
    }
  }

  void say(size_t pod, const std::string& message) {
    events_.push_back({pods_.at(pod).ref, "slicepack", "GangWaiting", message, Time{}});
  }

  [[nodiscard]] Snapshot view() const {
    return view_from_outside({}, test::tpu_pool("pool", "2x4"), pods_, events_, Time{});
  }

  [[nodiscard]] std::vector<std::string> gangs_for(std::string_view name) const {
    const Snapshot found = explain(view(), "default", name).value();
    std::vector<std::string> names;
    names.reserve(found.gangs.size());
    for (const GangStatus& gang : found.gangs) names.push_back(gang.name);
    return names;
  }

  [[nodiscard]] std::string text_for(std::string_view name) const {
    return explanation_text(explain(view(), "default", name).value(), Time{});
  }

  std::vector<Pod> pods_;
  std::vector<Remark> events_;
};

TEST_F(Explain, SaysWhoHasTheSlice) {
  add_job("first", true);
  add_job("second");
  EXPECT_THAT(text_for("second"), AllOf(HasSubstr("Gang default/second: waiting"),
                                        HasSubstr("in use"), HasSubstr("1st in line")));
}

TEST_F(Explain, FindsAGangByItsPodOrWorkloadOrTheStartOfItsName) {
  add_job("train-a", true);
  add_job("train-b");
  pods_[2].labels.set("kueue.x-k8s.io/pod-group-name", "parent");
  EXPECT_THAT(gangs_for("train-a-1-x"), ElementsAre("train-a"));
  EXPECT_THAT(gangs_for("parent"), ElementsAre("train-b"));
  EXPECT_THAT(gangs_for("train"), ElementsAre("train-a", "train-b"));
  EXPECT_FALSE(explain(view(), "default", "trai"));
}

TEST_F(Explain, GivesThePlaceInLineThatTheSchedulerHasStored) {
  add_job("running", true);
  add_job("older");
  add_job("evicted");
  for (Pod& pod : pods_) pod.created = Time(std::chrono::hours(pod.ref.name[0] == 'e' ? 3 : 2));
  const Time now(std::chrono::hours(4));
  Engine scheduler({.stores_state = true});
  for (const Node& node : test::tpu_pool("pool", "2x4")) scheduler.put_node(node);
  for (const Pod& pod : pods_) scheduler.put_pod(pod, now);
  scheduler.set_mode(Mode::kActive, now);
  state::State stored;
  for (const Time time : {now, now + std::chrono::seconds(1)}) {
    for (const Effect& effect : scheduler.settle(time)) {
      if (const auto* save = std::get_if<SaveState>(&effect)) stored = *save->state;
    }
  }
  ASSERT_EQ(stored.groups.size(), 3);
  for (state::Group& group : stored.groups) {
    Time& since = group.history.seniority.place.since;
    if (since == Time(std::chrono::hours(3))) since = Time(std::chrono::hours(1));
  }
  const Snapshot shown =
      view_from_outside({}, test::tpu_pool("pool", "2x4"), pods_, {}, now, {}, &stored);
  EXPECT_THAT(explanation_text(explain(shown, "default", "evicted").value(), now),
              HasSubstr("1st in line"));
}

TEST_F(Explain, PrefersAnExactName) {
  add_job("train");
  add_job("train-big");
  EXPECT_THAT(gangs_for("train"), ElementsAre("train"));
}

TEST_F(Explain, PointsToTheRightNamespace) {
  add_job("train", false, "ml");
  EXPECT_THAT(explain(view(), "default", "train").error(), HasSubstr("there is one in ml"));
  EXPECT_EQ(explain(view(), "", "train").value().gangs.size(), 1);
}

TEST_F(Explain, DoesNotPassItsOwnReservationOffAsTheSchedulers) {
  add_job("train");
  const Snapshot unattended = view();
  EXPECT_EQ(unattended.gangs[0].state, Phase::kWaiting);
  EXPECT_THAT(unattended.gangs[0].reason,
              AllOf(HasSubstr("fits now on pool"), HasSubstr("is it running?")));
  EXPECT_EQ(unattended.slices[0].state, SliceState::kFree);
  EXPECT_THAT(unattended.slices[0].gangs, IsEmpty());
  EXPECT_THAT(unattended.slices[0].hosts, Each(Field(&HostStatus::state, ChipState::kFree)));

  say(0, "reserved");
  say(1, "backing off");
  EXPECT_THAT(view().gangs[0].reason, HasSubstr("slicepack last said: backing off"));

  pods_[0].nominated_node = "pool-0";
  EXPECT_EQ(view().gangs[0].state, Phase::kReserved);
  EXPECT_EQ(view().slices[0].state, SliceState::kReserved);
}

TEST_F(Explain, NamesAMissingMemberWithoutAnyEvent) {
  add_job("train");
  pods_.pop_back();
  EXPECT_THAT(text_for("train"), AllOf(HasSubstr("train: incomplete"), HasSubstr("1 of its 2")));
  EXPECT_EQ(view().slices[0].state, SliceState::kFree);
}

TEST_F(Explain, KeepsTheLatestDistinctRemarksOfThatGang) {
  add_job("train");
  add_job("other");
  for (const char* message : {"a", "b", "c", "c"}) say(0, message);
  say(2, "not ours");
  pods_[0].unschedulable_message = "0/2 nodes are available: 2 slicepack: waits.";
  pods_[1].unschedulable_message = "claim not found";
  EXPECT_THAT(explain(view(), "default", "train").value().remarks,
              ElementsAre(Field(&Remark::message, "b"), Field(&Remark::message, "c"),
                          Field(&Remark::message, "claim not found")));
}

TEST_F(Explain, TellsWhyAPodIsNotOursToPlace) {
  add_job("forgot");
  pods_[0].scheduler_name = pods_[1].scheduler_name = "default-scheduler";
  add_job("queued");
  pods_[2].gated = pods_[3].gated = true;
  EXPECT_EQ(text_for("forgot"),
            "Pods default/forgot-0-x, default/forgot-1-x\n"
            "  Each:   belongs to the scheduler \"default-scheduler\"; set schedulerName: "
            "slicepack in its pod template\n");
  EXPECT_THAT(text_for("queued"), HasSubstr("has scheduling gates"));
}

TEST_F(Explain, ChipsThatTheSchedulerHasNotReservedCountAsWaiting) {
  add_job("fits");
  EXPECT_THAT(view().usage.value(),
              ElementsAre(AllOf(Field(&ChipUsage::reserved, 0), Field(&ChipUsage::waiting, 8))));
}

}  // namespace
}  // namespace slicepack
