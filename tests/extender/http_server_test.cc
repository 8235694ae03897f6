#include "extender/http_server.h"

#include <gmock/gmock.h>

#include <atomic>
#include <latch>
#include <list>

#include "extender/loopback.h"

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

  void start(size_t connections) {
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
    server_ =
        HttpServer::start({{"127.0.0.1", 0}, connections, /*refuse_browsers=*/true},
                          {{"/echo", echo, 16}, {"/meet", meet}, {"/hold", hold}, {"/fail", fail}})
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
  EXPECT_THAT(ask(""), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("the limit is 1")));
  first.reset();
  EXPECT_TRUE(eventually([&] { return ask(request("POST /echo", "hi")).ends_with("hi"); }));
}

TEST_F(HttpServerTest, StoppingAnswersHeldCallsAndEndsIdleAndStalledOnes) {
  start(8);
  Call idle(server_->port(), "");
  Call stalled(server_->port(), "POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
  Call held(server_->port(), request("GET /hold"));
  ASSERT_TRUE(eventually([&] { return held_ == 1; }));
  server_.reset();
  EXPECT_THAT(held.reply(), EndsWith("let go"));
  EXPECT_EQ(idle.reply(), "");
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

TEST_F(HttpServerTest, APortCannotBeShared) {
  start(1);
  EXPECT_THAT(HttpServer::start({.address = {"127.0.0.1", server_->port()}}, {}).error_or(""),
              HasSubstr("Address already in use"));
}

}  // namespace
}  // namespace slicepack
