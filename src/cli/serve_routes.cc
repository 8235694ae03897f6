#include "cli/serve_routes.h"

#include <memory>
#include <optional>

#include "extender/shared_reply.h"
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

// Each copies what it needs under the lock, and formats it afterwards.
std::vector<Route> status_routes(Runtime& runtime) {
  const auto page = [] {
    return HttpReply{.body = std::string(status_page()),
                     .content_type = "text/html; charset=utf-8",
                     .headers = {{"Content-Security-Policy", std::string(kStatusPagePolicy)}}};
  };
  const auto slices = [&runtime] {
    return HttpReply{.body = slices_json(runtime.read(std::mem_fn(&Engine::slices)))};
  };
  const auto gangs = [&runtime] {
    std::vector<GangStatus> all;
    std::vector<PodStatus> singles;
    std::vector<ChipUsage> usage;
    Mode mode{};
    runtime.read_in_pieces([&](const Engine& engine) -> Reading {
      mode = engine.mode();
      co_yield std::ranges::elements_of(engine.read_gangs(all));
      co_yield std::ranges::elements_of(engine.read_usage(usage));
      co_yield std::ranges::elements_of(engine.read_pending_singles(singles));
    });
    return HttpReply{.body = gangs_json(all, singles, mode, usage)};
  };
  return {get("/", page), get_shared("/api/v1/slices", slices), get_shared("/api/v1/gangs", gangs)};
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
