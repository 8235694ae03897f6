#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <map>
#include "kube/access/url.h"

namespace slicepack {

struct HttpRequest {
  std::string_view body;
  // Stops when the client closes the connection, or the server is stopped.
  std::stop_token hung_up;
  std::multimap<std::string, std::string> query;
};

struct HttpReply {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
};

struct Route {
  std::string path;
  std::function<HttpReply(const HttpRequest&)> handle;
  size_t max_body = 0;  // Above 0, the method is POST; otherwise GET.
};

// An HTTP server with a thread for each connection, so that thousands of handlers can block without
// delaying another. Slow clients make way for others; see Connections. A body is read only once its
// route has agreed to take it. Refusals are {"Error": "..."} with a 4xx or 5xx status.
class HttpServer {
 public:
  struct Options {
    Address address;  // An empty host is every interface; port 0 is any free one.
    size_t max_connections = 64;
    // Refuses what a web page could send: cross-site POSTs and, on loopback, foreign host names.
    bool refuse_browsers = false;
    // The memory that all slow clients together may tie up in requests and replies.
    size_t max_stalled_bytes = size_t{64} << 20;
    // Sets TCP_DEFER_ACCEPT: for a second, a silent client stays with the kernel. A probe thus
    // arrives with its request, and is never taken for a stalled connection. Not for clients that
    // keep spare connections: they would not learn that the server has stopped.
    bool defer_accept = false;
  };

  // Serves until destroyed. Destruction hangs up on every handler, and waits for them.
  static std::expected<std::unique_ptr<HttpServer>, std::string> start(const Options& options,
                                                                       std::vector<Route> routes);
  virtual ~HttpServer() = default;

  [[nodiscard]] virtual int port() const = 0;
};

}  // namespace slicepack
