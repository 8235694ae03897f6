#include "extender/routes.h"

#include "extender/wire.h"
#include "kube/log.h"

namespace slicepack {
namespace {

struct Decision {
  PodRef pod;
  std::string_view outcome;
  std::string reason;
  std::string reply;
};
using Result = std::expected<Decision, std::string>;
using Verb = Result (*)(Runtime&, const HttpRequest&);

Result filter(Runtime& runtime, const HttpRequest& request) {
  return wire::parse_offer(request.body).transform([&](const wire::Offer& offer) {
    const FilterResult result = runtime.filter(offer.pod, offer.nodes);
    return Decision{.pod = offer.pod.ref,
                    .outcome = result.allowed.empty() ? "rejected" : "allowed",
                    .reason = result.code,
                    .reply = wire::filter_reply(offer, result)};
  });
}

Result prioritize(Runtime& runtime, const HttpRequest& request) {
  return wire::parse_offer(request.body).transform([&](const wire::Offer& offer) {
    const std::vector<int> scores = runtime.prioritize(offer.pod, offer.nodes);
    return Decision{
        .pod = offer.pod.ref, .outcome = "scored", .reply = wire::prioritize_reply(offer, scores)};
  });
}

Result bind(Runtime& runtime, const HttpRequest& request) {
  return wire::parse_bind(request.body).transform([&](const BindRequest& wanted) {
    const Answer answer = runtime.bind(wanted, request.hung_up);
    return Decision{.pod = wanted.pod,
                    .outcome = answer.error.empty() ? "bound" : "failed",
                    .reason = answer.code,
                    .reply = wire::bind_reply(wanted, answer.error)};
  });
}

Result preempt(Runtime& runtime, const HttpRequest& request) {
  return wire::parse_preemption(request.body).transform([&](const wire::Preemption& preemption) {
    const std::vector<size_t> kept = runtime.preempt(preemption.pod, preemption.candidates);
    return Decision{.pod = preemption.pod.ref,
                    .outcome = kept.empty() ? "vetoed" : "allowed",
                    .reply = wire::preempt_reply(preemption, kept)};
  });
}

}  // namespace

std::vector<Route> extender_routes(Runtime& runtime, Observer& observer) {
  const auto route = [&](const std::string& name, Verb verb, size_t max_body) {
    auto handle = [&runtime, &observer, name, verb](const HttpRequest& request) -> HttpReply {
      const auto began = Clock::now();
      Result decision = verb(runtime, request);
      if (!decision) {
        observer.decided(name, "error", "bad_request", Clock::now() - began);
        log::warning("bad request", {{"verb", name}, {"error", decision.error()}});
        return {.status = 400, .body = wire::error_reply(decision.error())};
      }
      if (decision->reason.empty()) decision->reason = "none";
      observer.decided(name, decision->outcome, decision->reason, Clock::now() - began);
      log::debug("decided", {{"verb", name},
                             {"pod", decision->pod.ns + "/" + decision->pod.name},
                             {"outcome", decision->outcome},
                             {"reason", decision->reason}});
      return {.body = std::move(decision->reply)};
    };
    return Route{.path = "/" + name, .handle = std::move(handle), .max_body = max_body};
  };
  return {route("filter", filter, kMaxRequestBytes),
          route("prioritize", prioritize, kMaxRequestBytes), route("bind", bind, kMaxBindBytes),
          route("preempt", preempt, kMaxRequestBytes)};
}

}  // namespace slicepack
