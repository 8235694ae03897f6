#include "extender/http_server.h"

#include <fmt/format.h>
#include <httplib.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <system_error>

#include "extender/client_stream.h"
#include "extender/connections.h"
#include "extender/wire.h"
#include "kube/log.h"
#include "model/text.h"

namespace slicepack {
namespace {

using std::chrono::seconds;

// How long a client may take to begin its first request.
constexpr seconds kPatience{10};
// Above the 90 s after which Go closes an idle connection: if we closed first, a POST could be
// lost.
constexpr seconds kIdle{120};

// Per-connection state that httplib cannot pass to a handler. A connection has its own thread.
struct Current {
  ClientStream* stream = nullptr;
  bool refused = false;
};
thread_local Current current;

void refuse(httplib::Response& response, int status, std::string_view why) {
  response.status = status;
  response.set_content(wire::error_reply(why), "application/json");
}

// httplib's own pool can leave a connection queued behind handlers that wait for it. Here the
// accepting thread hands each connection to Connections at once.
class RunInPlace final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> task) override {
    task();
    return true;
  }
  void shutdown() override {}
};

class StreamForHttplib final : public httplib::Stream {
 public:
  explicit StreamForHttplib(ClientStream& stream) : stream_(stream) {}

  ssize_t read(char* into, size_t size) override { return stream_.read({into, size}); }
  ssize_t write(const char* bytes, size_t size) override {
    return stream_.write({bytes, size}) ? static_cast<ssize_t>(size) : -1;
  }
  [[nodiscard]] bool is_readable() const override { return stream_.has_buffered(); }
  // read() and write() do the waiting.
  [[nodiscard]] bool wait_readable() const override { return true; }
  [[nodiscard]] bool wait_writable() const override { return true; }
  [[nodiscard]] socket_t socket() const override { return stream_.connection().socket; }
  // No handler asks for these.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  [[nodiscard]] time_t duration() const override { return 0; }

 private:
  ClientStream& stream_;
};

class Server final : public HttpServer, private httplib::Server {
 public:
  Server(HttpServer::Options options, std::vector<Route> routes)
      : options_(std::move(options)),
        routes_(std::move(routes)),
        connections_({options_.max_connections, options_.max_stalled_bytes},
                     [this](const Connections::Connection& connection) { serve(connection); }) {
    new_task_queue = [] { return new RunInPlace; };
    set_tcp_nodelay(true);
    set_keep_alive_timeout(kIdle);
    set_keep_alive_max_count(std::numeric_limits<int32_t>::max());
    // The default, SO_REUSEPORT, would let a second slicepack share the port unnoticed.
    set_socket_options([this](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
      if (options_.defer_accept)
        setsockopt(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &yes, sizeof yes);
    });
    set_default_headers({{"X-Content-Type-Options", "nosniff"}, {"Cache-Control", "no-store"}});
    set_pre_routing_handler([this](const auto& request, auto& response) {
      return admit(request, response) ? HandlerResponse::Unhandled : HandlerResponse::Handled;
    });
    set_expect_100_continue_handler([this](const auto& request, auto& response) {
      return admit(request, response) ? 100 : response.status;
    });
    set_error_handler([](const httplib::Request& /*request*/, httplib::Response& response) {
      current.refused = true;
      // httplib would go on to read the body that has been refused.
      current.stream->stop_reading();
      if (current.stream->head_too_large()) {
        refuse(response, 431, fmt::format("the headers take at most {} bytes", kMaxHeadBytes));
      } else if (response.body.empty()) {
        refuse(response, response.status, httplib::status_message(response.status));
      }
    });
    for (const Route& route : routes_) add(route);
  }

  ~Server() override {
    stop();
    if (acceptor_.joinable()) acceptor_.join();
  }

  bool open() {
    const Address& address = options_.address;
    // "::" takes IPv4 too, but some hosts have no IPv6.
    const auto hosts = address.host.empty() ? std::vector<std::string>{"::", "0.0.0.0"}
                                            : std::vector{address.host};
    for (const std::string& host : hosts) {
      if (address.port == 0) {
        port_ = bind_to_any_port(host);
      } else if (bind_to_port(host, address.port)) {
        port_ = address.port;
      }
      if (port_ > 0) break;
    }
    if (port_ <= 0) return false;
    acceptor_ = std::thread([this] {
      if (listen_after_bind()) return;
      // A scheduler that takes no calls must not look healthy.
      log::error("cannot accept connections any more", {{"port", port_}});
      std::_Exit(EXIT_FAILURE);
    });
    wait_until_ready();
    return true;
  }

  [[nodiscard]] int port() const override { return port_; }

 private:
  bool process_and_close_socket(socket_t socket) override {
    if (connections_.adopt(socket)) return true;
    const std::string body = wire::error_reply(
        fmt::format("too many connections; the limit is {}", options_.max_connections));
    const std::string reply = fmt::format(
        "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n"
        "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{}",
        body.size(), body);
    send(socket, reply.data(), reply.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    close(socket);
    return false;
  }

  void serve(const Connections::Connection& connection) {
    ClientStream stream(connections_, connection);
    StreamForHttplib adapted(stream);
    current = {.stream = &stream};
    bool closed = false;
    for (seconds patience = kPatience;
         !closed && !current.refused && stream.await_request(patience); patience = kIdle) {
      // A client that always has its next request ready never stalls, and must make way too.
      const bool last = connections_.crowded();
      if (!process_request(adapted, "", 0, "", 0, last, closed, nullptr) || last) break;
    }
    if (current.refused) stream.linger(largest_refusal_heard());
    current = {};
  }

  // A client that sends more than this before it reads may see a reset in place of the reason.
  [[nodiscard]] size_t largest_refusal_heard() const {
    size_t largest = kMaxHeadBytes;
    for (const Route& route : routes_) largest = std::max(largest, route.max_body);
    return 2 * largest;
  }

  [[nodiscard]] std::optional<std::string> browser_fault(const httplib::Request& request) const {
    if (!options_.refuse_browsers) return std::nullopt;
    if (request.method == "POST" &&
        (request.has_header("Origin") || request.has_header("Sec-Fetch-Site"))) {
      return "web pages may not call the extender";
    }
    // A site whose name is made to resolve to 127.0.0.1 could otherwise read the status API.
    const std::string host =
        parse_address(request.get_header_value("Host")).value_or(Address{.host = "?"}).host;
    if (is_loopback(options_.address.host) && !host.empty() && host != "localhost" &&
        !is_ip_address(host)) {
      return fmt::format("the host {} is refused; use localhost or 127.0.0.1", quote(host));
    }
    return std::nullopt;
  }

  // Also keeps long paths from httplib's recursive regular expressions, as stacks are small.
  bool admit(const httplib::Request& request, httplib::Response& response) const {
    const auto route = std::ranges::find(routes_, request.path, &Route::path);
    const std::string method = route != routes_.end() && route->max_body > 0 ? "POST" : "GET";
    if (const auto fault = browser_fault(request)) {
      refuse(response, 403, *fault);
    } else if (route == routes_.end()) {
      refuse(response, 404, "there is no route " + quote(request.path));
    } else if (request.method != method && !(request.method == "HEAD" && method == "GET")) {
      response.set_header("Allow", method);
      refuse(response, 405, fmt::format("{} takes {}", route->path, method));
    } else if (request.get_header_value_u64("Content-Length") > route->max_body ||
               (route->max_body == 0 && request.has_header("Transfer-Encoding"))) {
      refuse_size(response, *route);
    } else if (request.is_multipart_form_data()) {
      refuse(response, 415, "the body must be JSON");
    } else {
      return true;
    }
    return false;
  }

  static void refuse_size(httplib::Response& response, const Route& route) {
    if (route.max_body == 0) return refuse(response, 413, route.path + " takes no body");
    refuse(response, 413, fmt::format("{} takes at most {} bytes", route.path, route.max_body));
  }

  static void respond(const Route& route, const httplib::Request& request, std::string_view body,
                      httplib::Response& response) {
    try {
      const std::stop_token hung_up = current.stream->connection().hang_up.get_token();
      HttpReply reply = route.handle({.body = body,
                                      .hung_up = hung_up,
                                      .query = {request.params.begin(), request.params.end()}});
      response.status = reply.status;
      for (const auto& [name, value] : reply.headers) response.set_header(name, value);
      response.set_content(std::move(reply.body), reply.content_type);
    } catch (const std::exception& error) {
      log::error("a request failed", {{"path", route.path}, {"error", error.what()}});
      refuse(response, 500, "internal error; see the log");
    }
  }

  void add(const Route& route) {
    if (route.max_body == 0) {
      Get(route.path, [&route](const httplib::Request& request, httplib::Response& response) {
        respond(route, request, "", response);
      });
      return;
    }
    Post(route.path, [&route](const httplib::Request& request, httplib::Response& response,
                              const httplib::ContentReader& read) {
      current.stream->allow_body();
      std::string body;
      const bool whole = read([&](const char* data, size_t size) {
        return body.append(data, size).size() <= route.max_body;
      });
      if (whole) return respond(route, request, body, response);
      if (body.size() > route.max_body) return refuse_size(response, route);
      refuse(response, 400, "the body is cut short, or its encoding is not supported");
    });
  }

  const HttpServer::Options options_;
  const std::vector<Route> routes_;
  int port_ = 0;
  std::thread acceptor_;
  Connections connections_;
};

}  // namespace

std::expected<std::unique_ptr<HttpServer>, std::string> HttpServer::start(
    const Options& options, std::vector<Route> routes) {
  auto server = std::make_unique<Server>(options, std::move(routes));
  errno = 0;
  if (server->open()) return server;
  return std::unexpected(
      fmt::format("cannot listen on {}:{}: {}", options.address.host, options.address.port,
                  errno == 0 ? "unknown host" : std::generic_category().message(errno)));
}

}  // namespace slicepack
