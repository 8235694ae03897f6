#include "extender/runtime.h"

#include <gmock/gmock.h>

#include <future>
#include <list>

#include "extender/loopback.h"
#include "extender/routes.h"
#include "kube/decoding/decode.h"
#include "support/builders.h"

// The real engine behind the real server, with this file in the place of the API server and
// kube-scheduler. These are the tests to run under ThreadSanitizer.
namespace slicepack {
namespace {

using namespace std::chrono_literals;
using test::Call;
using test::eventually;
using test::request;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kBound = R"({"Error":""})";

class Tally final : public Observer {
 public:
  void decided(std::string_view /*verb*/, std::string_view outcome, std::string_view /*reason*/,
               std::chrono::duration<double> /*took*/) override {
    if (outcome == "failed") ++failed_binds;
  }
  void observe(const GangStarted& /*started*/) override { ++started_gangs; }
  void observe(const PodBound& /*bound*/) override {}
  void observe(const NotModelled& /*pod*/) override {}
  void observe(const ScarcePlacement& /*placement*/) override {}
  void observe(const Evicted& /*evicted*/) override {}

  std::atomic<int> failed_binds = 0;
  std::atomic<int> started_gangs = 0;
};

std::string member_json(int gang, int rank) {
  return fmt::format(
      R"({{"metadata":{{"name":"g{0}-{1}","uid":"g{0}-{1}","annotations":)"
      R"({{"slicepack.io/gang":"g{0}","slicepack.io/rank":"{1}"}}}},)"
      R"("spec":{{"schedulerName":"slicepack","tolerations":[{{"operator":"Exists"}}],)"
      R"("nodeSelector":{{"cloud.google.com/gke-tpu-topology":"4x4"}},)"
      R"("containers":[{{"resources":{{"requests":{{"google.com/tpu":4}}}}}}]}}}})",
      gang, rank);
}

class RuntimeTest : public testing::Test {
 protected:
  static constexpr int kSlices = 16;

  RuntimeTest() {
    for (int i = 0; i < kSlices; ++i) {
      for (const Node& node : test::tpu_pool(fmt::format("pool-{}", i), "4x4")) {
        offered_ += (offered_.empty() ? "" : ",") + json_string(node.name);
        inbox_.post([node](Engine& engine, Time /*now*/) { engine.put_node(node); });
      }
    }
  }

  Standing standing() {
    const std::lock_guard lock(mutex_);
    return {.mode = term_ ? Mode::kActive : Mode::kStandby, .ready = true, .term = term_};
  }

  void set_term(TermPtr term) {
    const std::lock_guard lock(mutex_);
    term_ = std::move(term);
  }

  void submit(Write write) {
    if (auto* nominate = std::get_if<Nominate>(&write)) {
      inbox_.post([uid = nominate->pod.uid](Engine& engine, Time now) {
        engine.nomination_done(uid, WriteResult::kDone, now);
      });
    } else if (auto* bind = std::get_if<Bind>(&write)) {
      const std::lock_guard lock(mutex_);
      bindings_.push_back(std::move(*bind));
    }
  }

  // Waits until that many bindings have been asked for.
  std::vector<Bind> bindings(size_t count) {
    std::vector<Bind> seen;
    EXPECT_TRUE(eventually([&] {
      const std::lock_guard lock(mutex_);
      seen = bindings_;
      return seen.size() >= count;
    }));
    return seen;
  }

  void confirm(const std::vector<Bind>& binds, WriteResult result = WriteResult::kDone) {
    for (const Bind& bind : binds) {
      inbox_.post([uid = bind.pod.uid, result](Engine& engine, Time now) {
        engine.binding_done(uid, result, "", now);
      });
    }
  }

  std::string post(std::string_view path, std::string_view body) {
    return Call(server_->port(), request(fmt::format("POST {}", path), body)).reply();
  }

  // Filters the member as kube-scheduler would, and returns the bind request that follows.
  std::string admit(int gang, int rank) {
    const std::string pod = member_json(gang, rank);
    inbox_.post([pod](Engine& engine, Time now) { engine.put_pod(*decode_pod(pod), now); });
    const std::string reply =
        post("/filter", fmt::format(R"({{"Pod":{},"NodeNames":[{}]}})", pod, offered_));
    JsonParser parser;
    const auto allowed =
        parser.parse(reply.substr(reply.find('{'))).value()["NodeNames"].elements();
    EXPECT_EQ(allowed.size(), 1) << reply;
    return request("POST /bind", fmt::format(R"({{"PodNamespace":"default","PodName":"g{0}-{1}",)"
                                             R"("PodUID":"g{0}-{1}","Node":"{2}"}})",
                                             gang, rank, allowed.at(0).text()));
  }

  std::list<Call> arrive(int gang, int members) {
    std::list<Call> calls;
    for (int rank = 0; rank < members; ++rank) {
      calls.emplace_back(server_->port(), admit(gang, rank));
    }
    return calls;
  }

  std::string offered_;
  std::mutex mutex_;
  TermPtr term_ = std::make_shared<Term>();
  std::vector<Bind> bindings_;
  Tally tally_;
  Inbox inbox_;
  Runtime runtime_{Config(),
                   inbox_,
                   {.standing = [this] { return standing(); },
                    .submit = [this](Write write, const TermPtr&) { submit(std::move(write)); }},
                   tally_};
  std::unique_ptr<HttpServer> server_ =
      HttpServer::start({.address = {"127.0.0.1", 0}, .max_connections = 256},
                        extender_routes(runtime_, tally_))
          .value();
};

TEST_F(RuntimeTest, ConcurrentGangsEachGetAWholeSlice) {
  std::vector<std::jthread> threads;
  threads.emplace_back([this](const std::stop_token& stop) {
    while (sleep_for(5ms, stop)) {
      EXPECT_LE(runtime_.read_in_pieces(&Engine::read_gangs).size(), kSlices);
      EXPECT_THAT(post("/filter", "{"), HasSubstr("invalid JSON"));
    }
  });
  for (int gang = 0; gang < kSlices; ++gang) {
    threads.emplace_back([this, gang] {
      for (Call& call : arrive(gang, 4)) EXPECT_THAT(call.reply(), EndsWith(kBound));
    });
  }
  const std::vector<Bind> binds = bindings(size_t{4} * kSlices);
  confirm(binds);
  threads.clear();

  std::map<std::string, std::set<std::string>> gangs_by_slice;
  std::set<std::string> nodes;
  for (const Bind& bind : binds) {
    gangs_by_slice[bind.node.substr(0, bind.node.rfind('-'))].insert(bind.gang);
    nodes.insert(bind.node);
  }
  EXPECT_EQ(nodes.size(), 4 * kSlices);
  for (const auto& [slice, gangs] : gangs_by_slice) EXPECT_EQ(gangs.size(), 1) << slice;
  EXPECT_TRUE(eventually([this] { return tally_.started_gangs == kSlices; }));
}

TEST_F(RuntimeTest, LosingTheLeaseFailsWaitingBinds) {
  std::list<Call> calls = arrive(0, 3);
  set_term(nullptr);
  for (Call& call : calls) EXPECT_THAT(call.reply(), HasSubstr(R"({"Error":"slicepack: )"));
  EXPECT_TRUE(bindings(0).empty());
}

TEST_F(RuntimeTest, BindingsAreNotRepeatedInALaterTerm) {
  std::list<Call> calls = arrive(0, 4);
  const std::vector<Bind> binds = bindings(4);
  set_term(std::make_shared<Term>());
  confirm(binds, WriteResult::kUnknown);
  for (Call& call : calls) EXPECT_THAT(call.reply(), HasSubstr("another replica leads"));
  EXPECT_TRUE(eventually([this] { return runtime_.leading(); }));
  EXPECT_EQ(bindings(4).size(), 4);
}

TEST_F(RuntimeTest, ACallerThatHangsUpIsNoLongerAtTheBarrier) {
  const std::string again = admit(0, 3);
  {
    const Call summary(server_->port(), again);
  }
  ASSERT_TRUE(eventually([this] { return tally_.failed_binds == 1; }));
  std::list<Call> calls = arrive(0, 3);
  std::list<Call> others = arrive(1, 4);
  EXPECT_EQ(bindings(4).size(), 4);
  EXPECT_THAT(bindings(4).at(0).pod.name, testing::StartsWith("g1"));

  calls.emplace_back(server_->port(), admit(0, 3));
  confirm(bindings(8));
  for (Call& call : calls) EXPECT_THAT(call.reply(), EndsWith(kBound));
}

TEST_F(RuntimeTest, FinishingCompletesBegunBindingsAndFailsTheRest) {
  std::list<Call> begun = arrive(0, 4);
  std::list<Call> waiting = arrive(1, 3);
  const std::vector<Bind> binds = bindings(4);
  auto unfinished = std::async(std::launch::async, [this] { return runtime_.finish(1h); });
  for (Call& call : waiting) EXPECT_THAT(call.reply(), Not(EndsWith(kBound)));
  EXPECT_FALSE(runtime_.ready());
  EXPECT_EQ(unfinished.wait_for(0s), std::future_status::timeout);

  confirm(binds);
  EXPECT_EQ(unfinished.get(), 0);
  for (Call& call : begun) EXPECT_THAT(call.reply(), EndsWith(kBound));
}

TEST_F(RuntimeTest, AGangIsBoundAndOthersReadDuringAReadingThatDoesNotEnd) {
  std::atomic<bool> begun = false;
  const std::jthread reader([&](const std::stop_token& stop) {
    runtime_.read_in_pieces([&](const Engine& /*engine*/) -> Reading {
      for (begun = true; !stop.stop_requested();) co_yield {};
    });
  });
  ASSERT_TRUE(eventually([&] { return begun.load(); }));
  std::list<Call> calls = arrive(0, 4);
  confirm(bindings(4));
  for (Call& call : calls) EXPECT_THAT(call.reply(), EndsWith(kBound));
  EXPECT_EQ(runtime_.read_in_pieces(&Engine::read_gangs).size(), 1);
}

TEST(EngineLock, AReaderThatGivesWayGoesAfterWhoeverWaited) {
  for (const bool schedules : {true, false}) {
    EngineLock lock;
    bool has_had_it = false;
    std::jthread other;
    EngineLock::Reader reader(lock);
    EXPECT_FALSE(reader.is_in_the_way());
    other = std::jthread([&] {
      if (schedules) {
        const std::lock_guard guard(lock);
        has_had_it = true;
      } else {
        const EngineLock::Reader guard(lock);
        has_had_it = true;
      }
    });
    ASSERT_TRUE(eventually([&] { return reader.is_in_the_way(); }));
    reader.give_way();
    EXPECT_TRUE(has_had_it);
  }
}

// Stands in for the store, whose read ends when the test says so.
class RecallTest : public testing::Test {
 protected:
  Standing standing() {
    const std::lock_guard lock(mutex_);
    return {.mode = mode_, .ready = true, .term = term_};
  }
  void set_standing(Mode mode, bool new_term = false) {
    const std::lock_guard lock(mutex_);
    mode_ = mode;
    if (new_term) term_ = std::make_shared<Term>();
    inbox_.poke();
  }
  std::optional<state::StatePtr> recall() {
    ++asked_;
    if (!read_.exchange(false)) return std::nullopt;
    return std::make_shared<state::State>();
  }
  bool reaches(Mode mode) {
    return eventually([&] { return runtime_.read(std::mem_fn(&Engine::mode)) == mode; });
  }

  std::mutex mutex_;
  Mode mode_ = Mode::kActive;
  TermPtr term_ = std::make_shared<Term>();
  std::atomic<int> asked_ = 0;
  std::atomic<bool> read_ = false;
  Tally tally_;
  Inbox inbox_;
  Runtime runtime_{Config(),
                   inbox_,
                   {.standing = [this] { return standing(); },
                    .recall_state = [this](const TermPtr& /*term*/) { return recall(); }},
                   tally_};
};

TEST_F(RecallTest, EachTermWaitsForTheStoredStateOnce) {
  ASSERT_TRUE(eventually([this] { return asked_ > 1; }));
  EXPECT_TRUE(reaches(Mode::kSyncing));
  EXPECT_FALSE(runtime_.ready());
  read_ = true;
  ASSERT_TRUE(reaches(Mode::kActive));

  asked_ = 0;
  for (const Mode mode : {Mode::kStale, Mode::kActive, Mode::kSyncing, Mode::kActive}) {
    set_standing(mode);
    ASSERT_TRUE(reaches(mode));
  }
  EXPECT_EQ(asked_, 0);

  set_standing(Mode::kActive, /*new_term=*/true);
  ASSERT_TRUE(reaches(Mode::kSyncing));
  EXPECT_TRUE(runtime_.ready());
  read_ = true;
  EXPECT_TRUE(reaches(Mode::kActive));
}

TEST(HeldCalls, RefusesCallsPastItsCapacity) {
  HeldCalls calls(1);
  const auto outer = calls.hold(
      [&calls](CallId id) {
        const auto inner = calls.hold([](CallId) { FAIL(); }, {});
        EXPECT_EQ(std::get<HeldCalls::Unanswered>(inner), HeldCalls::Unanswered::kFull);
        calls.answer({.call = id + 1, .code = "stray"});
        calls.answer({.call = id, .code = "mine"});
      },
      {});
  EXPECT_EQ(std::get<Answer>(outer).code, "mine");
}

}  // namespace
}  // namespace slicepack
