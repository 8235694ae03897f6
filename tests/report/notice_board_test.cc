#include "report/notice_board.h"

#include <gmock/gmock.h>

#include "report/inquiries.h"
#include "report/namespace_view.h"
#include "support/builders.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Notices : public ::testing::Test {
 protected:
  StatusSummary& add(const std::string& name, const std::string& ns = "default") {
    return gangs_.emplace_back(
        StatusSummary{.status = {.ns = ns,
                                 .name = name,
                                 .size = 2,
                                 .present = 2,
                                 .place_in_line = 3,
                                 .reason_code = "slices_busy",
                                 .reason = "busy"},
                      .first = test::PodBuilder(name + "-0").in(ns).job(name, 0).tpu("2x4")});
  }

  // One review a second.
  std::vector<AnnounceWorkload> events_in(Duration time) {
    std::vector<AnnounceWorkload> events;
    for (const Time end = now_ + time; now_ < end; now_ += 1s) {
      events.append_range(board_.review(gangs_, now_));
    }
    return events;
  }

  // The gang "train" as a user of its namespace sees it.
  [[nodiscard]] GangStatus seen(const std::vector<AnnounceWorkload>& events, bool bound) const {
    std::vector<Pod> pods;
    for (const std::string index : {"0", "1"}) {
      test::PodBuilder pod("train-" + index);
      pods.push_back(
          pod.in("default").job("train", std::stoi(index)).tpu("2x4").on(bound ? "h" + index : ""));
    }
    std::vector<Remark> remarks;
    remarks.reserve(events.size());
    for (const AnnounceWorkload& event : events) {
      remarks.push_back(
          {.source = "slicepack", .kind = "Job", .notice = notice_in(event.annotations)});
    }
    return view_of_namespace({}, pods, remarks, now_).gangs.at(0);
  }

  NoticeBoard board_{1min};
  std::vector<StatusSummary> gangs_;
  Time now_{std::chrono::sys_days{2026y / 1 / 2}};
};

TEST_F(Notices, OneEventIsRewrittenAtABoundedRate) {
  GangStatus& gang = add("train").status;
  const auto first = events_in(1min);
  ASSERT_THAT(first,
              ElementsAre(Field(&AnnounceWorkload::message, "Gang train: busy; start: unknown")));
  std::vector<AnnounceWorkload> later;
  for (int place = 60; place > 0; --place) {
    gang.place_in_line = place;
    later.append_range(events_in(1s));
  }
  ASSERT_THAT(later, SizeIs(6));
  EXPECT_EQ(later.back().series, first[0].series);
  EXPECT_EQ(later.back().count, 7);
  EXPECT_EQ(seen(events_in(10s), false).place_in_line, 1);
}

TEST_F(Notices, AnEventIsRenewedBeforeItExpires) {
  add("train");
  EXPECT_THAT(events_in(59min), SizeIs(3));
}

TEST_F(Notices, TheStartTimeIsRoundedUp) {
  add("train").status.starts_by = now_ + 90s;
  const auto events = events_in(5s);
  EXPECT_EQ(events.at(0).message, "Gang train: busy; start: by 2026-01-02T00:02:00Z");
  EXPECT_EQ(seen(events, false).starts_by, now_ - 5s + 2min);
}

TEST_F(Notices, ACrowdedNamespaceDelaysNoOther) {
  for (int i = 0; i < 100; ++i) add("job" + std::to_string(i), "crowd");
  add("train", "quiet");
  EXPECT_THAT(events_in(3s),
              AllOf(SizeIs(NoticeBoard::kEventsPerReview),
                    Contains(Field(&AnnounceWorkload::pod, Field(&PodRef::ns, "quiet")))));
}

TEST_F(Notices, AWaitIsForgottenOnceThePodsAreBound) {
  GangStatus& gang = add("train").status;
  const auto events = events_in(5s);
  EXPECT_EQ(seen(events, false).reason, "busy");
  EXPECT_EQ(seen(events, true).state, Phase::kRunning);
  EXPECT_EQ(seen({}, false).reason_code, "not_reported");
  gang.state = Phase::kRunning;
  EXPECT_THAT(events_in(1min), IsEmpty());
}

TEST_F(Notices, ADegradedGangIsSaidToRunAgain) {
  GangStatus& gang = add("train").status;
  gang.state = Phase::kDegraded;
  auto events = events_in(5s);
  EXPECT_EQ(seen(events, true).state, Phase::kDegraded);
  gang.state = Phase::kRunning;
  events.append_range(events_in(1h));
  EXPECT_THAT(events, ElementsAre(Field(&AnnounceWorkload::reason, "GangDegraded"),
                                  Field(&AnnounceWorkload::reason, "GangRunning")));
  EXPECT_EQ(seen(events, true).state, Phase::kRunning);
}

TEST_F(Notices, AControllerIsAskedOnceUnlessPodsAreMissing) {
  add("whole");
  add("short").status.present = 1;
  Inquiries inquiries;
  std::map<std::string, int> asked;
  for (int second = 0; second < 100; ++second) {
    for (const auto& each : inquiries.review(gangs_, now_ + (second * 1s))) {
      EXPECT_EQ(each.first, ++asked[each.gang->status.name] == 1);
    }
  }
  EXPECT_EQ(asked, (std::map<std::string, int>{{"short", 6}, {"whole", 1}}));
}

}  // namespace
}  // namespace slicepack
