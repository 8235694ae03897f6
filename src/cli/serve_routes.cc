#include "cli/serve_routes.h"

#include <tuple>

#include "report/status_json.h"
#include "report/status_page.h"

namespace slicepack {
namespace {

Route get(std::string path, std::function<HttpReply()> reply) {
  return {.path = std::move(path),
          .handle = [reply = std::move(reply)](const HttpRequest& /*request*/) { return reply(); }};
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
    const auto [all, singles, mode] = runtime.read([](const Engine& engine) {
      return std::tuple(engine.gangs(), engine.pending_singles(), engine.mode());
    });
    return HttpReply{.body = gangs_json(all, singles, mode)};
  };
  return {get("/", page), get("/api/v1/slices", slices), get("/api/v1/gangs", gangs)};
}

std::vector<Route> probe_routes(Runtime& runtime, const Metrics& metrics) {
  const auto scrape = [&runtime, &metrics] {
    return HttpReply{.body = metrics.render({.totals = runtime.read(std::mem_fn(&Engine::totals)),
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
  return {get("/metrics", scrape), get("/healthz", alive), get("/readyz", ready)};
}

}  // namespace slicepack
