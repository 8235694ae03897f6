#include "extender/http_server.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <list>

#include "extender/loopback.h"
#include "extender/shared_reply.h"

namespace slicepack {
namespace {

using test::Call;
using test::eventually;
using test::request;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class HttpServerTest : public testing::Test {
 protected:
  static constexpr int kCrowd = 200;

  void start(size_t connections, size_t stalled_bytes = size_t{1} << 30) {
    const auto echo = [](const HttpRequest& in) { return HttpReply{.body = std::string(in.body)}; };
    const auto meet = [this](const HttpRequest& /*in*/) {
      crowd_.arrive_and_wait();
      return HttpReply{.body = "met"};
    };
    const auto hold = [this](const HttpRequest& in) {
      ++held_;
      sleep_for(std::chrono::hours(1), in.hung_up);
      --held_;
      return HttpReply{.body = "let go"};
    };
    const auto fail = [](const HttpRequest& /*in*/) -> HttpReply { throw std::logic_error("x"); };
    const auto large = [](const HttpRequest& /*in*/) {
      return HttpReply{.body = std::string(size_t{16} << 20, 'x')};
    };
    server_ =
        HttpServer::start({{"127.0.0.1", 0}, connections, /*refuse_browsers=*/true, stalled_bytes},
                          {{"/echo", echo, 16},
                           {"/upload", echo, 4096},
                           {"/meet", meet},
                           {"/hold", hold},
                           {"/fail", fail},
                           {"/large", large}})
            .value();
  }
  std::string ask(const std::string& text) { return Call(server_->port(), text).reply(); }

  std::latch crowd_{kCrowd};
  std::atomic<int> held_ = 0;
  std::unique_ptr<HttpServer> server_;
};

TEST_F(HttpServerTest, NoConnectionWaitsBehindBlockedHandlers) {
  start(kCrowd);
  std::list<Call> calls;
  for (int i = 0; i < kCrowd; ++i) calls.emplace_back(server_->port(), request("GET /meet"));
  for (Call& call : calls) EXPECT_THAT(call.reply(), EndsWith("met"));
}

TEST_F(HttpServerTest, RefusesConnectionsPastTheLimitUntilOneHangsUp) {
  start(1);
  std::optional<Call> first(std::in_place, server_->port(), request("GET /hold"));
  ASSERT_TRUE(eventually([&] { return held_ == 1; }));
  EXPECT_THAT(ask(request("GET /hold")),
              AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("the limit is 1")));
  first.reset();
  EXPECT_TRUE(eventually([&] { return ask(request("POST /echo", "hi")).ends_with("hi"); }));
}

TEST_F(HttpServerTest, StoppingAnswersHeldCallsAndEndsIdleAndStalledOnes) {
  start(8);
  Call idle(server_->port(), "POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi");
  Call stalled(server_->port(), "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
  Call held(server_->port(), request("GET /hold"));
  ASSERT_TRUE(eventually([&] { return held_ == 1 && idle.has_changes(); }));
  server_.reset();
  EXPECT_THAT(held.reply(), EndsWith("let go"));
  EXPECT_THAT(idle.reply(), EndsWith("hi"));
}

// kube-scheduler keeps spare connections, and fails the pod that it sends down a dead one.
TEST_F(HttpServerTest, StoppingEndsAConnectionThatHasSentNothing) {
  start(8);
  const Call spare(server_->port(), "");
  server_.reset();
  EXPECT_TRUE(eventually([&] { return spare.has_changes(); }));
}

TEST_F(HttpServerTest, SaysWhyItRefusesAndCarriesOn) {
  start(64);
  const std::string chunked = "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::tuple<std::string, int, std::string> cases[] = {
      {"nonsense\r\n\r\n", 400, "Bad Request"},
      {request("GET /" + std::string(8000, 'a')), 404, "there is no route"},
      {request("GET /echo"), 405, "/echo takes POST"},
      {request("POST /echo", std::string(17, 'x')), 413, "at most 16 bytes"},
      {chunked + "11\r\n" + std::string(17, 'x') + "\r\n0\r\n\r\n", 413, "at most 16 bytes"},
      {request("POST /echo", "x", "Content-Type: multipart/form-data\r\n"), 415, "must be JSON"},
      {request("POST /echo", "x", "Origin: https://example.invalid\r\n"), 403, "web pages"},
      {request("GET /hold", "", "Host: example.invalid:8888\r\n"), 403, "use localhost"},
      {request("GET /fail"), 500, "internal error"},
  };
  for (const auto& [text, status, why] : cases) {
    EXPECT_THAT(ask(text), AllOf(StartsWith(fmt::format("HTTP/1.1 {}", status)), HasSubstr(why)));
  }
  for (const char* host : {"Host: localhost:1\r\n", "Host: 127.0.0.1\r\n", "Host: [::1]:1\r\n"}) {
    EXPECT_THAT(ask(request("POST /echo", "hi", host)), EndsWith("\r\n\r\nhi")) << host;
  }
}

// No body ever follows these heads, so a server that waited for one would not answer.
TEST_F(HttpServerTest, RefusesABodyWithoutReadingIt) {
  start(8);
  const std::tuple<std::string, int, std::string> cases[] = {
      {"GET /hold HTTP/1.1\r\nTransfer-Encoding: chunked", 413, "/hold takes no body"},
      {"HEAD /hold HTTP/1.1\r\nTransfer-Encoding: gzip, chunked", 413, "Content-Length"},
      {"GET /hold HTTP/1.1\r\nContent-Length: 1", 413, "/hold takes no body"},
      {"POST /echo HTTP/1.1\r\nContent-Length: 17\r\nExpect: 100-continue", 413, "at most 16"},
      {"POST /hold HTTP/1.1\r\nTransfer-Encoding: chunked", 405, "takes GET"},
      {"PUT /none HTTP/1.1\r\nContent-Length: 99999999", 404, "there is no route"},
  };
  for (const auto& [head, status, why] : cases) {
    EXPECT_THAT(ask(head + "\r\n\r\n"),
                AllOf(StartsWith(fmt::format("HTTP/1.1 {}", status)), HasSubstr(why)));
  }
}

TEST_F(HttpServerTest, LimitsTheHeadersTogether) {
  start(8);
  const auto headers = [](int count) {
    std::string text;
    for (int i = 0; i < count; ++i) text += fmt::format("X-{}: {}\r\n", i, std::string(8000, 'x'));
    return text;
  };
  EXPECT_THAT(ask(request("POST /echo", "hi", headers(8))), EndsWith("hi"));
  EXPECT_THAT(ask(request("POST /echo", "hi", headers(9))),
              AllOf(StartsWith("HTTP/1.1 431"), HasSubstr("at most 65536 bytes")));
}

TEST_F(HttpServerTest, SlowClientsMakeWayButHeldCallsDoNot) {
  for (const char* slow :
       {"", "GET /ho", "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf",
        "POST /echo HTTP/1.1\r\nContent-Length: 0\r\n\r\n", "GET /large HTTP/1.1\r\n\r\n"}) {
    start(3);
    Call held(server_->port(), request("GET /hold"));
    ASSERT_TRUE(eventually([&] { return held_ == 1; }));
    std::list<Call> crowd;
    for (int i = 0; i < 8; ++i) crowd.emplace_back(server_->port(), slow);
    ASSERT_TRUE(eventually([&] { return std::ranges::count_if(crowd, &Call::has_changes) >= 6; }));
    // A client that does not read is slow only once its reply has filled the socket's buffer.
    EXPECT_TRUE(eventually([&] { return ask(request("POST /echo", "hi")).ends_with("hi"); }))
        << slow;
    EXPECT_FALSE(held.has_changes()) << slow;
    crowd.clear();
    server_.reset();
  }
}

TEST_F(HttpServerTest, SlowClientsShareALimitOnMemory) {
  start(64, /*stalled_bytes=*/2500);
  const std::string most =
      "POST /upload HTTP/1.1\r\nContent-Length: 1001\r\n\r\n" + std::string(1000, 'x');
  std::list<Call> crowd;
  for (int i = 0; i < 8; ++i) crowd.emplace_back(server_->port(), most);
  const auto cut_off = [&] { return std::ranges::count_if(crowd, &Call::has_changes); };
  ASSERT_TRUE(eventually([&] { return cut_off() >= 6; }));
  EXPECT_THAT(ask(request("POST /upload", std::string(4096, 'y'))), EndsWith("yyy"));
  EXPECT_LT(cut_off(), 8);
}

TEST_F(HttpServerTest, AnswersRequestsThatCameInOnePacket) {
  start(1);
  EXPECT_THAT(
      ask("POST /echo HTTP/1.1\r\nContent-Length: 3\r\n\r\none" + request("POST /echo", "two")),
      AllOf(HasSubstr("\r\n\r\none"), EndsWith("\r\n\r\ntwo")));
}

TEST(SharedReply, IsFreshUnlessTooManyWaitForIt) {
  std::atomic<int> made = 0;
  std::latch engine_is_free(1);
  SharedReply reply(
      [&] {
        if (++made == 3) engine_is_free.wait();
        return HttpReply{.body = std::to_string(made)};
      },
      /*most_waiting=*/1);
  EXPECT_EQ(reply.get().body, "1");
  EXPECT_EQ(reply.get().body, "2");
  auto waiter = std::async(std::launch::async, [&] { return reply.get().body; });
  EXPECT_TRUE(eventually([&] { return made == 3; }));
  EXPECT_EQ(reply.get().body, "2");
  engine_is_free.count_down();
  EXPECT_EQ(waiter.get(), "3");
}

TEST_F(HttpServerTest, APortCannotBeShared) {
  start(1);
  EXPECT_THAT(HttpServer::start({.address = {"127.0.0.1", server_->port()}}, {}).error_or(""),
              HasSubstr("Address already in use"));
}

}  // namespace
}  // namespace slicepack
