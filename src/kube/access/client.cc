#include "kube/access/client.h"

#include <fmt/format.h>

#include "kube/decoding/protobuf.h"
#include "kube/log.h"
#include "kube/waiting.h"

namespace slicepack {
namespace {

constexpr int kReadAttempts = 4;
constexpr std::string_view kPageSize = "500";
// The API server gives up on a request after a minute.
constexpr Duration kListPatience = std::chrono::seconds(65);

}  // namespace

Client::Client(Access access, Counter count)
    : access_(std::move(access)), count_(std::move(count)), credentials_(access_) {}

std::expected<void, std::string> Client::check() {
  return credentials_.current()
      .and_then([this](const auto& identity) { return Connection::make(access_, *identity); })
      .transform([](const auto&) {});
}

std::expected<Client::Pooled, std::string> Client::borrow(const Identity& identity) {
  while (true) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) break;
    Pooled pooled = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    if (pooled.certificate_pem == identity.certificate_pem) return pooled;
  }
  return Connection::make(access_, identity).transform([&](std::unique_ptr<Connection> made) {
    return Pooled{.connection = std::move(made), .certificate_pem = identity.certificate_pem};
  });
}

ApiReply Client::attempt(const ApiRequest& request, const Identity& identity,
                         const std::stop_token& stop) {
  auto pooled = borrow(identity);
  if (!pooled) return {.failure = pooled.error()};
  ApiReply reply{.failure = "stopped"};
  if (!stop.stop_requested()) {
    const std::stop_callback on_stop(stop, [&pooled] { pooled->connection->interrupt(); });
    reply = pooled->connection->send(request, identity.token);
  }
  if (stop.stop_requested()) return reply;
  if (count_) count_(request.verb, reply.status);
  if (auto json = protobuf::object_to_json(reply.body)) reply.body = *std::move(json);

  // Whatever broke this connection, such as a server that vanished silently, has probably broken
  // the idle connections too, and each would cost a timeout to find out.
  std::vector<Pooled> suspect;
  const std::lock_guard lock(mutex_);
  if (reply.status == 0) {
    suspect.swap(idle_);
  } else {
    idle_.push_back(*std::move(pooled));
  }
  return reply;
}

ApiReply Client::send(const ApiRequest& request, const std::stop_token& stop) {
  const auto identity = credentials_.current();
  if (!identity) return {.failure = identity.error()};
  ApiReply reply = attempt(request, **identity, stop);
  if (reply.status != 401) return reply;
  credentials_.refused(**identity);
  const auto fresh = credentials_.current();
  if (!fresh) return {.failure = fresh.error()};
  const bool changed = (*fresh)->token != (*identity)->token ||
                       (*fresh)->certificate_pem != (*identity)->certificate_pem;
  return changed ? attempt(request, **fresh, stop) : reply;
}

ApiReply Client::read(const ApiRequest& request, const std::stop_token& stop) {
  Backoff backoff;
  for (int attempts = 1;; ++attempts) {
    const auto began = Clock::now();
    ApiReply reply = send(request, stop);
    // Repeating a request that timed out would keep the caller in the dark for minutes.
    const bool was_slow = Clock::now() - began > std::chrono::seconds(4);
    if (!reply.transient() || was_slow || attempts == kReadAttempts) return reply;
    const Duration pause = std::max(backoff.next(), reply.retry_after.value_or(Duration()));
    if (!sleep_for(pause, stop)) return reply;
  }
}

std::expected<std::string, ApiReply> Client::list(const std::string& path, std::string_view accept,
                                                  const std::function<void(Json)>& each,
                                                  const std::stop_token& stop) {
  const std::string first_page = with_query(path, "limit", kPageSize);
  ApiRequest request{
      .verb = ApiVerb::kList, .path = first_page, .accept = accept, .patience = kListPatience};
  JsonParser parser;
  while (true) {
    ApiReply reply = read(request, stop);
    if (!reply.ok()) return std::unexpected(std::move(reply));
    const auto page = split_list(reply.body);
    if (!page) return std::unexpected(ApiReply{.failure = page.error()});
    for (const std::string_view text : page->items) {
      if (const auto item = parser.parse(text)) {
        each(*item);
      } else {
        log::warning("skipped an unreadable object", {{"path", path}, {"error", item.error()}});
      }
    }
    if (page->next.empty()) return page->resource_version;
    request.path = with_query(first_page, "continue", page->next);
  }
}

std::string with_query(std::string_view path, std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}={}", path, path.contains('?') ? '&' : '?', name, url_escape(value));
}

}  // namespace slicepack
