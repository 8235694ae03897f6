#include "cli/serve_routes.h"

#include <fmt/format.h>

#include <memory>
#include <mutex>
#include <optional>

#include "cli/stored_state.h"
#include "cli/usage_source.h"
#include "extender/shared_reply.h"
#include "kube/decoding/json.h"
#include "kube/decoding/timestamp.h"
#include "report/status_json.h"
#include "report/status_page.h"

namespace slicepack {
namespace {

Route get(std::string path, std::function<HttpReply()> reply) {
  return {.path = std::move(path),
          .handle = [reply = std::move(reply)](const HttpRequest& /*request*/) { return reply(); }};
}

// For a reply that needs the engine's lock.
Route get_shared(std::string path, std::function<HttpReply()> reply,
                 std::optional<size_t> most_waiting = std::nullopt) {
  const auto shared = std::make_shared<SharedReply>(std::move(reply), most_waiting);
  return get(std::move(path), [shared] { return shared->get(); });
}

HttpReply verdict(bool good, std::string_view otherwise) {
  return {.status = good ? 200 : 503,
          .body = std::string(good ? "ok" : otherwise) + "\n",
          .content_type = "text/plain"};
}

}  // namespace

// Each route copies what it needs under the engine's lock, and formats the reply afterwards.
std::vector<Route> status_routes(Runtime& runtime) {
  const auto page = [] {
    return HttpReply{.body = std::string(status_page()),
                     .content_type = "text/html; charset=utf-8",
                     .headers = {{"Content-Security-Policy", std::string(kStatusPagePolicy)}}};
  };
  const auto slices = [&runtime] {
    return HttpReply{.body = slices_json(runtime.read([](const Engine& engine) {
                       return Snapshot{.slices = engine.slices(), .bookings = engine.bookings()};
                     }))};
  };
  const auto gangs = [&runtime] {
    Snapshot view;
    std::vector<Team> teams;
    runtime.read_in_pieces([&](const Engine& engine) -> Reading {
      view.mode = engine.mode();
      view.bookings = engine.bookings();
      teams = engine.teams();
      co_yield std::ranges::elements_of(engine.read_gangs(view.gangs));
      co_yield std::ranges::elements_of(engine.read_usage(view.usage.emplace()));
      co_yield std::ranges::elements_of(engine.read_pending_singles(view.singles));
    });
    view.teams = team_totals(teams, view.usage.value());
    return HttpReply{.body = gangs_json(view)};
  };
  return {get("/", page), get_shared("/api/v1/slices", slices), get_shared("/api/v1/gangs", gangs)};
}

// A standby counts no usage, so it reads what the leader has stored.
Route usage_route(Runtime& runtime, Client& client, state::Location state) {
  const auto refuse = [](int status, std::string_view error) {
    return HttpReply{.status = status,
                     .body = fmt::format(R"({{"Error":{0},"message":{0}}})", json_string(error))};
  };
  const auto handle = [&runtime, &client, state = std::move(state), refuse,
                       one_at_a_time = std::make_shared<std::mutex>()](const HttpRequest& request) {
    const std::lock_guard lock(*one_at_a_time);
    const auto time_in = [&request](const char* name, Time absent) {
      const auto found = request.query.find(name);
      return found == request.query.end() ? absent : parse_timestamp(found->second);
    };
    const Time now = runtime.now();
    const auto since = time_in("since", Time());
    const auto until = time_in("until", now);
    if (!since || !until)
      return refuse(400, "since and until take a time such as 2027-03-01T00:00:00Z");
    state::Usage accounts = runtime.read(std::mem_fn(&Engine::accounts));
    if (accounts.counted_to == Time()) {
      auto stored = read_stored_state(client, state);
      if (!stored) return refuse(503, stored.error().message);
      accounts = std::move(stored->state.usage);
    }
    const auto report = read_usage(client, state, accounts, *since, *until, now);
    return report ? HttpReply{.body = to_json(*report)} : refuse(503, report.error());
  };
  return {.path = "/api/v1/usage", .handle = handle};
}

std::vector<Route> probe_routes(Runtime& runtime, const Metrics& metrics) {
  const auto scrape = [&runtime, &metrics] {
    return HttpReply{.body = metrics.render({.totals = runtime.read_in_pieces(&Engine::read_totals),
                                             .now = runtime.now(),
                                             .synced = runtime.ready(),
                                             .leader = runtime.leading()}),
                     .content_type = std::string(Metrics::kContentType)};
  };
  const auto alive = [&runtime] { return verdict(!runtime.stuck(), "the engine is stuck"); };
  const auto ready = [&runtime] {
    return verdict(runtime.ready() && !runtime.stuck(),
                   "the caches are not synced or are stale, or slicepack is stopping");
  };
  // However long the engine is busy, scrapes leave connections for the probes.
  return {get_shared("/metrics", scrape, kMetricsConnections / 2), get("/healthz", alive),
          get("/readyz", ready)};
}

}  // namespace slicepack
