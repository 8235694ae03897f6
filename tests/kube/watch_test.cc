#include <fmt/format.h>
#include <gmock/gmock.h>

#include <latch>

#include "kube/access/version.h"
#include "kube/decoding/json.h"
#include "kube/decoding/timestamp.h"
#include "kube/reading/lease.h"
#include "kube/reading/watch_frames.h"
#include "kube/writing/write_queue.h"
#include "model/time_text.h"

namespace slicepack {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(WatchFrames, GivesTheSameLinesHoweverTheBytesAreCut) {
  const std::string_view stream = "one\n\r\ntwo\r\nfar too long a line\n12345678\nunfinished";
  for (size_t step = 1; step <= stream.size(); ++step) {
    WatchFrames frames(8);
    std::vector<std::string> lines;
    for (size_t at = 0; at < stream.size(); at += step) {
      frames.feed(stream.substr(at, step), [&](std::string_view line) {
        lines.emplace_back(line);
        return true;
      });
    }
    EXPECT_THAT(lines, ElementsAre("one", "two", "12345678")) << step;
    EXPECT_EQ(frames.oversized(), 2) << step;
  }
}

TEST(SplitList, OneBadItemSpoilsNoOther) {
  std::string body = R"({"items":[{"a":"]}"},{"b":"\ud800"},{"c":1}],)"
                     R"("metadata":{"continue":"next","resourceVersion":"7"}})";
  const ListPage page = split_list(body).value();
  EXPECT_EQ(page.resource_version, "7");
  EXPECT_EQ(page.next, "next");
  ASSERT_EQ(page.items.size(), 3);
  JsonParser parser;
  EXPECT_EQ(parser.parse(page.items[0]).value()["a"].text(), "]}");
  EXPECT_FALSE(parser.parse(page.items[1]));
  EXPECT_EQ(parser.parse(page.items[2]).value()["c"].integer(), 1);
}

TEST(SplitList, AnythingElseIsNotAnEmptyList) {
  for (std::string body : {"", "{}", "[]", "<html>", R"({"items":[{"a":1})", R"({"items":3})"}) {
    EXPECT_FALSE(split_list(body)) << body;
  }
}

TEST(Json, EscapesAnyText) {
  EXPECT_EQ(json_string("a\"\\\n\xff"), "\"a\\\"\\\\\\n\xEF\xBF\xBD\"");
}

TEST(MinorVersion, ReadsImageTags) {
  EXPECT_EQ(minor_version("v1.34.3-gke.100"), 34);
  EXPECT_EQ(minor_version("1.9"), 9);
  EXPECT_FALSE(minor_version("latest"));
}

TEST(MinorVersion, OfAServerIsTheOneThatItEmulates) {
  EXPECT_EQ(served_minor_version(R"({"gitVersion":"v1.34.3-gke.1","emulationMinor":"33"})"), 33);
  EXPECT_EQ(served_minor_version(R"({"gitVersion":"v1.34.3","emulationMinor":""})"), 34);
  EXPECT_EQ(served_minor_version(R"({"gitVersion":"v1.32.9"})"), 32);
  EXPECT_FALSE(served_minor_version("Unauthorized"));
}

class LeaseTest : public testing::Test {
 protected:
  void see(std::string_view holder, Duration age = {}) {
    const std::string text = fmt::format(
        R"({{"spec":{{"holderIdentity":"{}","leaseDurationSeconds":3000,"renewTime":"{}"}}}})",
        holder, format_timestamp(wall_clock() - age));
    JsonParser parser;
    lease_.put(parser.parse(text).value(), {});
  }

  LeaseMirror lease_{"pod-a", [] {}};
};

TEST_F(LeaseTest, LeadsOnlyWhileOurHolderRenews) {
  see("pod-ab_1");
  EXPECT_FALSE(lease_.term());
  see("pod-a_1", 2010s);
  EXPECT_FALSE(lease_.term());
  see("pod-a_1", 1000s);
  const TermPtr term = lease_.term();
  ASSERT_TRUE(term && term->lasts());
  see("pod-a_1");
  EXPECT_EQ(lease_.term(), term);
  see("");
  EXPECT_FALSE(lease_.term());
  EXPECT_TRUE(term->ended().stop_requested());
}

TEST_F(LeaseTest, ARestartedSchedulerBeginsANewTerm) {
  see("pod-a_1");
  const TermPtr first = lease_.term();
  see("pod-a_2");
  EXPECT_FALSE(first->lasts());
  EXPECT_TRUE(lease_.term()->lasts());
  lease_.retain({});
  EXPECT_FALSE(lease_.term());
}

using Lane = WriteQueue::Lane;

// Runs what `fill` pushes on one thread, once all of it is queued.
std::string order_of(const std::function<void(WriteQueue&, std::string&)>& fill) {
  std::string order;
  std::latch filled(1);
  std::latch done(1);
  WriteQueue queue(1);
  queue.push(Lane::kBindings, [&](const auto&) { filled.wait(); });
  fill(queue, order);
  queue.push(Lane::kEvents, [&](const auto&) { done.count_down(); });
  filled.count_down();
  done.wait();
  return order;
}

TEST(WriteQueue, RunsBindingsFirstAndEventsLast) {
  EXPECT_EQ(order_of([](WriteQueue& queue, std::string& order) {
              queue.push(Lane::kEvents, [&](const auto&) { order += 'e'; });
              queue.push(Lane::kUpdates, [&](const auto&) { order += 'u'; });
              queue.push(Lane::kBindings, [&](const auto&) { order += '1'; });
              queue.push(Lane::kBindings, [&](const auto&) { order += '2'; });
            }),
            "12ue");
}

TEST(WriteQueue, APausedLaneHoldsUpNoOther) {
  EXPECT_EQ(order_of([](WriteQueue& queue, std::string& order) {
              queue.pause(Lane::kUpdates, 1h);
              queue.push(Lane::kUpdates, [&](const auto&) { order += 'u'; });
              queue.push(Lane::kEvents, [&](const auto&) { order += 'e'; });
            }),
            "e");
}

TEST(WriteQueue, DropsTheOldestEvents) {
  EXPECT_EQ(order_of([](WriteQueue& queue, std::string& order) {
              queue.push(Lane::kEvents, [&](const auto&) { order += 'x'; });
              for (size_t i = 1; i < WriteQueue::kMaxEvents; ++i) {
                queue.push(Lane::kEvents, [&](const auto&) { order += 'e'; });
              }
            }),
            std::string(WriteQueue::kMaxEvents - 1, 'e'));
}

}  // namespace
}  // namespace slicepack
